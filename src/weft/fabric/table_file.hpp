#pragma once

#include <string>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/port_groups.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

struct SavedTables {
  /// The fabric that was given. Ports that had no LID have the one that the tables name for them.
  Topology topology;
  ForwardingTables tables;

  /// Switches that have a table and are not in the fabric.
  std::vector<Guid> strangers;
  /// dump_fts and ibroute leave out the top LID when it is a multiple of 64. 0 if they did not.
  Lid omitted_lid;
  PortGroups groups;  // empty unless the file has adaptive routes
};

/// Reads the unicast tables of `topology` from the output of dump_fts, the outputs of ibroute one
/// after another, an opensm-lfts.dump or an opensm.fdbs. Every switch must have its table.
/// A file whose name ends in ".far" is loaded by read_far().
Result<SavedTables> load_tables(const std::string& path, const Topology& topology);
Result<PortGroups> load_groups(const std::string& path, const Topology& topology);
Result<SavedTables> read_tables(LineReader file, const Topology& topology);

}  // namespace weft::fabric
