#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/report/evidence.hpp"
#include "weft/sim/network/network.hpp"

namespace weft::report {

/// A fabric to simulate, and what a report says of its devices.
struct Replica {
  struct Device {
    NodeIndex node = 0;
    Capacities capacities;
    std::vector<std::string> habits;  // each is one that sim::read_habit() takes
  };

  Topology topology;
  std::vector<Device> devices;
  std::optional<sim::AdaptiveSetup> adaptive;

  /// For a network that was made of `topology`. Habits add to those that its devices have.
  void shape(sim::Network& network) const;
};

/// The files that read_replica() needs, and the most bytes that each may have.
const std::map<std::string, std::uint64_t>& replica_files();

/// `files` holds untrusted text by name.
Result<Replica> read_replica(const std::map<std::string, std::string>& files);

}  // namespace weft::report
