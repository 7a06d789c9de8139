#include "weft/sm/sweep/agenda.hpp"

#include <algorithm>
#include <cassert>

namespace weft::sm {

Duration retry_delay(unsigned retries) {
  constexpr unsigned kMostDoublings = 10;
  return std::chrono::milliseconds(10) * (1U << std::min(retries, kMostDoublings));
}

void Agenda::request(Duration delay) {
  is_wanted_ = true;
  if (is_held() || (delay != Duration::zero() && timer_.running())) return;
  timer_.start(delay, [this] {
    is_wanted_ = false;
    begin_sweep_();
  });
}

void Agenda::suspect(const Place& place) {
  orders.scope.places.insert(place);
  request();
}

void Agenda::survey_everything() {
  orders.scope.everything = has_news = true;
  request();
}

void Agenda::release() {
  assert(is_held());
  if (--holds_ == 0 && is_wanted_) request();
}

void Agenda::end_sweep(bool must_retry) {
  failed_sweeps_ = must_retry ? failed_sweeps_ + 1 : 0;
  is_wanted_ = is_wanted_ || !orders.unknown_senders.empty();
  release();
  if (must_retry) request(retry_delay(failed_sweeps_ - 1));
}

}  // namespace weft::sm
