#include "weft/diag/findings.hpp"

#include <array>

#include "weft/base/text.hpp"

namespace weft::diag {

std::string_view name_of(Gravity gravity) {
  constexpr auto kNames = std::to_array<std::string_view>({"note", "warning", "error"});
  return kNames.at(static_cast<std::size_t>(gravity));
}

std::string_view name_of(FindingKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"manager_fault", "switch_down",    "link_down",     "host_down",     "link_unused",
       "drained",       "drained_in_use", "slow_link",     "link_errors",   "old_errors",
       "congestion",    "no_counters",    "isolated_host", "odd_partition", "unknown_member",
       "key_violation", "restart_needed", "reload_failed", "no_standby",    "unmanaged_port",
       "port_disabled", "stuck_counters", "missing_cable", "extra_cable",   "miscabled",
       "plan_name",     "odd_cabling",    "lost_routes",   "credit_loop",   "lid_fault",
       "no_master",     "two_masters",    "no_reports"});
  return kNames.at(static_cast<std::size_t>(kind));
}

bool Excuses::has_booted(const Chart& chart, PortRef end, TimePoint since) const {
  if (chart.topology.node(end.node).is_switch()) end.number = 0;
  const auto boot = boots.find(chart.place_of(end));
  return boot != boots.end() && boot->second >= since;
}

NamedPlace name_place(const Chart& chart, PortRef ref) {
  return {chart.place_of(ref), chart.topology.name(ref)};
}

NamedPlace name_place(const Chart& chart, const Place& place) {
  if (const PortRef port = chart.find(place)) return name_place(chart, port);
  if (!place.first) return {};
  return {place, place.second == 0 ? fmt::format("{}", place.first)
                                   : fmt::format("{} port {}", place.first, place.second)};
}

}  // namespace weft::diag
