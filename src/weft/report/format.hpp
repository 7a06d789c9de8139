#pragma once

// The files of a report; docs/report.md describes them.

#include <nlohmann/json.hpp>

#include "weft/report/evidence.hpp"

namespace weft::report {

using Json = nlohmann::json;

/// Raise it only for a change that an earlier release would misread, and go on reading the old one.
inline constexpr int kFormatVersion = 1;

/// Calls `visit(name, field)` for each of the capacities that this kind of node has.
void for_each_capacity(auto& capacities, bool is_switch, auto visit) {
  auto& tables = capacities.tables;
  visit("mtu_cap", capacities.cable_ports.mtu);
  visit("vl_cap", capacities.cable_ports.lanes);
  if (!is_switch) {
    visit("p_keys", tables.adapter_p_keys);
    visit("guids", tables.adapter_guids);
    visit("client_reregistration", tables.client_reregistration);
    return;
  }
  visit("port0_mtu_cap", capacities.port0.mtu);
  visit("port0_vl_cap", capacities.port0.lanes);
  visit("p_keys", tables.switch_p_keys);
  visit("enforced_p_keys", tables.enforced_p_keys);
  visit("linear_fdb_cap", tables.linear_fdb_cap);
  visit("multicast_fdb_cap", tables.multicast_fdb_cap);
  visit("multicast_fdb_top", tables.multicast_fdb_top);
}

}  // namespace weft::report
