#pragma once

// The files that ibdmchk, of the ibutils, reads.

#include "weft/fabric/write.hpp"

namespace weft::fabric {

/// opensm-subnet.lst: each cable, once from either end.
void write_ibdm_links(const Topology& topology, const TextSink& sink);

/// opensm.fdbs, without the hop counts, which ibdmchk works out for itself.
void write_ibdm_tables(const Topology& topology, const ForwardingTables& tables,
                       const TextSink& sink);

}  // namespace weft::fabric
