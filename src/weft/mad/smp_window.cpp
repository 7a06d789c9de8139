#include "weft/mad/smp_window.hpp"

#include <algorithm>
#include <utility>

namespace weft::mad {
namespace {

constexpr std::size_t kFirstWindow = 4;
constexpr std::size_t kLossesToShrink = 2;
// A larger window is tried after so many round trips and so many timeouts without a decrease.
constexpr std::size_t kRoundTripsToGrow = 4;
constexpr int kTimeoutsToGrow = 2;
constexpr int kTimeoutsAfterDecrease = 10;
constexpr int kTimeoutsToForgetLosses = 100;

constexpr std::size_t kLossesToJudgeFloor = 8;
// Room for chance, in the rate that was measured and in the runs of losses that follow.
constexpr double kToleranceFactor = 3;
// Other managers' SMPs can crowd a queue and look like a bad cable. If each then put up with more
// loss than this, together they would cause enough for live nodes to seem silent.
constexpr double kMostTolerance = 0.3;
constexpr double kFirstExcusedLosses = 16;
// All requests that are awaited may turn out to be lost, and are then answered in a row.
constexpr double kMostExcusedLosses = 256;

}  // namespace

SmpWindow::SmpWindow(std::size_t limit, Duration timeout)
    : limit_(limit), timeout_(timeout), size_(std::min(limit, kFirstWindow)) {}

void SmpWindow::note_tries(unsigned tries, TimePoint now) {
  if (tries < most_tries(now)) return;
  most_tries_ = tries;
  most_tries_until_ = now + kTimeoutsToForgetLosses * timeout_;
}

void SmpWindow::note_answer(bool is_in_the_way, bool had_company, TimePoint now) {
  if (size_ != 1 || !had_company) ++answers_;
  excused_losses_ =
      now < tolerant_until_ ? std::min(excused_losses_ + tolerance_, kMostExcusedLosses) : 0;
  if (!is_in_the_way || size_ == limit_) return;
  if (is_doubling_) {
    ++size_;
  } else if (answers_ >= kRoundTripsToGrow * size_ && now >= next_growth_) {
    size_ == 1 && losses_ != 0 && now >= crowded_until_
        ? leave_floor(now)
        : resize(size_ + 1 + size_ / 8, now + kTimeoutsToGrow * timeout_);
  }
}

void SmpWindow::note_loss(Generation sent_in, std::uint64_t device, bool had_company,
                          TimePoint now) {
  expects_losses_until_ = now + kTimeoutsToForgetLosses * timeout_;
  if (had_company || sent_in != generation_) return;
  if (excused_losses_ >= 1) {
    --excused_losses_;
  } else if (size_ == 1) {
    if (++losses_ >= kLossesToJudgeFloor && now >= crowded_until_) leave_floor(now);
  } else if (std::exchange(last_loser_, device) != device && ++losses_ >= kLossesToShrink) {
    ++generation_;
    resize(std::exchange(is_doubling_, false) ? size_ / 2 : size_ - (size_ + 2) / 4,
           now + kTimeoutsAfterDecrease * timeout_);
    if (size_ == 1 && now < tolerant_until_) {
      tolerant_until_ = now;
      crowded_until_ = now + kTimeoutsToForgetLosses * timeout_;
    }
  }
}

void SmpWindow::resize(std::size_t size, TimePoint next_growth) {
  size_ = std::min(size, limit_);
  next_growth_ = next_growth;
  answers_ = losses_ = 0;
}

void SmpWindow::leave_floor(TimePoint now) {
  const double rate = static_cast<double>(losses_) / static_cast<double>(answers_ + losses_);
  tolerance_ = std::min(kToleranceFactor * rate, kMostTolerance);
  excused_losses_ = kFirstExcusedLosses;
  tolerant_until_ = now + kTimeoutsToForgetLosses * timeout_;
  is_doubling_ = true;
  resize(kFirstWindow, now);
}

}  // namespace weft::mad
