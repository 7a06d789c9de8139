#pragma once

#include <deque>
#include <memory>

#include "weft/sm/apply/programming.hpp"
#include "weft/sm/context.hpp"
#include "weft/sm/plan/transition.hpp"

namespace weft::sm {

/// Writes the master's plan to the fabric, stage by stage, and publishes it on the way.
class Applier {
 public:
  /// The directed routes of the inventory were last known to be right at `paths_seen`.
  Applier(Context& context, discover::Courier& courier, Inventory& inventory, Transition transition,
          TimePoint paths_seen);

  /// `done` is called after the last stage, or after the one that halts the job.
  void run(mad::Task done);

  const Programming& job() const { return job_; }
  const Transition& transition() const { return transition_; }

 private:
  std::deque<Stage> list_stages();
  void prepare(Reconciler& reconciler);
  void run_next_stage();
  void publish();

  Context& context_;
  Master& master_;
  Transition transition_;
  Programming job_;
  std::deque<Stage> stages_;
  TimePoint paths_seen_;
  std::uint64_t sets_when_published_ = 0;
  mad::Task done_;
  mad::Timer next_stage_;  // MADs are answered between any two
};

}  // namespace weft::sm
