#pragma once

#include <deque>
#include <functional>
#include <string_view>

#include "weft/sim/devices/traps.hpp"

namespace weft::sim {

/// The virtual ports of all adapters: what hypervisors do to them, and what firmware answers.
///
/// A function is in Init while its hypervisor has it up, virtualization is enabled and the link is
/// up. It keeps the P_Keys of its last user.
class Hypervisors {
 public:
  /// Called for a virtual port whose state, addresses or P_Keys may have changed.
  using Listener = std::function<void(DevicePort& port, bool must_reregister)>;

  static constexpr wire::VPortIndex kLastIndex = 1024;

  Hypervisors(Traps& traps, Listener listener) : traps_(traps), listener_(std::move(listener)) {}

  /// Makes an adapter's port one that can have virtual ports.
  void equip(DevicePort& host);
  /// A function that is up already passes through Down.
  void bring_up(DevicePort& host, wire::VPortIndex index, const FunctionSetup& setup);
  static Function* find(const DevicePort& host, wire::VPortIndex index);
  void take_down(Function& function);
  void rename(Function& function, std::string_view description);

  /// Call it when the state or the addresses of a physical port may have changed.
  void follow(DevicePort& host);
  /// Its adapter has lost power.
  void reset(DevicePort& host);

  /// As access_attribute(), for the attributes of virtual ports. Nothing for any other.
  std::optional<wire::Status> access(DevicePort& host, bool is_set, wire::Smp& smp);

 private:
  Function& add(DevicePort& host, wire::VPortIndex index);
  /// Returns whether its state has changed.
  bool refresh(Function& function);
  void note_change(DevicePort& host);
  wire::Status access_adapter(DevicePort& host, bool is_set, wire::Smp& smp);
  wire::Status access_port_info(Function& function, bool is_set, wire::Smp& smp);
  wire::Status access_keys(Function& function, std::size_t block, bool is_set, wire::Smp& smp);

  Traps& traps_;
  Listener listener_;
  std::deque<Functions> adapters_;
};

/// The index and the block that an adapter's firmware takes a modifier to name, if any.
std::optional<std::pair<wire::VPortIndex, std::uint16_t>> read_vport_modifier(
    const Habits& habits, std::uint32_t modifier);

/// Virtual port 0, if it has a state and P_Keys of its own now.
Function* separate_vport0(const DevicePort& host);

}  // namespace weft::sim
