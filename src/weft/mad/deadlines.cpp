#include "weft/mad/deadlines.hpp"

namespace weft::mad {

void Deadlines::set(Entry& entry, Duration length) {
  clear(entry);
  Lane& lane = lanes_.try_emplace(length, scheduler_, length).first->second;
  entry.when_ = scheduler_.now() + length;
  entry.lane_ = &lane;
  entry.earlier_ = lane.last;
  entry.later_ = nullptr;
  if (lane.last == nullptr) arm(lane, length);
  (lane.last != nullptr ? lane.last->later_ : lane.first) = &entry;
  lane.last = &entry;
}

void Deadlines::clear(Entry& entry) {
  Lane* lane = std::exchange(entry.lane_, nullptr);
  if (lane == nullptr) return;
  (entry.earlier_ != nullptr ? entry.earlier_->later_ : lane->first) = entry.later_;
  (entry.later_ != nullptr ? entry.later_->earlier_ : lane->last) = entry.earlier_;
  if (lane->first == nullptr) lanes_.erase(Duration(lane->length));
}

Deadlines::Entry* Deadlines::take_due(Duration length, TimePoint now) {
  const auto found = lanes_.find(length);
  if (found == lanes_.end()) return nullptr;
  Lane& lane = found->second;
  Entry* entry = lane.first;
  if (entry->when_ > now) {
    arm(lane, entry->when_ - scheduler_.now());
    return nullptr;
  }
  clear(*entry);
  return entry;
}

void Deadlines::arm(Lane& lane, Duration delay) {
  lane.timer.start(delay, [this, length = lane.length] { on_due_(length); });
}

}  // namespace weft::mad
