#pragma once

// The stages that write SwitchInfo and the unicast tables.

#include <span>

#include "weft/routing/write_schedule.hpp"
#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// Reads the blocks that running switches hold and `tables` does not know. They count only if
/// the right switch still answers afterwards.
void read_unknown_blocks(discover::Courier& courier, const discover::Snapshot& snapshot,
                         TableState& tables, const std::set<Place>& except,
                         const std::function<void(NodeIndex, const mad::Failure&)>& on_failure);

/// Halts the programming if a directed route no longer leads to its switch, or if a reset or
/// another manager has changed a switch since the survey.
void confirm_switches(Programming& job);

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

}  // namespace weft::sm
