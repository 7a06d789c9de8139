#pragma once

// OpenSM's files that say something about each GUID. Where one is listed twice, the first counts.

#include <tsl/robin_map.h>

#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/fabric/neighbors.hpp"

namespace weft::policy {

/// guid2lid: the base LID of each port GUID. Two ports may claim one LID.
Result<tsl::robin_map<Guid, Lid>> read_guid_to_lid(LineReader& lines);

/// guid2mkey: the M_Key of each port GUID.
Result<tsl::robin_map<Guid, Secret>> read_guid_to_m_key(LineReader& lines);

/// neighbors: on each line two of PORT_GUID:PORT, for the ends of a cable.
Result<fabric::Neighbors> read_neighbors(LineReader& lines);

}  // namespace weft::policy
