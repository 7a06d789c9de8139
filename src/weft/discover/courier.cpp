#include "weft/discover/courier.hpp"

namespace weft::discover {

void Courier::for_each(std::size_t count, std::function<void(std::size_t)> job) {
  if (count != 0) jobs_.push_back({.count = count, .run = std::move(job)});
}

void Courier::post(mad::Task job) {
  for_each(1, [job = std::move(job)](std::size_t) { job(); });
}

mad::Task Courier::hold() {
  ++outstanding_;
  return [this, alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    --outstanding_;
    pump();
  };
}

void Courier::then(mad::Task done) {
  done_ = std::move(done);
  pump();
}

void Courier::pump() {
  while (!jobs_.empty() && outstanding_ < most_outstanding_) {
    Jobs& jobs = jobs_.front();
    jobs.run(jobs.next++);
    if (jobs.next == jobs.count) jobs_.pop_front();
  }
  if (outstanding_ == 0 && done_) std::exchange(done_, nullptr)();
}

}  // namespace weft::discover
