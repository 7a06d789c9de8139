#include <bit>
#include <map>

#include "weft/diag/chart.hpp"
#include "weft/diag/slow_links.hpp"
#include "weft/diag/split_ports.hpp"

namespace weft::diag {
namespace {

wire::LinkWidth widest_shared_width(const wire::PortInfo& a, const wire::PortInfo& b) {
  const unsigned shared = a.link_width_supported() & b.link_width_supported();
  for (const auto width : {wire::LinkWidth::x4, wire::LinkWidth::x2, wire::LinkWidth::x1}) {
    if ((shared & static_cast<unsigned>(width)) != 0) return width;
  }
  return wire::LinkWidth::unknown;
}

/// The speed that the port would report if it ran at the best that it supports.
wire::LinkSpeed top_speed(const Inventory& inventory, PortRef ref) {
  wire::PortInfo best = inventory.port(ref).info;
  best.set_link_speed_active(std::bit_floor(best.link_speed_supported()));
  best.set_link_speed_ext_active(std::bit_floor(best.link_speed_ext_supported()));
  best.set_link_speed_ext2_active(std::bit_floor(best.link_speed_ext2_supported()));
  return wire::active_rate(best, inventory.port(inventory.endport_of(ref)).info).speed;
}

wire::LinkRate supported_rate(const Inventory& inventory, PortRef near, PortRef far) {
  if (!inventory.port(near).read || !inventory.port(far).read) return {};
  return {widest_shared_width(inventory.port(near).info, inventory.port(far).info),
          std::min(top_speed(inventory, near), top_speed(inventory, far))};
}

/// The cabling does not show a split socket whose other half is unused, but the port says so.
bool is_lone_half(const Chart& chart, const DegradedLink& link) {
  const fabric::Port& port = chart.topology.port(link.end);
  return link.supported.width == wire::LinkWidth::x2 && port.rate.width == wire::LinkWidth::x2 &&
         (is_in_split_mode(chart.topology.node(link.end.node)) ||
          is_in_split_mode(chart.topology.node(port.peer.node)));
}

}  // namespace

std::vector<DegradedLink> find_degraded_links(const Chart& chart, const fabric::Subnet& subnet) {
  std::map<PortRef, wire::LinkRate> usual_rates;
  for (const SlowLink& link : find_slow_links(*subnet.topology)) {
    usual_rates.emplace(chart.first_end(link.end), link.usual);
  }
  std::vector<DegradedLink> degraded;
  std::map<double, std::size_t> by_supported;
  std::map<std::pair<double, double>, std::size_t> by_supported_and_actual;
  const auto rates_of = [&](const DegradedLink& link) {
    return std::pair(link.supported.data_gbps(), chart.topology.port(link.end).rate.data_gbps());
  };
  for (const PortRef end : chart.links) {
    if (chart.facts(end).link != Condition::up) continue;
    DegradedLink link{end, supported_rate(subnet.inventory, end, chart.topology.port(end).peer)};
    const bool is_split = is_split_link(chart.topology, end);
    if (is_split && lanes_in(link.supported.width) > 2) link.supported.width = wire::LinkWidth::x2;
    if (!is_split && is_lone_half(chart, link)) usual_rates.erase(end);
    const auto [supported, actual] = rates_of(link);
    ++by_supported[supported];
    const auto usual = usual_rates.find(end);
    if (usual != usual_rates.end()) link.usual = usual->second;
    if (usual == usual_rates.end() && (actual == 0 || actual >= supported)) continue;
    ++by_supported_and_actual[{supported, actual}];
    for (const PortRef each : {chart.topology.port(end).peer, end}) {
      if (subnet.inventory.port(each).limit == fabric::RateLimit::none) continue;
      link.limited_end = each;
      link.limit = subnet.inventory.port(each).limit;
    }
    degraded.push_back(link);
  }
  for (DegradedLink& link : degraded) {
    const auto rates = rates_of(link);
    link.is_common = link.usual == wire::LinkRate() &&
                     2 * by_supported_and_actual[rates] > by_supported[rates.first];
  }
  return degraded;
}

}  // namespace weft::diag
