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

EventPage Board::events(std::uint64_t after, std::size_t limit, const Filter& accepts) const {
  const std::scoped_lock lock(mutex_);
  EventPage page{last_event_};
  for (auto event = events_.rbegin();
       event != events_.rend() && event->number > after && page.events.size() < limit; ++event) {
    if (!accepts || accepts(*event)) page.events.push_back(*event);
  }
  std::ranges::reverse(page.events);
  return page;
}

void Board::post(std::shared_ptr<const View> view, std::vector<Event> events) {
  // The old view leaves in the parameter, so that it is not freed under the lock.
  const std::scoped_lock lock(mutex_);
  view_.swap(view);
  for (Event& event : events) append(std::move(event));
  expecting_ = false;
  posted_.notify_all();
}

void Board::add(Event event) {
  const std::scoped_lock lock(mutex_);
  append(std::move(event));
}

void Board::replace_events(std::vector<Event> events) {
  const std::scoped_lock lock(mutex_);
  events_.clear();
  last_event_ = events.empty() ? 0 : events.back().number;
  const auto count = static_cast<std::ptrdiff_t>(std::min(events.size(), kMostEvents));
  std::move(events.end() - count, events.end(), std::back_inserter(events_));
}

void Board::append(Event event) {
  event.number = ++last_event_;
  event.text.resize(std::min(event.text.size(), kLongestEvent));
  events_.push_back(std::move(event));
  if (events_.size() > kMostEvents) events_.pop_front();
}

}  // namespace weft::console
