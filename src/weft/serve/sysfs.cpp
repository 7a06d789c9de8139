#include "weft/serve/sysfs.hpp"

#include <array>
#include <functional>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/sim/devices/hardware_info.hpp"

namespace weft::serve {
namespace {

using sim::Device;
using sim::DevicePort;

struct TreeNode;
using TreeNodes = std::vector<TreeNode>;

/// A directory's children are made only when a path leads through it.
struct TreeNode {
  std::string name;
  Entry entry;
  std::function<TreeNodes()> children;
};

template <class... Args>
TreeNode text_file(std::string_view name, fmt::format_string<Args...> format, Args&&... args) {
  return {std::string(name), {.content = fmt::format(format, std::forward<Args>(args)...) + '\n'}};
}

TreeNode directory(std::string_view name, std::function<TreeNodes()> children) {
  return {std::string(name), {.type = EntryType::directory}, std::move(children)};
}

std::string in_four_groups(std::uint64_t value) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", value >> 48U, (value >> 32U) & 0xFFFFU,
                     (value >> 16U) & 0xFFFFU, value & 0xFFFFU);
}

TreeNodes gid_files(const ShownDevice& shown, const DevicePort& port) {
  TreeNodes files;
  for (std::size_t index = 0; index < (shown.function != 0 ? 1U : port.info.guid_cap()); ++index) {
    files.push_back(text_file(std::to_string(index), "{}:{}",
                              in_four_groups(port.info.gid_prefix()),
                              in_four_groups(shown.shown(port.guid_at(index)).value)));
  }
  return files;
}

TreeNodes p_key_files(const DevicePort& port) {
  TreeNodes files;
  for (std::size_t index = 0; index < port.p_key_capacity(); ++index) {
    files.push_back(text_file(std::to_string(index), "{}", port.p_key_at(index)));
  }
  return files;
}

TreeNodes counter_files(const DevicePort& port) {
  TreeNodes files{text_file("port_xmit_data", "{}", port.sent.words),
                  text_file("port_rcv_data", "{}", port.received.words),
                  text_file("port_xmit_packets", "{}", port.sent.packets),
                  text_file("port_rcv_packets", "{}", port.received.packets),
                  text_file("unicast_xmit_packets", "{}", port.sent.unicast_packets),
                  text_file("unicast_rcv_packets", "{}", port.received.unicast_packets),
                  text_file("multicast_xmit_packets", "{}", port.sent.multicast_packets),
                  text_file("multicast_rcv_packets", "{}", port.received.multicast_packets)};
  for (std::size_t index = 0; index < sim::kErrorCounters; ++index) {
    files.push_back(text_file(sim::kErrorCounterNames[index], "{}",
                              port.errors(static_cast<sim::ErrorCounter>(index))));
  }
  return files;
}

wire::PortInfo shown_info(const ShownDevice& shown, const DevicePort& port) {
  namespace bit = wire::capability;
  wire::PortInfo info = port.info;
  if (shown.is_ethernet) {
    info.set_state(wire::PortState::active);
    info.set_physical_state(wire::PhysicalState::link_up);
  } else if (!shown.queue_pairs.for_smps) {
    info.set_capability_mask((info.capability_mask() & ~bit::kIsSm) | bit::kSmDisabled);
  }
  return info;
}

TreeNodes port_files(const ShownDevice& shown, const DevicePort& port) {
  constexpr std::array kStates{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
  const wire::PortInfo info = shown_info(shown, port);
  const auto state = static_cast<unsigned>(info.state());
  return {text_file("lid", "{:#x}", info.lid().value),
          text_file("lid_mask_count", "{}", info.lmc()),
          text_file("sm_lid", "{:#x}", info.master_sm_lid().value),
          text_file("sm_sl", "{}", info.master_sm_sl()),
          text_file("state", "{}: {}", state, kStates.at(state)),
          text_file("phys_state", "{}: {}", static_cast<unsigned>(info.physical_state()),
                    name_of(info.physical_state())),
          text_file("rate", "{:g} Gb/sec ({}X {})", port.rate.nominal_gbps(),
                    lanes_in(port.rate.width), name_of(port.rate.speed)),
          text_file("cap_mask", "{:#010x}", info.capability_mask()),
          text_file("link_layer", "{}", shown.is_ethernet ? "Ethernet" : "InfiniBand"),
          directory("gids", [&shown, &port] { return gid_files(shown, port); }),
          directory("pkeys", [&port] { return p_key_files(port); }),
          directory("counters", [&port] { return counter_files(port); })};
}

TreeNodes port_directories(const ShownDevice& shown) {
  TreeNodes directories;
  for (const DevicePort& port : shown.ports()) {
    directories.push_back(directory(std::to_string(port.number),
                                    [&shown, &port] { return port_files(shown, port); }));
  }
  return directories;
}

TreeNodes device_files(const ShownDevice& shown) {
  const Device& device = shown.hardware();
  const sim::Function* guest = shown.guest();
  const wire::NodeType type = device.info.node_type();
  const auto& [major, minor, sub_minor] = device.fittings.firmware;
  return {
      text_file("node_type", "{}: {}", static_cast<unsigned>(type),
                type == wire::NodeType::adapter ? "CA" : name_of(type)),
      text_file(
          "node_guid", "{}",
          in_four_groups((guest ? guest->port.guid : shown.shown(device.info.node_guid())).value)),
      text_file("sys_image_guid", "{}", in_four_groups(device.info.system_guid().value)),
      text_file("node_desc", "{}", guest ? guest->description.text() : device.description.text()),
      text_file("fw_ver", "{}.{}.{}", major, minor, sub_minor),
      text_file("hw_rev", "{:#x}", device.info.revision()),
      text_file("hca_type", "simulated"),
      text_file("board_id", "{}", sim::kBoardId),
      directory("ports", [&shown] { return port_directories(shown); })};
}

TreeNodes device_directories(const Machine& machine) {
  TreeNodes directories;
  for (const ShownDevice& shown : machine.devices) {
    directories.push_back(directory(shown.name, [&shown] { return device_files(shown); }));
  }
  return directories;
}

TreeNodes character_devices(const Machine& machine) {
  TreeNodes devices;
  unsigned number = machine.first_umad;
  for (const ShownDevice& shown : machine.devices) {
    for (const DevicePort& port : shown.ports()) {
      devices.push_back(
          {fmt::format("umad{}", number), {EntryType::umad, {}, &shown, port.number}});
      if (shown.queue_pairs.for_smps) {
        devices.push_back(
            {fmt::format("issm{}", number), {EntryType::issm, {}, &shown, port.number}});
      }
      ++number;
    }
  }
  return devices;
}

TreeNodes mad_class_files(const Machine& machine) {
  TreeNodes files{text_file("abi_version", "5")};
  for (const TreeNode& each : character_devices(machine)) {
    files.push_back(directory(each.name, [device = each.entry.device, port = each.entry.port] {
      return TreeNodes{text_file("ibdev", "{}", device->name), text_file("port", "{}", port)};
    }));
  }
  return files;
}

TreeNodes tree_roots(const Machine& machine) {
  return {directory("/sys/class/infiniband", [&machine] { return device_directories(machine); }),
          directory("/sys/class/infiniband_mad", [&machine] { return mad_class_files(machine); }),
          directory("/dev/infiniband", [&machine] { return character_devices(machine); })};
}

std::string listing_of(const TreeNodes& children) {
  std::string listing;
  for (const TreeNode& child : children) {
    listing.append(1, static_cast<char>(child.entry.type)).append(child.name).append(1, '\0');
    listing.append(child.entry.content).append(1, '\0');
  }
  return listing;
}

std::optional<Entry> find_below(const TreeNodes& nodes, std::string_view path) {
  for (const TreeNode& node : nodes) {
    if (!path.starts_with(node.name)) continue;
    const std::string_view rest = path.substr(node.name.size());
    if (rest.empty() && !node.children) return node.entry;
    if (rest.empty()) return Entry{EntryType::directory, listing_of(node.children())};
    if (rest[0] == '/' && node.children) return find_below(node.children(), rest.substr(1));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Entry> look_up(const Machine& machine, std::string_view path) {
  return find_below(tree_roots(machine), path);
}

}  // namespace weft::serve
