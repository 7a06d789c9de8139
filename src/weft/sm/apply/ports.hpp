#pragma once

// The stages that write PortInfo.

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// LIDs, keys and the manager's address; for a host, its link parameters too.
void program_local_endport(Programming& job);
void program_endports(Programming& job);

/// The link parameters of switch ports.
void program_switch_ports(Programming& job);

/// Arming seals a link: if it goes down after that, as it does when a cable is moved or a node is
/// reset, it cannot be activated. So links are armed first, then checked, then given their tables.
void arm_links(Programming& job);
void confirm_armed_links(Programming& job);

/// Trunks are the links between switches, and with them the enhanced ports 0. The switch's end of
/// a host's link goes first, as that write starts it enforcing partitions.
enum class LinkEnds { trunks, facing_hosts, hosts };

/// Leaves out each link of which either end could not be programmed.
void activate_links(Programming& job, LinkEnds ends);

void reregister_clients(Programming& job);

/// Takes down a running link to a node that the plan does without: its LID may be another's by now,
/// and the hosts behind it may hold keys that they should have lost.
void reset_unknown_links(Programming& job);

}  // namespace weft::sm
