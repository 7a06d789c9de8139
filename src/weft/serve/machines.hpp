#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/sim/network/network.hpp"

namespace weft::serve {

struct QueuePairs {
  bool for_smps = true;
  bool for_other_mads = true;
};

/// One entry of /sys/class/infiniband.
struct ShownDevice {
  std::string name;
  sim::Network* network = nullptr;
  NodeIndex node = 0;
  QueuePairs queue_pairs;
  bool is_ethernet = false;
  unsigned function = 0;       // from 1 for a virtual function, which shares the node's first port
  wire::VPortIndex vport = 0;  // as its guest sees it, with the physical port in `host_port`
  PortNumber host_port = 0;

  const sim::Function* guest() const {
    return vport != 0 ? network->function({node, host_port}, vport) : nullptr;
  }
  sim::MadLayer& mad_layer(PortNumber port) const {
    return network->mad_layer({node, port}, vport);
  }
  const sim::Device& hardware() const { return network->device(node); }
  std::span<const sim::DevicePort> ports() const {
    if (guest()) return {&guest()->port, 1};
    return function != 0 ? hardware().endports().first(1) : hardware().endports();
  }
  /// A virtual function has GUIDs of its own.
  Guid shown(Guid guid) const { return Guid(guid.value ^ (std::uint64_t{function} << 48U)); }
};

/// The RDMA devices of the computer that a node is in, in the order of their umad numbers.
struct Machine {
  std::vector<ShownDevice> devices;
  unsigned first_umad = 0;
};

/// Puts each node of a network into a computer, as its sim::Driver says.
class Machines {
 public:
  explicit Machines(sim::Network& network) : network_(network) {}

  /// That of a node, or the guest of a virtual port. It has no devices if nothing has the GUID.
  Machine with(Guid guid);

 private:
  Machine around(NodeIndex node);
  sim::Network& other_cards_of(NodeIndex node);

  sim::Network& network_;
  std::map<NodeIndex, sim::Network> other_cards_;
};

}  // namespace weft::serve
