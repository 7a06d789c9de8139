#pragma once

#include <string>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::diag {

struct Oddity {
  PortRef where;
  std::string text;  // a sentence
};

/// What breaks the pattern of a tree, and so may be a slip of the installer: uneven uplinks, cables
/// between leaves, and hosts on the wrong rail. A fabric that has no such pattern gives none.
std::vector<Oddity> find_odd_cabling(const Topology& topology);

}  // namespace weft::diag
