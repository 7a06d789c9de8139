#pragma once

#include "weft/console/view.hpp"

namespace weft::console {

/// One partition with its members, as the files and the run-time orders give them together.
struct Roster {
  struct Member {
    Guid port;
    policy::Membership level{};  // `none` if a run-time removal overrules the file
    bool at_index_0 = false;
    bool is_from_run_time = false;
  };

  policy::Partition partition;
  bool is_in_file = false;
  const policy::StandingGroup* ipoib = nullptr;  // in the view's policy
  /// Of the adapters that nothing names.
  policy::Membership others = policy::Membership::none;
  std::vector<Member> members;  // by GUID
};

/// In order of P_Key. With `only`, just that one, if it exists.
std::vector<Roster> list_rosters(const View& view, PKey only = {});

}  // namespace weft::console
