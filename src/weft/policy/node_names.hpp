#pragma once

#include <tsl/robin_map.h>

#include <string>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"

namespace weft::policy {

/// A node name map: the name, already printable(), of each node GUID. Of two, the first counts.
/// A line that names no node is skipped with a remark. It fails if all lines lack a GUID.
Result<tsl::robin_map<Guid, std::string>> read_node_names(LineReader& lines,
                                                          std::vector<std::string>& remarks);

}  // namespace weft::policy
