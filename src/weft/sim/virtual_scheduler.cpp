#include "weft/sim/virtual_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace weft::sim {
namespace {

// A TimerId is a slot's generation above the slot's index.
std::uint32_t slot_of(mad::TimerId timer) { return static_cast<std::uint32_t>(timer.value); }

}  // namespace

mad::TimerId VirtualScheduler::call_at(TimePoint when, mad::Task task) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  slots_[index].task = std::move(task);

  const mad::TimerId timer((std::uint64_t{slots_[index].generation} << 32U) | index);
  heap_.push_back({std::max(when, now_), next_order_++, timer});
  std::push_heap(heap_.begin(), heap_.end(), runs_later);
  return timer;
}

void VirtualScheduler::cancel(mad::TimerId timer) {
  if (!is_pending(timer)) return;
  release(timer);
  if (heap_.size() > (2 * pending()) + 256) {
    std::erase_if(heap_, [this](const Entry& entry) { return !is_pending(entry.timer); });
    std::make_heap(heap_.begin(), heap_.end(), runs_later);
  }
}

void VirtualScheduler::run_in_background(mad::Task work, mad::Task done) {
  work();
  call_after(background_delay_, std::move(done));
}

void VirtualScheduler::run() {
  stopped_ = false;
  while (!stopped_ && run_next(TimePoint::max())) {
  }
}

void VirtualScheduler::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

bool VirtualScheduler::run_until(const std::function<bool()>& done, Duration limit) {
  const TimePoint deadline = now_ + std::min(limit, TimePoint::max() - now_);
  stopped_ = false;
  while (!done()) {
    if (stopped_) return false;
    if (!run_next(deadline)) {
      now_ = deadline;
      return done();
    }
  }
  return true;
}

bool VirtualScheduler::runs_later(const Entry& a, const Entry& b) {
  return a.when != b.when ? a.when > b.when : a.order > b.order;
}

bool VirtualScheduler::is_pending(mad::TimerId timer) const {
  return slot_of(timer) < slots_.size() && slots_[slot_of(timer)].generation == timer.value >> 32U;
}

mad::Task VirtualScheduler::release(mad::TimerId timer) {
  Slot& slot = slots_[slot_of(timer)];
  if (++slot.generation == 0) slot.generation = 1;
  free_slots_.push_back(slot_of(timer));
  return std::exchange(slot.task, nullptr);
}

bool VirtualScheduler::run_next(TimePoint deadline) {
  while (!heap_.empty() && heap_.front().when <= deadline) {
    std::pop_heap(heap_.begin(), heap_.end(), runs_later);
    const Entry entry = heap_.back();
    heap_.pop_back();
    if (!is_pending(entry.timer)) continue;
    now_ = entry.when;
    release(entry.timer)();
    return true;
  }
  return false;
}

}  // namespace weft::sim
