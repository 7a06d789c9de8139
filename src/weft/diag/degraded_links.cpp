#include "weft/diag/degraded_links.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "weft/base/text.hpp"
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
bool is_lone_half(const Topology& topology, const DegradedLink& link) {
  const fabric::Port& port = topology.port(link.end);
  return link.supported.width == wire::LinkWidth::x2 && port.rate.width == wire::LinkWidth::x2 &&
         (is_in_split_mode(topology.node(link.end.node)) ||
          is_in_split_mode(topology.node(port.peer.node)));
}

void note_limit(const Topology& topology, const Inventory& inventory, DegradedLink& link) {
  for (const PortRef each : {topology.port(link.end).peer, link.end}) {
    if (inventory.port(each).limit == fabric::RateLimit::none) continue;
    link.limited_end = each;
    link.limit = inventory.port(each).limit;
  }
}

bool could_be_faster(const DegradedLink& link, const Topology& topology) {
  const double actual = topology.port(link.end).rate.data_gbps();
  return actual != 0 && link.supported.data_gbps() > actual;
}

}  // namespace

std::vector<DegradedLink> find_degraded_links(const Topology& topology,
                                              const Inventory* inventory) {
  std::map<PortRef, SlowLink> below_peers;
  for (const SlowLink& link : find_slow_links(topology))
    below_peers.emplace(first_end(topology, link.end, topology.port(link.end).peer), link);
  std::vector<DegradedLink> degraded;
  std::map<double, std::size_t> by_supported;
  std::map<std::pair<double, double>, std::size_t> by_supported_and_actual;
  const auto rates_of = [&](const DegradedLink& link) {
    return std::pair(link.supported.data_gbps(), topology.port(link.end).rate.data_gbps());
  };
  for (const PortRef end : fabric::list_cables(topology)) {
    DegradedLink link{end};
    if (inventory != nullptr)
      link.supported = supported_rate(*inventory, end, topology.port(end).peer);
    const bool is_split = is_split_link(topology, end);
    if (is_split && lanes_in(link.supported.width) > 2) link.supported.width = wire::LinkWidth::x2;
    if (!is_split && is_lone_half(topology, link)) below_peers.erase(end);
    ++by_supported[link.supported.data_gbps()];
    if (const auto slow = below_peers.find(end); slow != below_peers.end()) {
      link.usual = slow->second.usual;
      link.peers = slow->second.peers;
    } else if (!could_be_faster(link, topology)) {
      continue;
    }
    ++by_supported_and_actual[rates_of(link)];
    if (inventory != nullptr) note_limit(topology, *inventory, link);
    degraded.push_back(link);
  }
  for (DegradedLink& link : degraded) {
    const auto rates = rates_of(link);
    link.is_common =
        link.peers == 0 && 2 * by_supported_and_actual[rates] > by_supported[rates.first];
  }
  std::ranges::stable_sort(degraded, {}, [&](const DegradedLink& link) {
    return topology.port(link.end).rate.data_gbps() / link.expected().data_gbps();
  });
  return degraded;
}

std::string describe(const DegradedLink& link, const Topology& topology) {
  constexpr auto kMasks = std::to_array<std::string_view>(
      {"", "LinkWidthEnabled", "LinkSpeedEnabled", "LinkSpeedExtEnabled"});
  const fabric::Port& port = topology.port(link.end);
  const std::string start = fmt::format("{} to {} runs at {}", topology.name(link.end),
                                        topology.name(port.peer), with_gbps(port.rate));
  if (link.limited_end) {
    return fmt::format("{}, because {} of {} allowed no more when it trained", start,
                       kMasks.at(static_cast<std::size_t>(link.limit)),
                       topology.name(link.limited_end));
  }
  if (could_be_faster(link, topology))
    return fmt::format("{}; both ends support {}", start, with_gbps(link.supported));
  return fmt::format("{}; {} at {}", start,
                     count_of(link.peers, "link like it runs", "links like it run"),
                     with_gbps(link.usual));
}

std::string remedy_for(const DegradedLink& link, const Topology& topology) {
  if (link.limited_end)
    return "Reset the link with ibportstate. It then trains as the force_link options allow.";
  return could_be_faster(link, topology)
             ? "Reseat or replace the cable."
             : "Check the cable, and the firmware and port settings at both ends.";
}

std::vector<std::pair<PortRef, std::string>> describe_common(std::span<const DegradedLink> links,
                                                             const Topology& topology) {
  std::map<std::string, std::pair<PortRef, std::size_t>> by_rates;
  for (const DegradedLink& link : links) {
    if (!link.is_common) continue;
    const std::string rates =
        fmt::format("at {} although both ends support {}", with_gbps(topology.port(link.end).rate),
                    with_gbps(link.supported));
    auto& [example, count] = by_rates.try_emplace(rates, link.end, 0).first->second;
    if (place_of(topology, link.end) < place_of(topology, example)) example = link.end;
    ++count;
  }
  std::vector<std::pair<PortRef, std::string>> sentences;
  for (const auto& [rates, group] : by_rates) {
    const auto [example, count] = group;
    sentences.emplace_back(
        example,
        fmt::format("{} {}, such as the one {}.", count_of(count, "link runs", "links run"), rates,
                    cable_name(topology, example, topology.port(example).peer)));
  }
  return sentences;
}

}  // namespace weft::diag
