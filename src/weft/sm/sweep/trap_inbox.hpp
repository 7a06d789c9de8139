#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <set>

#include "weft/mad/scheduler.hpp"

namespace weft::sm {

/// Turns traps, which anyone can forge and which come in storms, into a bounded number of hints
/// about where to look. A trap is never believed: it only prompts a survey of its sender.
class TrapInbox {
 public:
  /// Each sender gets this many hints at once, and after that one every kCalmInterval.
  static constexpr unsigned kBurst = 8;
  static constexpr Duration kCalmInterval = std::chrono::seconds(1);

  TrapInbox(mad::Scheduler& scheduler, std::function<void(Lid)> on_hint);

  /// Nothing is lost: a hint that is held back is given later.
  void hint(Lid sender);

  /// For a sender that no TrapRepress may reach, which then repeats its trap for ever. Only the
  /// 1st, 2nd, 4th, 8th and so on of the same trap count.
  bool is_worth_hearing(Lid sender, std::uint64_t transaction_id);

 private:
  void release();

  mad::Scheduler& scheduler_;
  std::function<void(Lid)> on_hint_;
  tsl::robin_map<Lid, TimePoint> paid_until_;  // a token bucket, kept as the time when it is full
  std::set<Lid> held_back_;
  std::map<Lid, std::pair<std::uint64_t, std::uint64_t>> repeats_;  // the last ID, and how often
  mad::Timer timer_;
};

}  // namespace weft::sm
