#pragma once

#include <cstddef>

#include "weft/fabric/topology.hpp"

namespace weft::diag {

struct Census {
  std::size_t switches = 0;
  std::size_t hosts = 0;  // cabled ports of adapters and routers
  std::size_t aggregation_nodes = 0;
  std::size_t cables = 0;
  /// Groups of endports that can reach each other. An adapter does not join two.
  std::size_t parts = 0;
};

Census take_census(const Topology& topology);

}  // namespace weft::diag
