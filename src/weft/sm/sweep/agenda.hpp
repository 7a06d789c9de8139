#pragma once

#include <set>

#include "weft/base/lifetime.hpp"
#include "weft/discover/survey.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// It doubles with each retry, from 10 ms to about 10 s.
Duration retry_delay(unsigned retries);

/// What the next sweep is for, and when it begins. One runs at a time; whatever is noted meanwhile
/// waits for the next.
class Agenda {
 public:
  struct Orders {
    discover::Scope scope;
    std::set<Guid> wrong_tables;    // switches whose LFT is not what they acknowledged
    std::set<Lid> unknown_senders;  // of traps that came before their LIDs were published
  };

  Agenda(mad::Scheduler& scheduler, mad::Task begin_sweep)
      : begin_sweep_(std::move(begin_sweep)), timer_(scheduler) {}

  /// These can be added to without asking for a sweep.
  Orders orders{.scope = {.everything = true}};
  PlanRequests requests;
  /// Whether the operator should hear of the next sweep that finishes.
  bool has_news = true;

  /// A delay does not put off a sweep that is due sooner.
  void request(Duration delay = {});
  void suspect(const Place& place);
  void survey_everything();
  /// Drops what was requested, though not the orders.
  void cancel() {
    timer_.stop();
    is_wanted_ = false;
  }

  /// No sweep begins from hold() to release(). They nest: a sweep holds, and so does its background
  /// work, which may outlive it.
  void hold() { ++holds_; }
  void release();
  /// Calls release(), unless the agenda is gone by then.
  mad::Task releaser() {
    return lifetime_.guard([this] { release(); });
  }
  /// Releases the hold of a sweep. Sweeps that fail in a row wait twice as long each time.
  void end_sweep(bool must_retry);

  bool is_held() const { return holds_ != 0; }
  bool is_scheduled() const { return timer_.running(); }

 private:
  mad::Task begin_sweep_;
  mad::Timer timer_;
  unsigned holds_ = 0;
  unsigned failed_sweeps_ = 0;
  bool is_wanted_ = false;
  Lifetime lifetime_;
};

}  // namespace weft::sm
