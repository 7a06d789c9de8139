#include <algorithm>

#include "weft/sim/devices/hardware_info.hpp"
#include "weft/sim/devices/subnet_agents.hpp"
#include "weft/sim/network/link_training.hpp"

namespace weft::sim {
namespace {

using wire::Status;

constexpr wire::AttributeId kVendorInfoId = 0x0030;
constexpr wire::AttributeId kLedInfoId = 0x0031;

template <class Entry>
void grow(std::vector<Entry>& table, std::size_t size, Entry filler = {}) {
  if (table.size() >= size) return;
  // Doubling would waste up to half of the largest tables in the simulator.
  if (table.capacity() < size) table.reserve(size + (size / 4));
  table.resize(size, filler);
}

wire::PortInfo shown_port_info(const DevicePort& port, bool knows_extended_speeds) {
  const Habits& habits = port.device->habits;
  wire::PortInfo info = port.info;
  if (port.is_base_port0()) info.set_state(habits.base_port0_state.value_or(info.state()));
  if (habits.blanks_basic_speed && info.link_speed_ext_active() != 0) info.set_link_speed_active(0);
  if (habits.withholds_extended_speeds && !knows_extended_speeds) {
    info.set_link_speed_ext_active(0);
    info.set_link_speed_ext_supported(0);
    info.set_link_speed_ext_enabled(0);
    info.set_link_speed_ext2_active(0);
    info.set_link_speed_ext2_supported(0);
    info.set_link_speed_ext2_enabled(0);
  }
  return info;
}

bool is_against_habits(const Device& device, const wire::SwitchInfo& next) {
  using Top = Habits::MulticastTop;
  const Habits& habits = device.habits;
  const Lid top = next.multicast_fdb_top();
  return (habits.refuses_switch_lifetime && next.life_time() != device.switch_info.life_time()) ||
         (habits.multicast_top == Top::refused && top) ||
         (habits.multicast_top == Top::refused_for_groups && is_multicast(top));
}

class AttributeAccess {
 public:
  AttributeAccess(Hardware& hardware, DevicePort& entry, bool is_set, wire::Smp& smp)
      : hardware_(hardware),
        entry_(entry),
        device_(*entry.device),
        smp_(smp),
        modifier_(smp.attribute_modifier()),
        is_set_(is_set) {}

  Status run() {
    switch (smp_.attribute_id()) {
      case wire::NodeDescription::kId: return read_only(device_.description);
      case wire::NodeInfo::kId: return node_info();
      case wire::GuidInfo::kId: return guid_info();
      case wire::PortInfo::kId: return port_info();
      case wire::PKeyTable::kId: return p_key_table();
      case wire::SlToVlTable::kId: return sl_to_vl_table();
      case wire::VlArbitrationTable::kId: return arbitration_table();
      case wire::MlnxPortInfo::kId: return mlnx_port_info();
      case wire::PortInfoExtended::kId: return port_info_extended();
      case wire::CableInfo::kId: return cable_info();
      case kVendorInfoId: return read_only(wire::Layout<wire::kSmpDataSize>{});
      case kLedInfoId: return led_info();
      default: break;
    }
    if (!device_.is_switch()) return Status::unsupported_attribute;
    switch (smp_.attribute_id()) {
      case wire::SwitchInfo::kId: return switch_info();
      case wire::LinearForwardingTable::kId: return unicast_table();
      case wire::MulticastForwardingTable::kId: return multicast_table();
      default: return device_.adaptive ? adaptive_attribute() : Status::unsupported_attribute;
    }
  }

 private:
  template <class Attribute>
  Attribute wanted() const {
    return wire::decode<Attribute>(smp_.data());
  }

  template <class Attribute>
  Status answer(const Attribute& attribute, bool accepted = true) {
    smp_.set_data(attribute.bytes);
    return accepted ? Status::ok : Status::invalid_value;
  }

  template <class Attribute>
  Status read_only(const Attribute& attribute) {
    return is_set_ ? Status::unsupported_attribute : answer(attribute);
  }

  /// On an adapter, 0 means the port by which the SMP came in.
  DevicePort* numbered_port(std::uint32_t number) {
    if (number == 0 && !device_.is_switch()) return &entry_;
    return device_.has_port(number) ? &device_.ports[number] : nullptr;
  }

  DevicePort* switch_port_or_entry(std::uint32_t number) {
    return device_.is_switch() ? numbered_port(number) : &entry_;
  }

  Status node_info() {
    wire::NodeInfo info = device_.info;
    info.set_port_guid(entry_.guid);
    info.set_local_port(entry_.number);
    return read_only(info);
  }

  Status port_info() {
    constexpr std::uint32_t kExtended = wire::PortInfo::kExtendedSpeedsModifier;
    DevicePort* port = numbered_port(modifier_ & ~kExtended);
    const bool knows_extended = (modifier_ & kExtended) != 0;
    if (!port || (knows_extended && device_.habits.refuses_extended_modifier))
      return Status::invalid_value;
    const bool accepted =
        !is_set_ || hardware_.set_port_info(*port, wanted<wire::PortInfo>(), knows_extended);
    wire::PortInfo info = shown_port_info(*port, knows_extended);
    info.set_local_port(entry_.number);
    if (is_set_ && accepted && info.has(wire::capability::kClientReregistration)) {
      info.set_client_reregister(wanted<wire::PortInfo>().client_reregister());
    }
    if (!is_set_ && info.m_key_protect_bits() != 0 && smp_.m_key() != info.m_key()) {
      info.set_m_key({});
    }
    return answer(info, accepted);
  }

  Status port_info_extended() {
    if (!has_port_info_extended(device_)) return Status::unsupported_attribute;
    const DevicePort* port = numbered_port(modifier_);
    if (!port) return Status::invalid_value;
    return read_only(describe_error_correction(*port));
  }

  Status cable_info() {
    if (!is_mellanox(device_)) return Status::unsupported_attribute;
    const DevicePort* port = numbered_port(modifier_);
    const auto piece = port ? read_plug(*port, wanted<wire::CableInfo>()) : std::nullopt;
    return piece ? read_only(*piece) : Status::invalid_value;
  }

  Status mlnx_port_info() {
    if (!device_.has_mlnx_port_info) return Status::unsupported_attribute;
    DevicePort* port = numbered_port(modifier_);
    if (!port) return Status::invalid_value;
    constexpr std::uint8_t kFdr10 = wire::MlnxPortInfo::kFdr10;
    wire::MlnxPortInfo info;
    info.set_link_speed_supported(supports_fdr10(device_) ? kFdr10 : 0);
    if (is_set_) {
      const std::uint8_t enabled = wanted<wire::MlnxPortInfo>().link_speed_enabled();
      if ((enabled & ~info.link_speed_supported()) != 0) return Status::invalid_value;
      port->fdr10_enabled = enabled != 0;
    }
    const bool is_active = port->link_is_up() && port->rate.speed == wire::LinkSpeed::fdr10;
    info.set_link_speed_enabled(port->fdr10_enabled ? kFdr10 : 0);
    info.set_link_speed_active(is_active ? kFdr10 : 0);
    return answer(info);
  }

  Status led_info() {
    constexpr std::uint8_t kLit = 0x80;
    if (is_set_) device_.led_is_lit = (smp_.data()[0] & kLit) != 0;
    return answer(wire::Layout<1>{{device_.led_is_lit ? kLit : std::uint8_t{0}}});
  }

  Status guid_info() {
    DevicePort& port = entry_.endport();
    const std::size_t first = std::size_t{modifier_} * wire::GuidInfo::kEntries;
    if (first >= port.info.guid_cap()) return Status::invalid_value;
    const std::size_t count = std::min(wire::GuidInfo::kEntries, port.info.guid_cap() - first);
    if (is_set_) grow(port.extras().alias_guids, first + count);
    wire::GuidInfo block;
    for (std::size_t i = 0; i < count; ++i) {
      if (is_set_) port.extras().alias_guids[first + i] = wanted<wire::GuidInfo>().entry(i);
      block.set_entry(i, port.guid_at(first + i));
    }
    return answer(block);
  }

  Status p_key_table() {
    DevicePort* port = switch_port_or_entry(modifier_ >> 16U);
    if (!port || (is_set_ && port->number == 0 && device_.habits.refuses_port0_keys))
      return Status::invalid_value;
    const auto sent = wanted<wire::PKeyTable>();
    const auto held = port->access_p_keys(modifier_ & 0xFFFFU, is_set_ ? &sent : nullptr);
    return held ? answer(*held) : Status::invalid_value;
  }

  Status sl_to_vl_table() {
    const std::uint32_t modifier = device_.is_switch() ? modifier_ : 0;
    const auto input = static_cast<PortNumber>(modifier >> 8U);
    DevicePort* output = switch_port_or_entry(modifier & 0xFFU);
    if (!output || input >= device_.ports.size()) return Status::invalid_value;
    if (!is_set_) return answer(output->sl_to_vl(input));

    const auto table = wanted<wire::SlToVlTable>();
    const std::size_t inputs = device_.is_switch() ? device_.ports.size() : 1;
    for (DevicePort& port :
         (modifier & wire::SlToVlTable::kEveryOutputPort) ? device_.ports : std::span(output, 1)) {
      auto& tables = port.extras().sl_to_vl;
      tables.resize(inputs);
      if (modifier & wire::SlToVlTable::kEveryInputPort) std::ranges::fill(tables, table);
      tables[input] = table;
    }
    return answer(table);
  }

  Status arbitration_table() {
    DevicePort* port = switch_port_or_entry(modifier_ & 0xFFFFU);
    const std::uint32_t block = modifier_ >> 16U;
    // Blocks 2 and 4 would hold entries beyond the capacity.
    if (!port || port->is_base_port0() || (block != 1 && block != 3)) return Status::invalid_value;
    wire::VlArbitrationTable& table = port->extras().arbitration[block / 2];
    for (std::size_t i = 0; is_set_ && i < port->info.vl_arbitration_low_cap(); ++i) {
      table.set_entry(i, wanted<wire::VlArbitrationTable>().entry(i) & 0x0FFFU);
    }
    return answer(table);
  }

  Status switch_info() {
    wire::SwitchInfo& info = device_.switch_info;
    if (!is_set_) return answer(info);
    const auto next = wanted<wire::SwitchInfo>();
    if (next.linear_fdb_top().value >= info.linear_fdb_cap() || is_against_habits(device_, next))
      return answer(info, false);
    if (device_.caps.multicast_fdb_top) {
      const Lid top = next.multicast_fdb_top();
      const bool fits = top >= kLastUnicastLid && top != kPermissiveLid &&
                        top.value <= kLastUnicastLid.value + info.multicast_fdb_cap();
      if (top && !fits) return answer(info, false);
      info.set_multicast_fdb_top(top);
    }
    info.set_linear_fdb_top(next.linear_fdb_top());
    info.set_default_port(next.default_port());
    info.set_default_multicast_primary_port(next.default_multicast_primary_port());
    info.set_default_multicast_not_primary_port(next.default_multicast_not_primary_port());
    info.set_life_time(next.life_time());
    if (next.port_state_change()) info.set_port_state_change(false);
    return answer(info);
  }

  Status unicast_table() {
    constexpr std::size_t kEntries = wire::LinearForwardingTable::kEntries;
    const std::size_t first = std::size_t{modifier_} * kEntries;
    if (first >= device_.caps.linear_fdb_cap) return Status::invalid_value;
    std::vector<PortNumber>& table = device_.unicast_table;
    if (is_set_) {
      const auto is_valid = [&](PortNumber out) {
        return out == wire::kNoRoute || out < device_.ports.size();
      };
      if (!std::ranges::all_of(smp_.data(), is_valid)) return Status::invalid_value;
      grow(table, first + kEntries, wire::kNoRoute);
      std::ranges::copy(smp_.data(), &table[first]);
      if (device_.uses_groups()) device_.adaptive->note_lft_write(first, smp_.data());
      return Status::ok;
    }
    wire::LinearForwardingTable block;
    block.bytes.fill(wire::kNoRoute);
    if (first < table.size()) std::copy_n(&table[first], kEntries, block.bytes.begin());
    return answer(block);
  }

  Status multicast_table() {
    using Block = wire::MulticastForwardingTable;
    const std::size_t first = Block::block_of(modifier_) * Block::kEntries;
    const std::size_t position = Block::position_of(modifier_);
    const std::size_t positions = device_.multicast_positions();
    if (first >= device_.caps.multicast_fdb_cap || position >= positions) {
      return Status::invalid_value;
    }
    const std::size_t count = std::min(Block::kEntries, device_.caps.multicast_fdb_cap - first);
    const std::size_t ports_here = std::min(
        Block::kPortsPerPosition, device_.ports.size() - (position * Block::kPortsPerPosition));
    const unsigned existing_ports = (1U << ports_here) - 1;

    std::vector<std::uint16_t>& table = device_.multicast_table;
    if (is_set_) grow(table, (first + count) * positions);
    const auto next = wanted<Block>();
    Block block;
    for (std::size_t i = 0; i < count && (first + i) * positions < table.size(); ++i) {
      std::uint16_t& mask = table[((first + i) * positions) + position];
      if (is_set_) mask = static_cast<std::uint16_t>(next.entry(i) & existing_ports);
      block.set_entry(i, mask);
    }
    return answer(block);
  }

  Status adaptive_attribute() {
    AdaptiveRouting& routing = *device_.adaptive;
    wire::VendorCapabilities capabilities;
    capabilities.set_adaptive_routing_1(true);
    capabilities.set_private_lfts(true);
    wire::PrivateLftInfo private_lfts;
    private_lfts.set_active_mode(routing.setup.private_lfts ? 1 : 0);
    switch (smp_.attribute_id()) {
      case wire::VendorCapabilities::kId:
        return modifier_ == wire::VendorCapabilities::kModifier ? read_only(capabilities)
                                                                : Status::invalid_value;
      case wire::PrivateLftInfo::kId: return read_only(private_lfts);
      case wire::ArForwardingTable::kId: return read_only(routing.block(modifier_));
      case wire::ArInfo::kId: break;
      default: return Status::unsupported_attribute;
    }
    if (!is_set_) return answer(routing.info);
    // It has no attributes for programming groups, so it can only be turned off.
    if (routing.setup.refuses_ar_info || wanted<wire::ArInfo>().uses_groups())
      return Status::invalid_value;
    return answer(routing.info = wanted<wire::ArInfo>());
  }

  Hardware& hardware_;
  DevicePort& entry_;
  Device& device_;
  wire::Smp& smp_;
  std::uint32_t modifier_;
  bool is_set_;
};

}  // namespace

wire::Status access_attribute(Hardware& hardware, DevicePort& entry, bool is_set, wire::Smp& smp) {
  return AttributeAccess(hardware, entry, is_set, smp).run();
}

}  // namespace weft::sim
