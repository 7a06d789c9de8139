#pragma once

// opensm-sl2vl.dump, in the form that ibdmchk reads. A line has a switch's GUID, an input port, an
// output port, and the lanes of the 16 SLs in eight bytes.

#include "weft/base/line_reader.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/fabric/write.hpp"

namespace weft::fabric {

/// The tables between port 0 and the cabled ports.
void write_lanes(const Topology& topology, const LaneMap& lanes, const TextSink& sink);

/// Fails unless the file has every table that leads from a cabled port, or port 0, to a switch.
Result<LaneMap> read_lanes(LineReader& lines, const Topology& topology);

}  // namespace weft::fabric
