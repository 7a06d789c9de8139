#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "weft/sim/hosts/linux_host.hpp"
#include "weft/sim/network/network.hpp"

namespace weft::sim {

struct HostOptions {
  /// Also join the all-nodes group and a solicited-node group.
  bool ipv6 = false;
  /// How many other hosts each one keeps a path to, as IPoIB does for its neighbours.
  unsigned paths = 0;
  std::uint64_t seed = 1;
};

/// A physical port, and the index of a virtual one or 0.
struct HostPort : PortRef {
  HostPort(PortRef port, wire::VPortIndex index = 0) : PortRef(port), vport(index) {}

  wire::VPortIndex vport;

  friend auto operator<=>(const HostPort&, const HostPort&) = default;
};

/// The ports of a network that behave like Linux. It must not outlive the network.
class LinuxHosts {
 public:
  struct Summary {
    std::size_t ports = 0;
    std::size_t ports_up = 0;
    std::size_t groups_wanted = 0;
    std::size_t groups_joined = 0;
    std::size_t paths_wanted = 0;
    std::size_t paths_resolved = 0;
    std::vector<HostPort> troubled;  // down, or failing to join

    /// Every port is up, and has all that it wants.
    bool is_settled() const {
      return ports_up == ports && groups_joined == groups_wanted && paths_resolved == paths_wanted;
    }
  };

  explicit LinuxHosts(Network& network)
      : network_(network), start_timer_(network.host_scheduler()) {}

  /// On the cabled ports of every host, or of one node, and on their virtual ports. A port that is
  /// running starts again. All but the first thousand start from the scheduler, as soon as it gets
  /// to them.
  void start(const HostOptions& options = {}, std::optional<NodeIndex> only = {});
  /// On one virtual port. One that its hypervisor has taken down is not counted.
  void start_guest(HostPort port, const HostOptions& options = {});
  void stop_guest(HostPort port);
  /// The hosts leave their groups, and are no longer counted.
  void stop(std::optional<NodeIndex> only = {});

  /// The port must have been started.
  LinuxHost& at(HostPort port) { return hosts_.at(port); }
  const std::map<HostPort, LinuxHost>& running() const { return hosts_; }
  Summary summary() const;

 private:
  struct Boot {
    HostPort port;
    bool ipv6 = false;
    std::vector<Guid> neighbours;
  };

  void queue(Boot next);
  void boot(std::size_t most);

  Network& network_;
  mad::Timer start_timer_;
  std::deque<Boot> to_boot_;
  std::map<HostPort, LinuxHost> hosts_;
  std::map<HostPort, LinuxHost> stopped_;
};

}  // namespace weft::sim
