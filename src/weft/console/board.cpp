#include "weft/console/board.hpp"

#include <algorithm>

namespace weft::console {

std::shared_ptr<const View> Board::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

std::shared_ptr<const View> Board::await_view() const {
  std::unique_lock lock(mutex_);
  posted_.wait_for(lock, std::chrono::seconds(1), [this] { return !expecting_; });
  return view_;
}

void Board::expect_first_view() {
  const std::scoped_lock lock(mutex_);
  expecting_ = true;
}

EventPage Board::events(std::uint64_t after, std::size_t limit) const {
  const std::scoped_lock lock(mutex_);
  const std::size_t newer = last_event_ - std::min(after, last_event_);
  const auto count = static_cast<std::ptrdiff_t>(std::min({newer, limit, events_.size()}));
  return {last_event_, {events_.end() - count, events_.end()}};
}

void Board::post(std::shared_ptr<const View> view, std::vector<Event> events) {
  // The old view leaves in the parameter, so that it is not freed under the lock.
  const std::scoped_lock lock(mutex_);
  view_.swap(view);
  for (Event& event : events) {
    event.number = ++last_event_;
    events_.push_back(std::move(event));
    if (events_.size() > kMostEvents) events_.pop_front();
  }
  expecting_ = false;
  posted_.notify_all();
}

}  // namespace weft::console
