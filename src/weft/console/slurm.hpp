#pragma once

#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::console {

struct SlurmChoice {
  bool has_blocks = false;            // for topology/block, in place of topology/tree
  std::vector<std::string> adapters;  // the names of those that count; all if it is empty
};

/// Slurm's topology.conf. It fails if no adapter has a name that is chosen.
Result<std::string> slurm_topology(const Topology& topology, const SlurmChoice& choice);

}  // namespace weft::console
