#include "weft/sim/devices/device.hpp"

#include <algorithm>

namespace weft::sim {

bool DevicePort::owns(Lid lid) const {
  return is_unicast(info.lid()) && lid.value >> info.lmc() == info.lid().value >> info.lmc();
}

PortExtras& DevicePort::extras() {
  if (!allocated_extras) allocated_extras = std::make_unique<PortExtras>();
  return *allocated_extras;
}

std::span<const PKey> DevicePort::p_keys() const {
  static constexpr std::array kAtPowerOn{as_full_member(kDefaultPartition)};
  if (!allocated_extras || allocated_extras->p_keys.empty()) return kAtPowerOn;
  return allocated_extras->p_keys;
}

std::size_t DevicePort::p_key_capacity() const {
  if (!device->is_switch()) return device->caps.adapter_p_keys;
  return number == 0 ? device->caps.switch_p_keys : device->caps.enforced_p_keys;
}

std::optional<wire::PKeyTable> DevicePort::access_p_keys(std::size_t block,
                                                         const wire::PKeyTable* wanted) {
  const std::size_t first = block * wire::PKeyTable::kEntries;
  if (first >= p_key_capacity()) return std::nullopt;
  const std::size_t count = std::min(wire::PKeyTable::kEntries, p_key_capacity() - first);
  if (wanted != nullptr) {
    std::vector<PKey> table(p_keys().begin(), p_keys().end());
    table.resize(std::max(table.size(), first + count));
    for (std::size_t i = 0; i < count; ++i) table[first + i] = wanted->entry(i);
    while (table.size() > 1 && !table.back()) table.pop_back();
    if (!std::ranges::equal(table, p_keys())) extras().p_keys = table;
  }
  wire::PKeyTable held;
  for (std::size_t i = 0; i < count; ++i) held.set_entry(i, p_key_at(first + i));
  return held;
}

std::optional<PKey> DevicePort::p_key_admitting(PKey key) const {
  std::optional<PKey> found;
  for (const PKey entry : p_keys()) {
    if (!can_talk(entry, key)) continue;
    if (is_full_member(entry)) return entry;
    found = entry;
  }
  return found;
}

Guid DevicePort::guid_at(std::size_t index) const {
  if (index == 0) return guid;
  if (!allocated_extras || index >= allocated_extras->alias_guids.size()) return {};
  return allocated_extras->alias_guids[index];
}

std::optional<std::uint8_t> DevicePort::index_of(const Gid& gid) const {
  if (!gid.guid || (gid.prefix != info.gid_prefix() && gid.prefix != kDefaultSubnetPrefix)) {
    return std::nullopt;
  }
  for (std::uint8_t index = 0; index < info.guid_cap(); ++index) {
    if (guid_at(index) == gid.guid) return index;
  }
  return std::nullopt;
}

unsigned DevicePort::data_lanes() const {
  const auto code = std::max(1U, static_cast<unsigned>(info.operational_vls()));
  return std::min(15U, 1U << (code - 1));
}

wire::SlToVlTable DevicePort::sl_to_vl(PortNumber input) const {
  if (allocated_extras && input < allocated_extras->sl_to_vl.size()) {
    if (const auto& written = allocated_extras->sl_to_vl[input]) return *written;
  }
  static const auto kDefaults = [] {
    std::array<wire::SlToVlTable, wire::SlToVlTable::kEntries> by_lanes;
    for (unsigned lanes = 1; lanes < by_lanes.size(); ++lanes) {
      for (unsigned sl = 0; sl < by_lanes.size(); ++sl) by_lanes[lanes].set_entry(sl, sl % lanes);
    }
    return by_lanes;
  }();
  return kDefaults[data_lanes()];
}

std::uint64_t DevicePort::errors(ErrorCounter counter) const {
  return allocated_extras ? allocated_extras->errors[static_cast<std::size_t>(counter)] : 0;
}

void DevicePort::count(ErrorCounter counter, std::uint64_t more) {
  std::uint64_t& value = extras().errors[static_cast<std::size_t>(counter)];
  value += std::min(more, ~value);
}

std::optional<TimePoint> Device::queue_smp(DevicePort& entry, Duration work, TimePoint now) {
  smp_queue.erase(smp_queue.begin(), std::ranges::upper_bound(smp_queue, now));
  if (smp_queue.size() >= habits.smp_queue) {
    entry.count(ErrorCounter::vl15_drops);
    return std::nullopt;
  }
  smp_work += work;
  return smp_queue.emplace_back((smp_queue.empty() ? now : smp_queue.back()) + work);
}

PortNumber Device::output_port(Lid lid) const {
  if (lid > switch_info.linear_fdb_top()) return wire::kNoRoute;
  if (uses_groups()) return adaptive->output_port(*this, lid);
  return lid.value < unicast_table.size() ? unicast_table[lid.value] : wire::kNoRoute;
}

std::size_t Device::multicast_positions() const {
  return (info.port_count() / wire::MulticastForwardingTable::kPortsPerPosition) + 1;
}

std::vector<PortNumber> Device::multicast_ports(Lid mlid) const {
  constexpr std::size_t kPerPosition = wire::MulticastForwardingTable::kPortsPerPosition;
  const Lid top = switch_info.multicast_fdb_top();  // zero turns the limit off
  const std::size_t first = (mlid.value - kFirstMulticastLid.value) * multicast_positions();
  if ((top && mlid > top) || first >= multicast_table.size()) return {};

  std::vector<PortNumber> members;
  for (const DevicePort& port : ports) {
    const unsigned mask = multicast_table[first + (port.number / kPerPosition)];
    if ((mask >> (port.number % kPerPosition)) & 1U) members.push_back(port.number);
  }
  return members;
}

}  // namespace weft::sim
