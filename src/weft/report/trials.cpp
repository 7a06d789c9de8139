#include "weft/report/trials.hpp"

#include <memory>

#include "weft/discover/virtual_ports.hpp"
#include "weft/fabric/key_blocks.hpp"
#include "weft/mad/message.hpp"
#include "weft/wire/adaptive.hpp"

namespace weft::report {
namespace {

/// From the range that the specification keeps for itself and has not used.
struct UnknownAttribute : wire::Layout<wire::kSmpDataSize> {
  static constexpr wire::AttributeId kId = 0x00F7;
};

bool is_refusal(const auto& reply) {
  return !reply && reply.error().kind == mad::Failure::Kind::bad_status;
}

PortCaps caps_of(const wire::PortInfo& info) {
  return {is_valid(info.mtu_cap()) ? info.mtu_cap() : wire::Mtu::bytes_256,
          std::clamp(info.vl_cap(), wire::DataLanes::one, wire::DataLanes::fifteen)};
}

/// One with a link, and for choice with an extended speed. Failing any, the endport.
PortRef sample_port(const Inventory& inventory, PortRef endport) {
  PortRef sample = endport;
  if (endport.number != 0) return sample;
  for (const PortRef ref : inventory.sockets(endport.node)) {
    if (!inventory.port(ref).is_up()) continue;
    sample = ref;
    if (inventory.port(ref).info.link_speed_ext_active() != 0) break;
  }
  return sample;
}

/// One Get follows the other, because silence to one ends all that wait for the same device.
/// It lives as long as the callbacks of its SMPs.
class Trial : public std::enable_shared_from_this<Trial> {
 public:
  Trial(discover::Courier& courier, PortRef endport, const Inventory& inventory,
        DeviceEvidence& device)
      : courier_(courier), endport_(endport), inventory_(inventory), device_(device) {}

  /// The survey takes a base port 0 as Active, whatever it says.
  void try_port0() {
    const auto& switch_info = inventory_.nodes[endport_.node].switch_info;
    if (!switch_info || switch_info->enhanced_port0()) return try_extended_speeds();
    get<wire::PortInfo>(0, [this](const auto& reply) {
      if (reply) {
        device_.base_port0_state = reply->state();
        judge(Assumption::base_port0_is_active, reply->state() == wire::PortState::active);
      }
      try_extended_speeds();
    });
  }

 private:
  template <class Attribute, class OnReply>
  void get(std::uint32_t modifier, OnReply on_reply) {
    courier_.get<Attribute>(
        discover::agent_of(inventory_, endport_), modifier,
        [self = shared_from_this(), on_reply](const auto& reply) { on_reply(reply); });
  }

  void judge(Assumption assumption, bool held) { device_.verdicts[assumption] = held; }

  /// Devices without the capability may take the modifier's bit for part of the port number.
  void try_extended_speeds() {
    if (!inventory_.port(endport_).info.has(wire::capability::kExtendedSpeeds))
      return try_adaptive_routing();
    const std::uint32_t number = sample_port(inventory_, endport_).number;
    get<wire::PortInfo>(number, [this, number](const mad::Reply<wire::PortInfo>& plain) {
      if (!plain) return try_adaptive_routing();
      get<wire::PortInfo>(number | wire::PortInfo::kExtendedSpeedsModifier,
                          [this, plain](const mad::Reply<wire::PortInfo>& extended) {
                            compare_speeds(*plain, extended);
                            try_adaptive_routing();
                          });
    });
  }

  void compare_speeds(const wire::PortInfo& plain, const mad::Reply<wire::PortInfo>& extended) {
    if (extended || is_refusal(extended))
      judge(Assumption::takes_extended_modifier, extended.has_value());
    const wire::PortInfo fullest = extended.value_or(plain);
    if (fullest.link_speed_ext_supported() != 0)
      judge(Assumption::shows_extended_speeds, plain.link_speed_ext_supported() != 0);
    if (fullest.link_speed_ext_active() != 0)
      judge(Assumption::shows_basic_speed, fullest.link_speed_active() != 0);
  }

  /// Another vendor may mean something else by these attributes.
  void try_adaptive_routing() {
    const fabric::NodeRecord& node = inventory_.nodes[endport_.node];
    if (node.info.vendor_id() != wire::kMellanoxVendorId) return try_unknown_attribute();
    if (!node.is_switch()) return try_virtual_ports();
    get<wire::VendorCapabilities>(wire::VendorCapabilities::kModifier, [this](const auto& reply) {
      if (!reply && !is_refusal(reply)) return try_unknown_attribute();
      const auto can = reply.value_or(wire::VendorCapabilities());
      if (!can.adaptive_routing() && !can.adaptive_routing_1()) {
        judge(Assumption::routes_statically, true);
        return try_private_lfts(can);
      }
      get<wire::ArInfo>(0, [this, can](const auto& info) {
        if (info) judge(Assumption::routes_statically, !info->uses_groups());
        try_private_lfts(can);
      });
    });
  }

  void try_private_lfts(const wire::VendorCapabilities& can) {
    if (!can.private_lfts()) {
      judge(Assumption::has_one_lft, true);
      return try_unknown_attribute();
    }
    get<wire::PrivateLftInfo>(0, [this](const auto& reply) {
      if (reply) judge(Assumption::has_one_lft, reply->active_mode() == 0);
      try_unknown_attribute();
    });
  }

  void try_virtual_ports() {
    get<wire::VirtualizationInfo>(0, [this](const auto& info) {
      if (!info) return try_unknown_attribute();
      judge(Assumption::announces_virtual_ports,
            discover::offers_virtual_ports(inventory_, endport_));
      discover::read_virtual_ports(
          courier_, discover::agent_of(inventory_, endport_),
          discover::unread_adapter(inventory_, endport_), *info,
          [this, self = shared_from_this()](const mad::Reply<VirtualAdapter>& found) {
            const bool is_misread = found && found->status == VirtualAdapter::Status::misread;
            if (is_misread || (found && found->is_proven))
              judge(Assumption::selects_virtual_ports, !is_misread);
            found && !is_misread && found->base.is_active() ? try_vport0(found->base)
                                                            : try_unknown_attribute();
          });
    });
  }

  void try_vport0(const VirtualPort& base) {
    get<wire::PKeyTable>(0,
                         [this, first_block = fabric::key_block(base.table, 0)](const auto& reply) {
                           if (reply)
                             judge(Assumption::shares_keys_with_vport0, *reply == first_block);
                           try_unknown_attribute();
                         });
  }

  /// Silence counts only from a device that still answers something else.
  void try_unknown_attribute() {
    get<UnknownAttribute>(0, [this](const auto& reply) {
      if (reply || is_refusal(reply)) return judge(Assumption::refuses_unknown_attributes, true);
      get<wire::NodeInfo>(0, [this](const auto& alive) {
        if (alive) judge(Assumption::refuses_unknown_attributes, false);
      });
    });
  }

  discover::Courier& courier_;
  PortRef endport_;
  const Inventory& inventory_;
  DeviceEvidence& device_;
};

}  // namespace

void note_capabilities(const Inventory& inventory, PortRef endport, DeviceEvidence& device) {
  const fabric::NodeRecord& node = inventory.nodes[endport.node];
  const wire::PortInfo& own = inventory.port(endport).info;
  device.revision = node.info.revision();
  device.capability_mask = own.capability_mask();
  device.capability_mask2 = own.capability_mask2();
  device.announced_time = mad::time_of_exponent(own.response_time_value());
  const mad::SmpOptions usual;
  device.verdicts[Assumption::announces_short_time] =
      device.announced_time <= usual.timeout * (usual.retries + 1);

  device.capacities = {
      {}, caps_of(own), caps_of(inventory.port(sample_port(inventory, endport)).info)};
  sim::DeviceCaps& tables = device.capacities->tables;
  if (!node.switch_info) {
    tables.adapter_p_keys = node.info.partition_cap();
    tables.adapter_guids = own.guid_cap();
    tables.client_reregistration = own.has(wire::capability::kClientReregistration);
    return;
  }
  tables.linear_fdb_cap = node.switch_info->linear_fdb_cap();
  tables.multicast_fdb_cap = node.switch_info->multicast_fdb_cap();
  tables.switch_p_keys = node.info.partition_cap();
  tables.enforced_p_keys = node.switch_info->partition_enforcement_cap();
  tables.multicast_fdb_top = own.has(wire::capability::kMulticastFdbTop);
  if (node.switch_info->enhanced_port0())
    device.verdicts[Assumption::port0_uses_its_lanes] = own.operational_vls() >= own.vl_cap();
}

void try_assumptions(discover::Courier& courier, PortRef endport, const Inventory& inventory,
                     DeviceEvidence& device) {
  std::make_shared<Trial>(courier, endport, inventory, device)->try_port0();
}

}  // namespace weft::report
