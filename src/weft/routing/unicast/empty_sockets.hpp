#pragma once

#include <vector>

#include "weft/routing/graph/switch_graph.hpp"

namespace weft::routing {

/// The switch ports where hosts would make all leaves alike, as in a fat tree that is not full yet.
/// There are none if the leaves are alike already, or cannot be made so.
///
/// Nor are there any if the same places are empty on most leaves. Each place stands for one way
/// up, so routing as if they were taken would leave those ways idle and crowd the others.
std::vector<fabric::PortRef> find_empty_sockets(const fabric::Topology& topology,
                                                const SwitchGraph& graph);

}  // namespace weft::routing
