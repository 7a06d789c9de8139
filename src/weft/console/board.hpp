#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "weft/console/view.hpp"

namespace weft::console {

struct Event {
  diag::Gravity gravity = diag::Gravity::note;
  diag::NamedPlace where;
  std::string text;
  double time = 0;           // seconds since 1970
  std::uint64_t number = 0;  // given by the board
};

struct EventPage {
  std::uint64_t last = 0;
  std::vector<Event> events;
};

/// The latest view and the latest events. This is all that the threads share; any may call it.
class Board {
 public:
  static constexpr std::size_t kMostEvents = 10'000;
  static constexpr std::size_t kLongestEvent = 1000;  // in bytes
  using Filter = std::function<bool(const Event&)>;

  explicit Board(View first) : view_(std::make_shared<const View>(std::move(first))) {}

  std::shared_ptr<const View> view() const;

  /// Like view(), but if a new master's first view is on its way, waits a moment for that.
  std::shared_ptr<const View> await_view() const;
  void expect_first_view();

  /// The latest `limit` of those after event number `after`, oldest first.
  EventPage events(std::uint64_t after, std::size_t limit, const Filter& accepts = {}) const;

  void post(std::shared_ptr<const View> view, std::vector<Event> events);
  void add(Event event);
  /// These have their numbers, in order.
  void replace_events(std::vector<Event> events);

 private:
  void append(Event event);

  mutable std::mutex mutex_;
  mutable std::condition_variable posted_;
  std::shared_ptr<const View> view_;
  bool expecting_ = false;
  std::deque<Event> events_;
  std::uint64_t last_event_ = 0;
};

}  // namespace weft::console
