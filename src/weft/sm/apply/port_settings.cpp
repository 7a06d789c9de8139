#include "weft/sm/apply/port_settings.hpp"

#include <algorithm>

#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

using wire::DataLanes;
using wire::Mtu;
using wire::PortInfo;

constexpr std::uint8_t kDisableExtendedSpeeds = 30;

DataLanes lanes_in_use(const PortInfo& port) {
  return std::max(port.operational_vls(), DataLanes::one);
}

DataLanes most_lanes(const PortInfo& port) {
  return std::clamp(port.vl_cap(), DataLanes::one, DataLanes::fifteen);
}

Mtu largest_mtu(const PortInfo& port) {
  return is_valid(port.mtu_cap()) ? port.mtu_cap() : Mtu::bytes_256;
}

void agree_on_link(PortInfo& wanted, const PortInfo& near, const PortInfo& far, DataLanes limit) {
  const Mtu mtu = std::min(largest_mtu(near), largest_mtu(far));
  const DataLanes lanes = std::min(most_lanes(near), most_lanes(far));
  // A change would take the link down under running jobs, so whatever works is left alone.
  const bool works = std::min(near.state(), far.state()) >= wire::PortState::armed &&
                     near.neighbor_mtu() == far.neighbor_mtu() && is_valid(near.neighbor_mtu()) &&
                     near.neighbor_mtu() <= mtu && lanes_in_use(near) == lanes_in_use(far) &&
                     lanes_in_use(near) <= lanes;
  if (works) return;
  wanted.set_neighbor_mtu(mtu);
  if (lanes_in_use(near) != std::min(lanes, limit))
    wanted.set_operational_vls(std::min(lanes, limit));
}

/// The mask to write, which is 0 if the port has it already or could not train with it.
std::uint8_t mask_to_enable(std::uint8_t allowed, std::uint8_t supported, std::uint8_t enabled) {
  const auto mask = static_cast<std::uint8_t>(allowed & supported);
  return mask == enabled ? 0 : mask;
}

void limit_rates(PortInfo& wanted, const PortInfo& present, const PortInfo& endport,
                 const Settings& settings) {
  wanted.set_link_width_enabled(mask_to_enable(settings.link_widths, present.link_width_supported(),
                                               present.link_width_enabled()));
  wanted.set_link_speed_enabled(mask_to_enable(settings.link_speeds, present.link_speed_supported(),
                                               present.link_speed_enabled()));
  if (!endport.has(wire::capability::kExtendedSpeeds)) return;
  if (settings.extended_link_speeds != kDisableExtendedSpeeds) {
    wanted.set_link_speed_ext_enabled(mask_to_enable(settings.extended_link_speeds,
                                                     present.link_speed_ext_supported(),
                                                     present.link_speed_ext_enabled()));
  } else if (present.link_speed_ext_enabled() != 0) {
    wanted.set_link_speed_ext_enabled(kDisableExtendedSpeeds);
  }
}

void address_endport(PortInfo& wanted, const fabric::Port& port, Lid sm_lid,
                     const Settings& settings) {
  wanted.set_lid(port.lid);
  wanted.set_lmc(port.lmc);
  wanted.set_gid_prefix(settings.subnet_prefix);
  wanted.set_master_sm_lid(sm_lid);
  wanted.set_master_sm_sl(settings.sm_sl);
  wanted.set_subnet_timeout(settings.subnet_timeout);
  wanted.set_m_key_lease_period(settings.m_key_lease_seconds);
}

void apply_policy(PortInfo& wanted, PortRef ref, const Plan& plan, const Inventory& inventory) {
  const policy::Options& options = plan.policy->policy().options;
  const fabric::Node& node = plan.topology->node(ref.node);
  if (options.qos && (ref.number != 0 || node.enhanced_port0)) {
    const policy::Lanes& lanes = options.lanes_of(policy::kind_of(node.type, ref.number));
    wanted.set_vl_high_limit(most_lanes(wanted) == DataLanes::one ? 0 : lanes.high_limit);
  }
  if (inventory.endport_of(ref) == ref) return;
  const bool enforces = key_holder(plan, inventory, ref).capacity != 0;
  // A port must have its keys before it enforces them.
  if (enforces && inventory.port(ref).p_keys.empty()) return;
  wanted.set_partition_enforcement_inbound(enforces && options.enforce_inbound);
  wanted.set_partition_enforcement_outbound(enforces && options.enforce_outbound);
}

PortInfo ideal_port_info(const PortInfo& present, PortRef ref, const Plan& plan,
                         const Inventory& inventory, const Settings& settings) {
  const Topology& planned = *plan.topology;
  PortInfo wanted = neutral(present);
  apply_policy(wanted, ref, plan, inventory);
  const fabric::Node& node = planned.node(ref.node);
  const PortRef endport = inventory.endport_of(ref);
  if (ref == endport) {
    address_endport(wanted, planned.port(ref), planned.port(inventory.local).lid, settings);
    plan.m_keys.protect(wanted, inventory.port(ref).guid);
  }
  if (ref.number == 0) {
    // A base port 0 has no link parameters.
    if (!node.enhanced_port0) return wanted;
    wanted.set_neighbor_mtu(largest_mtu(present));
    // As OpenSM, which never raises them where there is no peer.
    if (lanes_in_use(present) > settings.max_lanes) wanted.set_operational_vls(settings.max_lanes);
    return wanted;
  }
  const PortRef far = planned.port(ref).peer;
  if (!inventory.port(ref).is_active() ||
      !inventory.port(ref).refuses(fabric::Extra::new_link_settings))
    agree_on_link(wanted, present, inventory.port(far).info, settings.max_lanes);
  limit_rates(wanted, present, inventory.port(endport).info, settings);
  wanted.set_local_phy_errors(settings.phy_error_threshold);
  wanted.set_overrun_errors(settings.overrun_threshold);
  if (node.type == wire::NodeType::adapter) return wanted;

  const bool is_trunk = node.is_switch() && planned.node(far.node).is_switch();
  wanted.set_hoq_life(is_trunk ? settings.head_of_queue_lifetime
                               : settings.leaf_head_of_queue_lifetime);
  if (node.is_switch()) {
    wanted.set_vl_stall_count(is_trunk ? settings.vl_stall_count : settings.leaf_vl_stall_count);
  }
  return wanted;
}

}  // namespace

DataLanes agreed_lanes(const PortInfo& near, const PortInfo& far, DataLanes limit) {
  PortInfo wanted = near;
  agree_on_link(wanted, near, far, limit);
  return lanes_in_use(wanted);
}

PortInfo neutral(PortInfo info) {
  info.set_state(wire::PortState::no_change);
  info.set_physical_state(wire::PhysicalState::no_change);
  info.set_link_down_default_state(wire::PhysicalState::polling);
  info.set_link_width_enabled(0);
  info.set_link_speed_enabled(0);
  info.set_link_speed_ext_enabled(0);
  info.set_link_speed_ext2_enabled(0);
  info.set_client_reregister(false);
  return info;
}

PortInfo without(fabric::Extra extra, PortInfo wanted, const PortInfo& present, PortRef ref) {
  switch (extra) {
    case fabric::Extra::rates:
      wanted.set_link_width_enabled(0);
      wanted.set_link_speed_enabled(0);
      wanted.set_link_speed_ext_enabled(0);
      break;
    case fabric::Extra::lifetimes:
      wanted.set_subnet_timeout(present.subnet_timeout());
      wanted.set_hoq_life(present.hoq_life());
      wanted.set_vl_stall_count(present.vl_stall_count());
      break;
    case fabric::Extra::error_thresholds:
      wanted.set_local_phy_errors(present.local_phy_errors());
      wanted.set_overrun_errors(present.overrun_errors());
      break;
    case fabric::Extra::high_limit: wanted.set_vl_high_limit(present.vl_high_limit()); break;
    case fabric::Extra::port0_link:
      if (ref.number != 0) break;
      wanted.set_neighbor_mtu(present.neighbor_mtu());
      wanted.set_operational_vls(present.operational_vls());
      break;
    default: break;
  }
  return wanted;
}

PortInfo wanted_port_info(const PortInfo& present, PortRef ref, const Plan& plan,
                          const Inventory& inventory, const Settings& settings) {
  PortInfo wanted = ideal_port_info(present, ref, plan, inventory, settings);
  for (const fabric::Extra extra : kExtrasOfPortInfo) {
    if (inventory.port(ref).refuses(extra)) wanted = without(extra, wanted, present, ref);
  }
  return wanted;
}

std::uint32_t set_modifier(const Inventory& inventory, PortRef ref) {
  const fabric::PortRecord& endport = inventory.port(inventory.endport_of(ref));
  const bool extended = endport.info.has(wire::capability::kExtendedSpeeds) &&
                        !endport.refuses(fabric::Extra::extended_modifier);
  return ref.number | (extended ? PortInfo::kExtendedSpeedsModifier : 0);
}

bool changes_link(const PortInfo& present, const PortInfo& wanted) {
  return present.neighbor_mtu() != wanted.neighbor_mtu() ||
         lanes_in_use(present) != lanes_in_use(wanted);
}

std::uint64_t difference(const PortInfo& present, const PortInfo& wanted) {
  const PortInfo unchanged = neutral(present);
  if (unchanged == wanted) return 0;
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < PortInfo::kSize; ++i) {
    if (unchanged.bytes[i] == wanted.bytes[i]) continue;
    digest = mix_bits(digest ^ (i << 16U | unsigned{unchanged.bytes[i]} << 8U | wanted.bytes[i]));
  }
  return digest | 1U;
}

}  // namespace weft::sm
