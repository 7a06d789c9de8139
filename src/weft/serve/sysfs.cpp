#include "weft/serve/sysfs.hpp"

#include <array>
#include <functional>
#include <vector>

#include "weft/base/text.hpp"

namespace weft::serve {
namespace {

using sim::Device;
using sim::DevicePort;

constexpr std::string_view kDeviceName = "weftsim0";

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

TreeNodes gid_files(const DevicePort& port) {
  TreeNodes files;
  for (std::size_t index = 0; index < port.info.guid_cap(); ++index) {
    files.push_back(text_file(std::to_string(index), "{}:{}",
                              in_four_groups(port.info.gid_prefix()),
                              in_four_groups(port.guid_at(index).value)));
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

TreeNodes port_files(const DevicePort& port) {
  constexpr std::array kStates{"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"};
  const wire::PortInfo& info = port.info;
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
          text_file("link_layer", "InfiniBand"),
          directory("gids", [&port] { return gid_files(port); }),
          directory("pkeys", [&port] { return p_key_files(port); }),
          directory("counters", [&port] { return counter_files(port); })};
}

TreeNodes port_directories(const Device& device) {
  TreeNodes directories;
  for (const DevicePort& port : device.endports()) {
    directories.push_back(
        directory(std::to_string(port.number), [&port] { return port_files(port); }));
  }
  return directories;
}

TreeNodes device_files(const Device& device) {
  const wire::NodeType type = device.info.node_type();
  return {text_file("node_type", "{}: {}", static_cast<unsigned>(type),
                    type == wire::NodeType::adapter ? "CA" : name_of(type)),
          text_file("node_guid", "{}", in_four_groups(device.info.node_guid().value)),
          text_file("sys_image_guid", "{}", in_four_groups(device.info.system_guid().value)),
          text_file("node_desc", "{}", device.description.text()),
          text_file("fw_ver", "1.0.0"),
          text_file("hw_rev", "{:#x}", device.info.revision()),
          text_file("hca_type", "simulated"),
          text_file("board_id", "weft"),
          directory("ports", [&device] { return port_directories(device); })};
}

TreeNodes character_devices(const Device& device) {
  TreeNodes devices;
  for (const DevicePort& port : device.endports()) {
    const std::size_t index = devices.size() / 2;
    devices.push_back({fmt::format("umad{}", index), {EntryType::umad, {}, port.number}});
    devices.push_back({fmt::format("issm{}", index), {EntryType::issm, {}, port.number}});
  }
  return devices;
}

TreeNodes mad_class_files(const Device& device) {
  TreeNodes files{text_file("abi_version", "5")};
  for (const TreeNode& each : character_devices(device)) {
    files.push_back(directory(each.name, [port = each.entry.port] {
      return TreeNodes{text_file("ibdev", "{}", kDeviceName), text_file("port", "{}", port)};
    }));
  }
  return files;
}

TreeNodes tree_roots(const Device& device) {
  const auto only_device = [&device] {
    return TreeNodes{directory(kDeviceName, [&device] { return device_files(device); })};
  };
  return {directory("/sys/class/infiniband", only_device),
          directory("/sys/class/infiniband_mad", [&device] { return mad_class_files(device); }),
          directory("/dev/infiniband", [&device] { return character_devices(device); })};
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

std::optional<Entry> look_up(const sim::Device& device, std::string_view path) {
  return find_below(tree_roots(device), path);
}

}  // namespace weft::serve
