#pragma once

#include <functional>
#include <span>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/sim/devices/device.hpp"
#include "weft/sim/network/options.hpp"

namespace weft::sim {

/// The devices, their power and their cables, with the state machine of each link.
class Hardware {
 public:
  /// Called for a port whose link has come up or gone down.
  using LinkListener = std::function<void(DevicePort&)>;

  Hardware(const Topology& topology, const NetworkOptions& options, LinkListener listener);
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;

  std::span<const Device> devices() const { return devices_; }
  Device& device(NodeIndex index) { return devices_[index]; }
  const Device& device(NodeIndex index) const { return devices_[index]; }
  DevicePort& port(PortRef ref) { return devices_[ref.node].ports[ref.number]; }
  const DevicePort& port(PortRef ref) const { return devices_[ref.node].ports[ref.number]; }

  /// Both ports must be free.
  void plug(DevicePort& a, DevicePort& b);
  void unplug(DevicePort& port);

  /// Drops the link and negotiates it afresh. It comes back in Init, if it can.
  void retrain(DevicePort& port);

  /// Carries out Set(PortInfo), or returns false and changes nothing if any field is not allowed.
  /// The extended speeds count only from a manager that says it knows them.
  bool set_port_info(DevicePort& port, const wire::PortInfo& wanted, bool with_extended_speeds);

  /// Forgets all that was programmed.
  void power_off(Device& device);
  void power_on(Device& device);

  static void set_caps(Device& device, const DeviceCaps& caps);

 private:
  /// Takes a live link through Down back to Init, at the rate that it has.
  void restart_link(DevicePort& port);
  /// Puts the port in Disabled, Sleep or Polling.
  void set_physical_state(DevicePort& port, wire::PhysicalState state);
  void train(DevicePort& port);
  void drop_link(DevicePort& port);
  void announce(DevicePort& port);

  std::vector<Device> devices_;
  LinkListener listener_;
};

}  // namespace weft::sim
