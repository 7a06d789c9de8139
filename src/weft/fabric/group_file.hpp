#pragma once

// Files of adaptive routes: weft's groups.dump, and ibdiagnet2's .far. docs/adaptive.md has the
// formats.

#include "weft/fabric/port_groups.hpp"
#include "weft/fabric/table_file.hpp"
#include "weft/fabric/write.hpp"

namespace weft::fabric {

void write_groups(const Topology& topology, const PortGroups& groups, const TextSink& sink);
Result<PortGroups> read_groups(LineReader file, const Topology& topology);

/// It has the static ports too. Every switch must be in it.
Result<SavedTables> read_far(LineReader file, const Topology& topology);

}  // namespace weft::fabric
