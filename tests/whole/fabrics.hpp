#pragma once

#include <string>

#include "weft/base/random.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::test {

struct DrawnFabric {
  std::string name;
  fabric::Topology topology;
  bool has_mixed_rates = false;
  /// The last node, if there was a free port for it. It is a copy of another, with its own GUID.
  bool has_impostor = false;
};

/// A fat tree, a torus or an irregular fabric of up to 60 switches. Most are small.
DrawnFabric draw_fabric(Random& random, bool may_be_large);

}  // namespace weft::test
