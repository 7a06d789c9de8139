#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sim/devices/device.hpp"
#include "weft/sim/network/options.hpp"

namespace weft::sim {

/// The devices, their power and their cables, with the state machine of each link.
class Hardware {
 public:
  /// Called for a port whose link has come up or gone down.
  using LinkListener = std::function<void(DevicePort&)>;

  Hardware(const Topology& topology, mad::Scheduler& scheduler, const NetworkOptions& options,
           LinkListener listener);
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;

  std::span<Device> devices() { return devices_; }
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
  static void set_habits(Device& device, Habits habits);

 private:
  /// Carries out a change of state that is allowed, after the device's lag.
  void change_state(DevicePort& port, wire::PortState state);
  /// Replaces the change that the port had yet to make. With no delay it is made at once.
  void change_after(DevicePort& port, Duration delay, mad::Task change);
  /// Of a trained link that is Down.
  void enter_init_in_time(DevicePort& port);
  /// Takes a live link through Down back to Init, at the rate that it has.
  void restart_link(DevicePort& port);
  /// Puts the port in Disabled, Sleep or Polling.
  void set_physical_state(DevicePort& port, wire::PhysicalState state);
  void train(DevicePort& port);
  void drop_link(DevicePort& port);
  void announce(DevicePort& port);

  mad::Scheduler& scheduler_;
  std::map<const DevicePort*, mad::Timer> changes_;
  std::vector<Device> devices_;
  LinkListener listener_;
};

}  // namespace weft::sim
