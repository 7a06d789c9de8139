#include "weft/sim/devices/adaptive.hpp"

#include <algorithm>
#include <limits>

#include "weft/sim/devices/device.hpp"

namespace weft::sim {
namespace {

bool is_running_trunk(const DevicePort& port) {
  return port.peer && port.peer->device->is_switch() &&
         port.info.state() == wire::PortState::active;
}

/// By node.
std::vector<unsigned> count_hops_to(std::span<const Device> devices, const Device& leaf) {
  std::vector<unsigned> hops(devices.size(), std::numeric_limits<unsigned>::max());
  hops[leaf.index] = 0;
  std::vector<const Device*> found{&leaf};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const DevicePort& port : found[next]->ports) {
      if (!is_running_trunk(port) || hops[port.peer->device->index] <= hops[found[next]->index] + 1)
        continue;
      hops[port.peer->device->index] = hops[found[next]->index] + 1;
      found.push_back(port.peer->device);
    }
  }
  return hops;
}

void add_groups_for(std::span<Device> devices, const Device& leaf) {
  const std::vector<unsigned> hops = count_hops_to(devices, leaf);
  for (Device& device : devices) {
    if (!device.adaptive || &device == &leaf) continue;
    AdaptiveRouting& routing = *device.adaptive;
    std::vector<PortNumber>& group = routing.groups.emplace_back();
    for (const DevicePort& port : device.ports) {
      if (is_running_trunk(port) && hops[port.peer->device->index] < hops[device.index])
        group.push_back(port.number);
    }
    for (const DevicePort& port : leaf.ports) {
      if (!port.peer || port.peer->device->is_switch()) continue;
      const std::size_t lid = port.peer->info.lid().value;
      if (lid < routing.entries.size())
        routing.entries[lid].group = static_cast<std::uint16_t>(routing.groups.size() - 1);
    }
  }
}

}  // namespace

PortNumber AdaptiveRouting::output_port(const Device& device, Lid lid) const {
  if (lid.value >= entries.size()) return wire::kNoRoute;
  const auto is_active = [&](PortNumber port) {
    return device.has_port(port) && device.ports[port].info.state() == wire::PortState::active;
  };
  const Entry& entry = entries[lid.value];
  if (!info.enabled() && is_active(entry.static_port)) return entry.static_port;
  const std::vector<PortNumber>& group = groups[entry.group];
  const auto chosen = std::find_if(group.rbegin(), group.rend(), is_active);
  return chosen == group.rend() ? entry.static_port : *chosen;
}

wire::ArForwardingTable AdaptiveRouting::block(std::size_t number) const {
  using Table = wire::ArForwardingTable;
  Table table;
  for (std::size_t i = 0; i < Table::kEntries; ++i) {
    const std::size_t lid = number * Table::kEntries + i;
    const Entry entry = lid < entries.size() ? entries[lid] : Entry();
    table.set_entry(i, entry.group != 0 ? Table::State::free : Table::State::fixed,
                    entry.static_port, entry.group);
  }
  return table;
}

void AdaptiveRouting::note_lft_write(std::size_t first_lid, std::span<const PortNumber> ports) {
  if (setup.on_lft_write == OnLftWrite::ends_switch) {
    info = info.turned_off();
    return;
  }
  entries.resize(std::max(entries.size(), first_lid + ports.size()));
  for (std::size_t lid = first_lid; const PortNumber port : ports) {
    Entry& entry = entries[lid++];
    entry.static_port = port;
    if (setup.on_lft_write == OnLftWrite::ends_block) entry.group = 0;
  }
}

void start_adaptive_routing(std::span<Device> devices, const AdaptiveSetup& setup) {
  for (Device& device : devices) {
    if (!device.is_switch() || !device.powered) continue;
    auto routing = std::make_unique<AdaptiveRouting>(AdaptiveRouting{setup, {}, {}, {{}}});
    routing->info.set_enabled(!setup.only_fast_recovery);
    routing->info.set_fast_recovery_enabled(true);
    for (Lid lid; lid <= device.switch_info.linear_fdb_top(); ++lid.value)
      routing->entries.push_back({device.output_port(lid)});
    if (setup.on_lft_write != OnLftWrite::sets_ports) device.unicast_table.clear();
    device.info.set_vendor_id(wire::kMellanoxVendorId);
    device.adaptive = std::move(routing);
  }
  const auto leads_to_host = [](const DevicePort& port) {
    return port.peer && !port.peer->device->is_switch();
  };
  for (const Device& device : devices) {
    if (device.adaptive && std::ranges::any_of(device.ports, leads_to_host))
      add_groups_for(devices, device);
  }
}

}  // namespace weft::sim
