#pragma once

#include <map>
#include <vector>

#include "weft/sim/devices/hardware.hpp"
#include "weft/sim/devices/hypervisors.hpp"
#include "weft/sim/devices/traps.hpp"
#include "weft/sim/network/observation.hpp"
#include "weft/sim/network/transport.hpp"

namespace weft::sim {

/// The subnet-management agent of every device: its queue, its M_Key check and its replies.
class SubnetAgents {
 public:
  SubnetAgents(Hardware& hardware, Hypervisors& hypervisors, Transport& transport, Traps& traps,
               const NetworkOptions& options);

  /// Returns false for an SMP that is meant for the software on the node.
  bool take(DevicePort& entry, const Packet& packet);

  void observe_sets(SetObserver observer) { observers_.push_back(std::move(observer)); }
  void tamper_with(NodeIndex node, Tamperer tamperer);
  const Statistics& statistics() const { return statistics_; }

 private:
  bool is_busy(const Device& device);
  bool check_m_key(DevicePort& endport, const Packet& packet);
  void answer(DevicePort& entry, const Packet& request, TimePoint done);

  Hardware& hardware_;
  Hypervisors& hypervisors_;
  Transport& transport_;
  Traps& traps_;
  Random random_;
  Statistics statistics_;
  std::vector<SetObserver> observers_;
  std::map<NodeIndex, Tamperer> tamperers_;
};

/// Carries out the Get or Set in `smp`, which came in by `entry`, and leaves the attribute as it
/// now stands in its data. A Set that is refused changes nothing.
wire::Status access_attribute(Hardware& hardware, DevicePort& entry, bool is_set, wire::Smp& smp);

}  // namespace weft::sim
