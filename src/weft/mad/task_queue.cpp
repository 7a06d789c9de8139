#include "weft/mad/task_queue.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace weft::mad {
namespace {

// A TimerId is a slot's generation above the slot's index.
std::uint32_t slot_of(TimerId timer) { return static_cast<std::uint32_t>(timer.value); }

}  // namespace

TimerId TaskQueue::add(TimePoint when, Task task) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  slots_[index].task = std::move(task);

  const TimerId timer((std::uint64_t{slots_[index].generation} << 32U) | index);
  heap_.push_back({when, next_order_++, timer});
  std::push_heap(heap_.begin(), heap_.end(), std::greater());
  return timer;
}

void TaskQueue::cancel(TimerId timer) {
  if (!is_pending(timer)) return;
  release(timer);
  if (heap_.size() > (2 * size()) + 256) {
    std::erase_if(heap_, [this](const Entry& entry) { return !is_pending(entry.timer); });
    std::make_heap(heap_.begin(), heap_.end(), std::greater());
  }
}

bool TaskQueue::is_pending(TimerId timer) const {
  return slot_of(timer) < slots_.size() && slots_[slot_of(timer)].generation == timer.value >> 32U;
}

Task TaskQueue::release(TimerId timer) {
  Slot& slot = slots_[slot_of(timer)];
  if (++slot.generation == 0) slot.generation = 1;
  free_slots_.push_back(slot_of(timer));
  return std::exchange(slot.task, nullptr);
}

TimerId TaskQueue::pop() {
  std::pop_heap(heap_.begin(), heap_.end(), std::greater());
  const TimerId timer = heap_.back().timer;
  heap_.pop_back();
  return timer;
}

std::optional<TimePoint> TaskQueue::next_due() {
  while (!heap_.empty() && !is_pending(heap_.front().timer)) pop();
  return heap_.empty() ? std::nullopt : std::optional(heap_.front().when);
}

Task TaskQueue::take_next() { return release(pop()); }

}  // namespace weft::mad
