#pragma once

// The stages that Applier::list_stages() puts in order, with a file for each family of attributes.

#include <span>

#include "weft/base/log.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/routing/write_schedule.hpp"
#include "weft/sm/apply/programming.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {

// focus.cpp. So that a repair costs what it damaged, the stages that go port by port skip the nodes
// that an earlier sweep left as planned and that nothing has touched since.

/// The managed nodes whose ports may need a write, in order.
fabric::Extent choose_focus(const Programming& job);

/// After the last stage: marks the nodes in focus that need nothing more.
void note_settled_nodes(Programming& job);

// m_keys.cpp

/// The first stage: moves ports from a former M_Key to the present one, which all later stages use.
void replace_former_m_keys(Programming& job);

/// A fault for each port that shows a key which this manager has never had.
std::vector<Fault> foreign_m_key_faults(const discover::Snapshot& snapshot, const KeyRing& ring);

// ports.cpp: the stages that write PortInfo

/// LIDs, keys and the manager's address; for a host, its link parameters too.
void program_local_endport(Programming& job);
void program_endports(Programming& job);

/// The link parameters of switch ports.
void program_switch_ports(Programming& job);

/// It takes effect when a link next trains, like the other speeds.
void program_fdr10(Programming& job);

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

// switches.cpp: those that write SwitchInfo and LFTs

/// Reads the blocks that running switches hold and `tables` does not know. They count only if
/// the right switch still answers afterwards.
void read_unknown_blocks(discover::Courier& courier, const discover::Snapshot& snapshot,
                         TableState& tables, const std::set<Place>& except,
                         const std::function<void(NodeIndex, const mad::Failure&)>& on_failure);

/// Halts the programming if a directed route no longer leads to its switch, or if a reset or
/// another manager has changed a switch since the survey.
void confirm_switches(Programming& job);

/// A trunk that was down in the survey, and has been activated since, has another master behind it.
void confirm_lost_trunks(Programming& job, const CableLedger& cables);

/// A switch whose PortStateChange is clear has the cables that it had. So asking a few switches
/// spares the many that lie one hop beyond them the question of who they are.
void confirm_last_hops(Programming& job, const routing::WriteSchedule& schedule);

/// What lies above a running switch's top would start to forward when the top is raised.
void clear_above_tops(Programming& job);

/// Sets the top and the lifetime, and clears PortStateChange.
void program_switch_info(Programming& job);

void write_blocks(Programming& job, std::span<const routing::BlockWrite> writes);

/// Writes, in any order, the tables of the switches that no traffic can reach yet.
void program_idle_tables(Programming& job);

/// Writes, in any order, every block that is unknown or not as planned.
void program_remaining_blocks(Programming& job);

// adaptive.cpp

/// Finds out, with Gets, which switches another manager has left routing adaptively. Their LFT may
/// not be the table in force, so `tables` gets their static ports in its place.
void find_adaptive_switches(discover::Courier& courier, const discover::Snapshot& snapshot,
                            TableState& tables, const std::set<Place>& except,
                            const std::function<void(NodeIndex, const mad::Failure&)>& on_failure);

/// The stages that make those switches forward by their static ports, and by the LFT. They run
/// before any route changes, since the old groups and new routes together may deadlock.
std::vector<Stage> adaptive_stages(const Programming& job, Log& log);

// partitions.cpp

/// The stages of one sweep that put the policy into the ports: P_Key tables, their enforcement,
/// and QoS. They run after the links have their lanes, and before any is activated.
///
/// Keys are removed everywhere before any is added, so two ports can at no time talk unless the
/// old policy or the new one lets them.
std::vector<Stage> partition_stages();

/// How those stages change the table of a port, which must be known.
policy::KeyTableChange plan_key_change(const Inventory& inventory, PortRef ref,
                                       const KeyHolder& holder);

// qos.cpp

/// The stage that writes SL-to-VL and arbitration tables. It sends nothing unless QoS is on or
/// the routes rely on lanes.
void program_qos(Programming& job);

}  // namespace weft::sm
