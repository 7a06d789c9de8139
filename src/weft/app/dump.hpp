#pragma once

#include <string>

#include "weft/base/result.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::app {

/// Writes `directory`/fabric.net and `directory`/opensm-lfts.dump, making the folder if need be.
/// A reader never sees half a file, and a failed write leaves both old files in place.
Result<void> write_dump(const std::string& directory, const fabric::Topology& topology,
                        const fabric::ForwardingTables& tables);

}  // namespace weft::app
