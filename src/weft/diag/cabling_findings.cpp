#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"

namespace weft::diag {
namespace {

constexpr std::string_view kIfRemoved = "If it was removed on purpose, run 'weft forget'.";

void judge_lost_switch(const Chart& chart, NodeIndex node, std::vector<Finding>& found) {
  const std::size_t hosts = count_hosts_on(chart, node);
  const NamedPlace where = name_place(chart, {node, 0});
  found.push_back(
      {FindingKind::switch_down, hosts != 0 ? Gravity::error : Gravity::warning, where,
       fmt::format("The switch {} is gone{}.", where.name,
                   hosts != 0 ? fmt::format(", and with it {}", count_of(hosts, "host port")) : ""),
       fmt::format("Check its power and its cables. {}", kIfRemoved)});
}

void judge_link(const Chart& chart, PortRef end, std::vector<Finding>& found) {
  const Chart::PortFacts& facts = chart.facts(end);
  if (facts.link <= Condition::slow) return;
  const PortRef far = chart.topology.port(end).peer;
  const auto is_lost_switch = [&](PortRef ref) {
    return !chart.is_present(ref.node) && chart.topology.node(ref.node).is_switch();
  };
  if (facts.drained || is_lost_switch(end) || is_lost_switch(far)) return;
  if (facts.link == Condition::unused) {
    found.push_back(
        {FindingKind::link_unused, Gravity::warning, name_place(chart, end),
         fmt::format("The link {} is up, but carries no traffic.", chart.cable_name(end)),
         "Check that cable and the devices at its ends."});
  }
  if (facts.link != Condition::down) return;
  const bool is_trunk = chart.topology.node(far.node).is_switch();
  if (facts.disabled || chart.facts(far).disabled) {
    found.push_back(
        {FindingKind::link_down, Gravity::warning, name_place(chart, end),
         fmt::format("The link {} is down, because {} is disabled.", chart.cable_name(end),
                     chart.topology.name(facts.disabled ? end : far)),
         fmt::format("Enable it with ibportstate. {}", kIfRemoved)});
    return;
  }
  found.push_back({is_trunk ? FindingKind::link_down : FindingKind::host_down, Gravity::warning,
                   name_place(chart, end),
                   fmt::format("The link {} is down.", chart.cable_name(end)),
                   fmt::format("{} {}",
                               is_trunk ? "Reseat or replace the cable."
                                        : "Check that the host is on, then its cable.",
                               kIfRemoved)});
}

/// Those that have had a cable are named with it.
void judge_disabled_ports(const Chart& chart, std::vector<Finding>& found) {
  std::vector<PortRef> ports;
  for (const PortRef port : chart.topology.switch_sockets()) {
    if (chart.facts(port).disabled && !chart.topology.port(port).peer) ports.push_back(port);
  }
  if (ports.empty()) return;
  std::ranges::sort(ports, {}, [&](PortRef port) { return chart.place_of(port); });
  found.push_back(
      {FindingKind::port_disabled, Gravity::note, name_place(chart, ports.front()),
       fmt::format("{} disabled: {}{}.", count_of(ports.size(), "port is", "ports are"),
                   chart.topology.name(ports.front()), ports.size() == 1 ? "" : " and others"),
       "No cable comes up there until it is enabled with ibportstate."});
}

void judge_rates(const Chart& chart, std::vector<Finding>& found) {
  for (const DegradedLink& link : chart.degraded) {
    if (link.is_common) continue;
    found.push_back({FindingKind::slow_link, Gravity::warning, name_place(chart, link.end),
                     fmt::format("The link from {}.", describe(link, chart.topology)),
                     remedy_for(link, chart.topology)});
  }
  for (auto& [example, text] : describe_common(chart.degraded, chart.topology)) {
    found.push_back({FindingKind::slow_link, Gravity::note, name_place(chart, example),
                     std::move(text),
                     "If that is not meant, check the type of the cables and force_link_speed."});
  }
}

}  // namespace

std::vector<Finding> judge_cabling(const Chart& chart) {
  std::vector<Finding> found;
  for (const NodeIndex node : chart.topology.switches()) {
    if (!chart.is_present(node) && !chart.facts({node, 0}).drained) {
      judge_lost_switch(chart, node, found);
    }
  }
  for (const PortRef end : chart.links) judge_link(chart, end, found);
  judge_disabled_ports(chart, found);
  judge_rates(chart, found);
  return found;
}

}  // namespace weft::diag
