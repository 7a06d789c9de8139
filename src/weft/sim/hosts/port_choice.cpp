#include "weft/sim/hosts/port_choice.hpp"

#include <vector>

#include "weft/base/text.hpp"

namespace weft::sim {
namespace {

/// The ports with a cable. If there are none, those whose cable has gone nowhere else.
std::vector<PortRef> cable_ends_of(const Device& device) {
  std::vector<PortRef> cabled;
  std::vector<PortRef> pulled;
  for (const DevicePort& port : device.ports) {
    if (port.peer) cabled.push_back(port.ref());
    if (port.last_peer && port.last_peer->last_peer == &port) pulled.push_back(port.ref());
  }
  return cabled.empty() ? pulled : cabled;
}

}  // namespace

Result<PortRef> PortChoice::cable_end(const Network& network) const {
  if (number) return PortRef{node, *number};
  const Device& device = network.device(node);
  if (!device.is_switch()) {
    if (device.info.port_count() == 1) return PortRef{node, 1};
    if (const std::vector<PortRef> ends = cable_ends_of(device); ends.size() == 1) return ends[0];
  }
  return fail("say which port of {}, from 1 to {}", network.initial_topology().name(node),
              device.info.port_count());
}

PortRef PortChoice::endport(const Network& network) const {
  if (number) return {node, *number};
  const Device& device = network.device(node);
  if (device.is_switch()) return {node, 0};
  const std::vector<PortRef> ends = cable_ends_of(device);
  for (const PortRef end : ends) {
    if (network.port(end).link_is_up()) return end;
  }
  return ends.empty() ? PortRef{node, 1} : ends[0];
}

}  // namespace weft::sim
