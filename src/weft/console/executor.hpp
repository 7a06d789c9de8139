#pragma once

#include "weft/base/lifetime.hpp"
#include "weft/console/commands.hpp"
#include "weft/console/office.hpp"
#include "weft/sm/manager.hpp"

namespace weft::console {

/// Sees commands through: the disk, a sweep, the view that follows it, and the standbys.
class Executor {
 public:
  using Done = std::function<void(const CommandOutcome&)>;

  struct Links {
    sm::Manager& manager;
    Office& office;
    mad::Scheduler& scheduler;
    state::WriteBehind& storage;
    std::function<double()> wall_clock;
    /// Calls its task once the board shows all that has been reported so far.
    std::function<void(mad::Task)> when_current;
  };

  explicit Executor(Links links) : links_(std::move(links)) {}

  void execute(const Command& command, Done done);

  void note_sweep_begun() { ++sweeps_begun_; }
  /// The sweep that began last has come to a conclusion.
  void note_sweep_ended(bool is_programmed) { release(sweeps_begun_, is_programmed); }
  /// No sweep is coming.
  void give_up();

 private:
  struct Waiter {
    std::uint64_t sweep = 0;  // the first that knows of the command
    mad::Task next;
  };

  void hand_to_manager(const Command& command, const OnOutcome& done);
  void release(std::uint64_t last_sweep, bool is_programmed);
  void conclude(bool saves_the_rest, const Done& done);
  void step_down(const Done& done);
  void await_successor(TimePoint deadline, const Done& done);

  Links links_;
  std::uint64_t sweeps_begun_ = 0;
  std::vector<Waiter> waiters_;
  Lifetime lifetime_;
};

}  // namespace weft::console
