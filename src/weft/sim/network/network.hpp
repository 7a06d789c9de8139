#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sim/devices/hardware.hpp"
#include "weft/sim/devices/subnet_agents.hpp"
#include "weft/sim/devices/traps.hpp"
#include "weft/sim/hosts/mad_layer.hpp"
#include "weft/sim/network/observation.hpp"
#include "weft/sim/network/options.hpp"
#include "weft/sim/network/probe.hpp"
#include "weft/sim/network/transport.hpp"
#include "weft/sim/time/paced_scheduler.hpp"

namespace weft::sim {

/// How a node's driver presents it to programs.
struct Driver {
  HostDevices devices;
  unsigned reloads = 0;
  bool is_loaded = true;
};

/// A simulated fabric. Nodes and ports keep the numbers that they have in the topology given.
///
/// Links start in Init, with the topology's LIDs and no routes. Every port can do an MTU of 4096;
/// switches have eight data lanes and adapters four. The network must outlive its open ports.
class Network final : private Transport::Listener {
 public:
  Network(const Topology& topology, mad::Scheduler& scheduler, const NetworkOptions& options = {});
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  /// On an adapter's port or a switch's port 0. Each call stands for another process.
  std::unique_ptr<mad::Port> open_port(PortRef endport, wire::VPortIndex vport = 0);
  /// For those who need more of the kernel than mad::Port shows.
  MadLayer& mad_layer(PortRef endport, wire::VPortIndex vport = 0);
  /// For what runs on hosts. In real time it gives way to the fabric.
  mad::Scheduler& host_scheduler() { return host_scheduler_; }
  const NetworkOptions& options() const { return options_; }

  // What programs on a node see of it.
  Driver driver(NodeIndex node) const;
  /// The ports that are open on the node are lost for good, IsSM clears, and an adapter's links
  /// retrain. With `away` the node is also reset, and is off and has no device for that long.
  void reload_driver(NodeIndex node, Duration away = {});
  /// This reloads the driver.
  void set_host_devices(NodeIndex node, const HostDevices& devices);

  // What hypervisors do, on an adapter's port. Functions come back after a reboot.
  /// Lets the port have virtual ports. Bringing one up does so too.
  void equip_for_vports(PortRef host) { hypervisors_.equip(hardware_.port(host)); }
  void bring_up_vport(PortRef host, wire::VPortIndex index, const FunctionSetup& setup) {
    hypervisors_.bring_up(hardware_.port(host), index, setup);
  }
  // That virtual port must exist.
  void take_down_vport(PortRef host, wire::VPortIndex index) {
    hypervisors_.take_down(*Hypervisors::find(port(host), index));
  }
  void rename_vport(PortRef host, wire::VPortIndex index, std::string_view description) {
    hypervisors_.rename(*Hypervisors::find(port(host), index), description);
  }
  /// Null if there is none.
  const Function* function(PortRef host, wire::VPortIndex index) const {
    return Hypervisors::find(port(host), index);
  }
  /// Of several, one that is Active, or else one that is up.
  const Function* function_with(Guid guid) const;
  /// The physical port for index 0.
  const DevicePort& port(PortRef ref, wire::VPortIndex vport) const {
    return vport == 0 ? port(ref) : function(ref, vport)->port;
  }

  // What the devices can do. These outlast a reboot.
  void set_caps(NodeIndex node, const DeviceCaps& caps) {
    Hardware::set_caps(hardware_.device(node), caps);
  }
  void set_habits(NodeIndex node, Habits habits) {
    Hardware::set_habits(hardware_.device(node), std::move(habits));
  }
  void set_port_caps(PortRef ref, wire::Mtu mtu, wire::DataLanes lanes);

  // The state of the devices, read without sending anything.
  const Device& device(NodeIndex node) const { return hardware_.device(node); }
  Fittings& fittings(NodeIndex node) { return hardware_.device(node).fittings; }
  const DevicePort& port(PortRef ref) const { return hardware_.port(ref); }
  const wire::PortInfo& port_info(PortRef ref) const { return port(ref).info; }
  const wire::SwitchInfo& switch_info(NodeIndex node) const { return device(node).switch_info; }
  const Topology& initial_topology() const { return initial_topology_; }
  /// Every node, with the links that are up and the LIDs that ports have now.
  Topology topology() const;
  /// As the switches forward now, up to the highest LID of any port.
  ForwardingTables forwarding_tables() const;
  Statistics statistics() const;

  void observe_sets(SetObserver observer) { subnet_agents_.observe_sets(std::move(observer)); }
  void observe_mads(MadObserver observer) { transport_.observe(std::move(observer)); }
  /// An empty function ends the tampering.
  void tamper_with(NodeIndex node, Tamperer tamperer);

  ProbeResult probe(const Probe& probe);
  /// Counts that many bytes, in full packets, at both ends of each link of a probe's trail.
  void count_traffic(std::span<const PortRef> trail, std::uint64_t bytes);

  // Faults of cables. Each does nothing if there is nothing to do.
  void unlink(PortRef ref) { hardware_.unplug(hardware_.port(ref)); }
  void unlink(NodeIndex node);
  /// Puts a cable back where it last was, if both ports are free.
  void relink(PortRef ref);
  void relink(NodeIndex node);
  /// Cables two free ports.
  void link(PortRef a, PortRef b);
  /// Retrains the link at no more than `rate`. What is unknown in `rate` is back at its best.
  void degrade(PortRef ref, wire::LinkRate rate);
  void impair(const Impairment& everywhere) { transport_.impair_all(everywhere); }
  void impair(PortRef ref, const Impairment& impairment);
  Impairment impairment() const { return transport_.impairment_of_all(); }
  Impairment impairment(PortRef ref) const { return transport_.impairment_of(port(ref)); }
  /// On a switch, link-integrity errors and buffer overruns that reach the port's threshold
  /// cause traps 129 and 130.
  void raise_errors(PortRef ref, ErrorCounter counter, std::uint64_t count);
  /// Causes trap 131 on a switch, and retrains the link.
  void expire_flow_control_watchdog(PortRef ref);

  // Faults of nodes.
  /// A silent node sends and answers nothing. Its links stay up, and a switch still forwards by
  /// LID, but not along directed routes.
  void silence(NodeIndex node, bool silent = true) { hardware_.device(node).silent = silent; }
  void power_off(NodeIndex node);
  void power_on(NodeIndex node) { hardware_.power_on(hardware_.device(node)); }
  /// The node forgets all that was programmed, at once. Programs on it keep running.
  void reboot(NodeIndex node);
  void power_cycle();
  /// From now on `impostor` gives the node and port GUIDs of `original`. Its links retrain.
  void duplicate_guid(NodeIndex original, NodeIndex impostor);
  /// A device of the same model, fresh from the factory, takes its place and its cables.
  void replace(NodeIndex node, Guid guid);
  /// It answers every SMP with Busy for that long.
  void make_busy(NodeIndex node, Duration duration) {
    hardware_.device(node).answers_busy_until = transport_.now() + duration;
  }
  /// Leaves the switches as NVIDIA's manager does.
  void route_adaptively(const AdaptiveSetup& setup) {
    start_adaptive_routing(hardware_.devices(), setup);
  }
  /// Overwrites one entry of a switch's unicast table.
  void misroute(NodeIndex node, Lid lid, PortNumber output);
  /// These cause traps 144 and 145.
  void set_description(NodeIndex node, std::string_view description);
  void set_system_guid(NodeIndex node, Guid guid);

 private:
  /// Hands the packet to the part that it is for.
  void on_arrival(DevicePort& entry, const Packet& packet) override;
  void on_drop(const Outcome& outcome, const Envelope& packet) override;
  void on_link_change(DevicePort& port);
  void on_set(PortRef entry, const wire::Smp& request);
  void announce_port_event(const DevicePort& endport, bool reregister);
  DevicePort& mutable_port(PortRef ref, wire::VPortIndex vport) {
    return vport == 0 ? hardware_.port(ref) : Hypervisors::find(port(ref), vport)->port;
  }

  Topology initial_topology_;
  NetworkOptions options_;
  PacedScheduler paced_;
  mad::Scheduler& host_scheduler_;
  Transport transport_;
  Traps traps_;
  Hardware hardware_;
  Hypervisors hypervisors_;
  SubnetAgents subnet_agents_;
  std::map<const DevicePort*, MadLayer> mad_layers_;
  std::map<NodeIndex, Driver> drivers_;  // those that have been reloaded
  std::map<NodeIndex, mad::Timer> driver_returns_;
};

}  // namespace weft::sim
