#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/app/check/change_report.hpp"
#include "weft/app/config/site.hpp"
#include "weft/app/sm/command.hpp"
#include "weft/sm/plan/plan.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::app {

/// What a dry run has read and planned. The inventory holds the P_Key tables.
struct Rehearsal {
  sm::Settings settings;
  discover::Snapshot snapshot;
  sm::TableState tables;
  sm::Plan plan;
  std::size_t paused_entries = 0;
  /// Each port that says it has a manager, and what that answered.
  std::map<PortRef, std::optional<wire::SmInfo>> managers;
  std::vector<std::string> faults;
  fabric::LaneMap lanes;  // read only if the tables have a loop on one lane
};

/// `losses` are those that the options show.
std::vector<ChangeSection> describe_rehearsal(const Rehearsal& rehearsal,
                                              const policy::Losses& losses);

/// Reports what a manager started with these options would change. It sends only Gets, does not
/// claim the port, and works on a copy of the state, if there is a state folder.
Outcome run_dry_run(const SmOptions& options, const Site& site);

}  // namespace weft::app
