#pragma once

// The stages that write PortInfo.

#include "weft/sm/programming.hpp"

namespace weft::sm {

/// LIDs, keys and the manager's address; for a host, its link parameters too.
void program_local_endport(Programming& job);
void program_endports(Programming& job);

/// The link parameters of switch ports.
void program_switch_ports(Programming& job);

/// Trunks are the links between switches, and with them the enhanced ports 0.
enum class Links { trunks, hosts };

/// Moves both ends of those links on to `state`, unless either could not be programmed.
void advance_links(Programming& job, Links links, wire::PortState state);

void reregister_clients(Programming& job);

/// Takes down a running link to a node that cannot be managed: its LID may be another's by now.
void reset_unknown_links(Programming& job);

}  // namespace weft::sm
