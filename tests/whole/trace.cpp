#include "whole/trace.hpp"

#include <fmt/format.h>

#include "weft/fabric/multicast_table.hpp"

namespace weft::test {

std::string describe_write(const sim::Network& network, fabric::PortRef entry,
                           const wire::Smp& request) {
  const bool is_port_info = request.attribute_id() == wire::PortInfo::kId;
  return fmt::format(
      "    Set {:#x} {:#x} to {}: {}", request.attribute_id(), request.attribute_modifier(),
      network.initial_topology().name(entry.node),
      is_port_info ? std::string(name_of(wire::decode<wire::PortInfo>(request.data()).state()))
                   : fmt::format("{:02x}", fmt::join(request.data().first(32), "")));
}

std::string describe_plan(const sm::Plan& plan) {
  std::string line = fmt::format(
      "a plan on {} lanes, with {} hidden LIDs, in {} order:", plan.routes->lanes.lanes_used(),
      plan.hidden.size(), plan.routes->follows_order ? "this" : "no");
  for (const Guid guid : plan.routes->order) {
    const fabric::NodeIndex node = *plan.topology->find(guid);
    const fabric::Node& device = plan.topology->node(node);
    line += fmt::format(" {}{}", device.description,
                        !plan.managed[node]                   ? "(left out)"
                        : plan.is_frozen[device.switch_index] ? "(frozen)"
                                                              : "");
  }
  return line;
}

std::vector<std::string> describe_switches(const sim::Network& network) {
  constexpr std::size_t kMlidsShown = 4;
  std::vector<std::string> lines;
  for (const fabric::NodeIndex node : network.initial_topology().switches()) {
    const sim::Device& device = network.device(node);
    std::string line = fmt::format("state of {}{} (LID {}):", device.description.text(),
                                   device.silent ? ", silent" : "", device.ports[0].info.lid());
    for (const sim::DevicePort& port : device.ports) {
      if (!port.peer) continue;
      line += fmt::format(" {}{}={}", port.info.state() == wire::PortState::active ? "" : "!",
                          port.number, port.peer->device->description.text());
    }
    line += " | LFT ";
    for (std::size_t lid = 1; lid <= device.switch_info.linear_fdb_top().value; ++lid) {
      const PortNumber port = device.output_port(Lid(lid));
      line += port == fabric::kNoRoute ? "-" : fmt::format("{:x}", port);
    }
    for (std::size_t i = 0; i < kMlidsShown; ++i)
      line +=
          fmt::format(" | {}", fmt::join(device.multicast_ports(fabric::multicast_lid(i)), ","));
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace weft::test
