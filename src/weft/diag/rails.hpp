#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/diag/chart.hpp"

namespace weft::diag {

/// The ports of several computers that a job lets talk to each other, such as all their mlx5_3.
struct Rail {
  std::string name;
  std::vector<PortRef> ports;  // in the order of the computers; some may have none
};

/// Adapters are matched by name. If the computers name them in different ways, the first of one is
/// matched with the first of another.
std::vector<Rail> group_rails(const Topology& topology, std::span<const Machine> machines);

}  // namespace weft::diag
