#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/base/time.hpp"

namespace weft::mad {

/// How many SMPs may be in flight overall. Only answered requests are evidence, since a dead device
/// says nothing about congestion. Nor does light loss, which a smaller window would not cure.
class SmpWindow {
 public:
  /// `period` is how long a loss takes to show, so the window changes no more often.
  SmpWindow(std::size_t limit, Duration period) : limit_(limit), size_(limit), period_(period) {}

  std::size_t size() const { return size_; }

  void record_answer(unsigned retries, TimePoint now) {
    attempts_ += retries + 1;
    losses_ += retries;
    if (attempts_ < kLeastSample || now < next_change_) return;
    const bool congested = losses_ * 4 > attempts_;
    size_ = std::min(limit_, congested ? std::max(kFloor, size_ / 2) : size_ + size_ / 4 + 1);
    attempts_ = losses_ = 0;
    next_change_ = now + period_;
  }

 private:
  static constexpr std::size_t kFloor = 4;
  static constexpr std::size_t kLeastSample = 128;

  std::size_t limit_;
  std::size_t size_;
  Duration period_;
  TimePoint next_change_;
  std::size_t attempts_ = 0;
  std::size_t losses_ = 0;
};

}  // namespace weft::mad
