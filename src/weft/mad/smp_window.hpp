#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/base/time.hpp"

namespace weft::mad {

/// How many SMPs may be in flight overall.
///
/// A switch's firmware passes directed SMPs on, and drops those that its queue cannot hold. So the
/// window starts small and doubles with each round trip until SMPs are lost. From then on it
/// shrinks on loss, and grows slowly. Only requests that are answered in the end are evidence,
/// since a dead device says nothing about congestion.
///
/// What is lost even with a window of one is the work of a bad cable, which a small window does not
/// cure. That rate of loss is then put up with for a while. If the window falls back to one all the
/// same, the cause is other managers in the same queues, and it stays small for their sake.
class SmpWindow {
 public:
  /// Each decrease begins a new one. What was sent in an earlier one says nothing of this window.
  using Generation = unsigned;

  /// `timeout` is the longest that a loss takes to show.
  SmpWindow(std::size_t limit, Duration timeout);

  std::size_t size() const { return size_; }
  Generation generation() const { return generation_; }
  /// Whether SMPs have been lost lately, so that one which is late is probably lost too.
  bool expects_losses(TimePoint now) const { return now < expects_losses_until_; }

  /// The most tries that an answer has taken lately.
  unsigned most_tries(TimePoint now) const { return now < most_tries_until_ ? most_tries_ : 1; }

  void note_tries(unsigned tries, TimePoint now);
  /// `is_in_the_way` if the window is what keeps other requests waiting.
  void note_answer(bool is_in_the_way, bool had_company, TimePoint now);
  /// Of a request that was answered when it was sent again. One that `had_company` in a queue for
  /// another reason than the window, as behind a request to the same device, is no evidence.
  void note_loss(Generation sent_in, std::uint64_t device, bool had_company, TimePoint now);

 private:
  void resize(std::size_t size, TimePoint next_growth);
  void leave_floor(TimePoint now);

  std::size_t limit_;
  Duration timeout_;
  std::size_t size_;
  Generation generation_ = 0;
  bool is_doubling_ = true;
  TimePoint expects_losses_until_;
  unsigned most_tries_ = 1;
  TimePoint most_tries_until_;

  // Since the size last changed.
  TimePoint next_growth_;
  std::size_t answers_ = 0;  // with a window of one, only to requests that had no company
  std::size_t losses_ = 0;
  std::uint64_t last_loser_ = 0;

  // Each answer earns `tolerance_` of a loss that does not count.
  double tolerance_ = 0;
  double excused_losses_ = 0;
  TimePoint tolerant_until_;
  TimePoint crowded_until_;
};

}  // namespace weft::mad
