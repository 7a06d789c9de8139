#include "weft/sm/sweep/trap_inbox.hpp"

#include <algorithm>
#include <bit>

namespace weft::sm {

TrapInbox::TrapInbox(mad::Scheduler& scheduler, std::function<void(Lid)> on_hint)
    : scheduler_(scheduler), on_hint_(std::move(on_hint)), timer_(scheduler) {}

void TrapInbox::hint(Lid sender) {
  const TimePoint now = scheduler_.now();
  TimePoint& paid_until = paid_until_[sender];
  if (paid_until - now < kBurst * kCalmInterval) {
    paid_until = std::max(paid_until, now) + kCalmInterval;
    held_back_.erase(sender);
    return on_hint_(sender);
  }
  held_back_.insert(sender);
  if (!timer_.running()) timer_.start(kCalmInterval, [this] { release(); });
}

bool TrapInbox::is_worth_hearing(Lid sender, std::uint64_t transaction_id) {
  auto& [last_id, times] = repeats_[sender];
  times = std::exchange(last_id, transaction_id) == transaction_id ? times + 1 : 1;
  return std::has_single_bit(times);
}

void TrapInbox::release() {
  for (const Lid sender : std::exchange(held_back_, {})) hint(sender);
}

}  // namespace weft::sm
