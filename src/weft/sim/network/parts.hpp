#pragma once

#include <map>

#include "weft/sim/devices/hardware.hpp"
#include "weft/sim/devices/subnet_agents.hpp"
#include "weft/sim/devices/traps.hpp"
#include "weft/sim/hosts/mad_layer.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/network/transport.hpp"
#include "weft/sim/time/paced_scheduler.hpp"

namespace weft::sim {

/// Wires the parts together, and hands each packet that arrives to the one that it is for.
struct Network::Parts final : Transport::Listener {
  Parts(const fabric::Topology& topology, mad::Scheduler& clock, const NetworkOptions& options);

  void on_arrival(DevicePort& entry, const Packet& packet) override;
  void on_drop(const Outcome& outcome, const Envelope& packet) override;
  void on_link_change(DevicePort& port);
  void on_set(PortRef entry, const wire::Smp& request);
  void announce_port_event(const DevicePort& endport, bool reregister);

  fabric::Topology initial_topology;
  PacedScheduler paced;
  mad::Scheduler& host_scheduler;
  Transport transport;
  Traps traps;
  Hardware hardware;
  SubnetAgents subnet_agents;
  std::map<PortRef, MadLayer> mad_layers;
};

}  // namespace weft::sim
