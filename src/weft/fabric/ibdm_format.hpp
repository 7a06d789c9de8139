#pragma once

// The files that ibdmchk, of the ibutils, reads.

#include "weft/fabric/write.hpp"

namespace weft::fabric {

/// opensm-subnet.lst: each cable, once from either end.
void write_ibdm_links(const Topology& topology, const TextSink& sink);

/// opensm.fdbs, without the hop counts, which ibdmchk works out for itself.
void write_ibdm_tables(const Topology& topology, const ForwardingTables& tables,
                       const TextSink& sink);

/// opensm-path-sl.dump: the SL from each node to each LID, which is 0 as in the SA's answers.
void write_ibdm_path_levels(const Topology& topology, const TextSink& sink);

}  // namespace weft::fabric
