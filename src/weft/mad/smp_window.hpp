#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "weft/mad/scheduler.hpp"

namespace weft::mad {

/// How many SMPs may be in flight overall.
///
/// A loss shows long after the answers to the requests sent with it, so requests are judged in
/// cohorts, each once all of it has ended. Only answered requests are evidence, since a dead device
/// says nothing about congestion. Nor does light loss, which a smaller window would not cure.
class SmpWindow {
 public:
  struct Cohort {
    unsigned generation = 0;
    std::size_t sent = 0;
    std::size_t ended = 0;
    std::size_t answered = 0;
    std::size_t repeated = 0;  // of those answered
  };

  /// `period` is how long a loss takes to show, so the window grows no more often.
  SmpWindow(std::size_t limit, Duration period) : limit_(limit), size_(limit), period_(period) {}

  std::size_t size() const { return size_; }

  /// For each request as it is first sent.
  std::shared_ptr<Cohort> enrol() {
    if (!current_ || current_->sent == kCohortSize || current_->generation != generation_) {
      current_ = std::make_shared<Cohort>(Cohort{.generation = generation_});
    }
    ++current_->sent;
    return current_;
  }

  void record(Cohort& cohort, bool answered, unsigned retries, const Scheduler& clock) {
    cohort.answered += answered ? 1 : 0;
    cohort.repeated += answered && retries > 0 ? 1 : 0;
    if (++cohort.ended < kCohortSize || cohort.generation != generation_) return;
    if (cohort.answered < kCohortSize / 4) return;
    const TimePoint now = clock.now();
    if (cohort.repeated * kCongestedOneIn > cohort.answered) {
      size_ = std::min(limit_, std::max(kFloor, size_ / 2));
      ++generation_;  // what was sent under the old window says nothing about the new
      next_growth_ = now + 2 * period_;
    } else if (now >= next_growth_) {
      size_ = std::min(limit_, size_ + size_ / 4 + 1);
      next_growth_ = now + 2 * period_;
    }
  }

 private:
  static constexpr std::size_t kFloor = 8;
  static constexpr std::size_t kCohortSize = 512;
  static constexpr std::size_t kCongestedOneIn = 6;

  std::size_t limit_;
  std::size_t size_;
  Duration period_;
  TimePoint next_growth_;
  unsigned generation_ = 0;
  std::shared_ptr<Cohort> current_;
};

}  // namespace weft::mad
