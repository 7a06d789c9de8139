#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/fabric/topology.hpp"

namespace weft::report {

/// A setting that devices refused. No Get shows that, so it is taken from what a manager has said.
struct Refusal {
  std::string_view setting;
  std::string_view habit;  // empty if the simulator has none for it
  /// The manager names the first, and counts the others.
  std::optional<NodeIndex> node;
  std::uint64_t ports = 1;
};

/// Adds those that this text of weft's status or log tells of, each setting of a node once.
void find_refusals(std::string_view text, const Topology& topology, std::vector<Refusal>& found);

}  // namespace weft::report
