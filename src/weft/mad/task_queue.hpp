#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "weft/mad/scheduler.hpp"

namespace weft::mad {

/// Tasks by the time that they are due, and of equals in the order given.
class TaskQueue {
 public:
  TimerId add(TimePoint when, Task task);
  /// Does nothing if the task was taken or cancelled.
  void cancel(TimerId timer);

  std::optional<TimePoint> next_due();
  /// Only right after next_due() has named one.
  Task take_next();

  std::size_t size() const { return slots_.size() - free_slots_.size(); }

 private:
  struct Slot {
    Task task;
    std::uint32_t generation = 1;
  };

  struct Entry {
    TimePoint when;
    std::uint64_t order = 0;
    TimerId timer;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  bool is_pending(TimerId timer) const;
  Task release(TimerId timer);
  TimerId pop();

  std::uint64_t next_order_ = 0;
  std::vector<Entry> heap_;  // cancelled entries stay until they surface or outnumber the rest
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
};

}  // namespace weft::mad
