#pragma once

#include <deque>
#include <string>
#include <vector>

#include "support/multicast_fabric.hpp"
#include "weft/base/random.hpp"

namespace weft::test {

/// A random fabric in virtual time, with up to three managers and two tenants. All that happens
/// in it follows from one seed.
struct World {
  explicit World(std::uint64_t seed);

  /// The policy moves some hosts to the other tenant, or back.
  void reload_policy();

  /// Which tenant a port belongs to under each of the two policies.
  static std::size_t tenant_of(Guid port_guid, std::size_t policy);

  PKey partition_of_tenant(fabric::PortRef port) const {
    return PKey(tenant_of(topology.port(port).guid, policy_));
  }

  bool hosts_a_manager(fabric::NodeIndex node) const;
  std::vector<ManagerHost*> masters();

  void note(const std::string& event);
  /// What happened and what the managers said, in order of time.
  std::string story() const;

  Random random;
  fabric::Topology topology;
  /// Nodes that are switched off, except while they give themselves another's GUID.
  std::vector<fabric::NodeIndex> impostors;
  sim::VirtualScheduler clock;
  sim::Network network;
  std::deque<ManagerHost> managers;
  sim::LinuxHosts hosts{network};

 private:
  void add_managers();

  std::size_t policy_ = 0;
  std::vector<std::string> story_;
};

}  // namespace weft::test
