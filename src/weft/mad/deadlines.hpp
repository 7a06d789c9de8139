#pragma once

#include <functional>
#include <map>
#include <utility>

#include "weft/mad/scheduler.hpp"

namespace weft::mad {

/// Timeouts in constant time. Those of one length expire in the order in which they were set, so
/// each length is a list with one timer.
class Deadlines {
  struct Lane;

 public:
  /// A base of whatever can time out. It must be cleared before it is destroyed.
  class Entry {
    friend class Deadlines;

    Entry* earlier_ = nullptr;
    Entry* later_ = nullptr;
    Lane* lane_ = nullptr;
    TimePoint when_;
  };

  /// `on_due` is to call take_due() with its argument until that returns null.
  Deadlines(Scheduler& scheduler, std::function<void(Duration length)> on_due)
      : scheduler_(scheduler), on_due_(std::move(on_due)) {}

  /// Replaces the entry's deadline, if it has one.
  void set(Entry& entry, Duration length);
  void clear(Entry& entry);
  Entry* take_due(Duration length, TimePoint now);

 private:
  struct Lane {
    Lane(Scheduler& scheduler, Duration lane_length) : timer(scheduler), length(lane_length) {}

    Timer timer;
    Duration length;
    Entry* first = nullptr;
    Entry* last = nullptr;
  };

  void arm(Lane& lane, Duration delay);

  Scheduler& scheduler_;
  std::function<void(Duration)> on_due_;
  std::map<Duration, Lane> lanes_;  // none is empty
};

}  // namespace weft::mad
