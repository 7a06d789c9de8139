#pragma once

#include <functional>
#include <string_view>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// Receives a file piece by piece.
using TextSink = std::function<void(std::string_view)>;

/// In the format of ibnetdiscover, which ibsim also loads. Nodes keep their order.
void write_topology(const Topology& topology, const TextSink& sink);

/// In the format of opensm-lfts.dump, without the comment on each entry.
void write_tables(const Topology& topology, const ForwardingTables& tables, const TextSink& sink);

}  // namespace weft::fabric
