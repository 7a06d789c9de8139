#pragma once

#include <gmock/gmock.h>

#include "console/watched_fabric.hpp"
#include "support/multicast_fabric.hpp"

namespace weft::test {

using namespace std::chrono_literals;
using fabric::PortRef;
using testing::HasSubstr;
using testing::Not;

inline constexpr PKey kRed{0x10};
inline constexpr PKey kBlue{0x20};

/// A fat tree whose manager, on the first host, and whose standby, on the last, have not started.
struct Site : console::WatchedFabric {
  explicit Site(const std::string& shape = "fat-tree:radix=8,leaves=4",
                const sim::NetworkOptions& options = {})
      : Site(fabric::load_fabric(shape).value(), options) {}

  explicit Site(fabric::Topology cabling, const sim::NetworkOptions& options = {})
      : WatchedFabric(std::move(cabling), options) {
    host.settings.priority = 5;
    host.settings.sm_key = standby.settings.sm_key = Secret(0x7E11);
  }

  static std::vector<PortRef> hosts_of(const fabric::Topology& topology) {
    std::vector<PortRef> ports;
    std::ranges::copy_if(topology.endports(), std::back_inserter(ports),
                         [](PortRef port) { return port.number != 0; });
    return ports;
  }

  /// The hosts before `first_blue` are red.
  std::string tenants(std::size_t first_blue) const {
    std::string text = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;\n";
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      text += fmt::format("{}, ipoib : {}=full ;\n", i < first_blue ? "red=0x10" : "blue=0x20",
                          topology.port(hosts[i]).guid);
    }
    return text;
  }

  void start_standby(const std::string& partitions = {}) {
    standby.policy = policy_of(partitions);
    standby.start();
    clock.run_for(5s);
  }

  fabric::NodeIndex node(std::string_view name) const { return port(name).node; }

  bool talks(std::size_t from, std::size_t to, PKey partition = kDefaultPartition) {
    return network.probe({hosts[from], network.port_info(hosts[to]).lid(), partition})
               .ends.front() == sim::ProbeResult::End{sim::Fate::delivered, hosts[to]};
  }

  std::size_t count_talking_pairs(PKey partition = kDefaultPartition) {
    std::size_t pairs = 0;
    for (std::size_t from = 0; from < hosts.size(); ++from) {
      for (std::size_t to = 0; to < hosts.size(); ++to)
        pairs += from != to && talks(from, to, partition) ? 1 : 0;
    }
    return pairs;
  }

  /// The text of a command's answer, after "0: " or "1: " for its exit status.
  std::string run(const std::string& verb, const std::string& node = {}) {
    return outcome_of(command(verb, node, true));
  }
  /// One that is refused gives "refused: ".
  static std::string outcome_of(Result<console::Answer> answer) {
    if (!answer) return "refused: " + answer.error().message;
    return fmt::format("{:d}: {}", answer->shows_fault,
                       console::whole_text(std::move(answer->body)));
  }

  std::string reload(const std::string& partitions) {
    host.policy = policy_of(partitions);
    return run("reload");
  }

  static bool is_healthy(const ManagerHost& manager) {
    return manager.daemon->console().board().view()->is_healthy();
  }

  const std::vector<PortRef> hosts = hosts_of(topology);
  ManagerHost standby{network, clock, hosts.back()};
};

}  // namespace weft::test
