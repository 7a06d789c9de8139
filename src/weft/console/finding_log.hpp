#pragma once

#include <map>

#include "weft/console/board.hpp"
#include "weft/fabric/relapses.hpp"

namespace weft::console {

/// Follows findings from one view to the next: gives each its number and its age, makes events of
/// those that open, worsen or clear, and mutes those that the operator has acknowledged.
class FindingLog {
 public:
  struct Moment {
    const View& view;  // the next, but for its findings
    const diag::Chart& earlier_chart;
    TimePoint now;
    double wall_time = 0;
  };
  struct News {
    std::vector<Event>& events;
    std::vector<Event>& for_the_log;
  };

  /// The findings of an earlier run or master. They lend their age to the same ones, which have had
  /// their events. Only their numbers, gravity and age count.
  void inherit(const View::Findings& findings);

  /// Returns them as they are to be shown, worst first.
  View::Findings follow(View::Findings findings, const Moment& moment, const News& news);

  /// Those of the last view with a subnet, as if none were acknowledged.
  const std::shared_ptr<const View::Findings>& lasting() const { return lasting_; }

 private:
  View::Findings open_;
  std::shared_ptr<const View::Findings> lasting_ = std::make_shared<const View::Findings>();
  std::map<std::uint32_t, diag::Finding> inherited_;
  fabric::Relapses<std::uint32_t> relapses_;
  bool had_subnet_ = false;
};

/// As `weft status` shows it, and `weft acknowledge` takes it.
std::string name_of_finding(std::uint32_t id);

}  // namespace weft::console
