#pragma once

#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/fabric/port_groups.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/routing/router.hpp"

namespace weft::app {

struct DumpRequest {
  std::string directory;
  /// Write the files for ibdmchk even if they are large.
  bool for_ibdm = false;
};

/// Writes the files that docs/check.md lists, making the folder if need be, and returns their
/// names. A reader never sees half a file, and a failed write leaves all old files in place.
Result<std::vector<std::string>> write_dump(const DumpRequest& request, const Topology& topology,
                                            const routing::Routes& routes,
                                            const fabric::PortGroups& groups = {});

}  // namespace weft::app
