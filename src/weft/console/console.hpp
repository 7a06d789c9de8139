#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/console/executor.hpp"
#include "weft/console/publisher.hpp"
#include "weft/sm/manager.hpp"

namespace weft::console {

struct ConsoleOptions {
  std::string own_name;       // until the fabric gives one
  Duration counter_interval;  // zero for no polling
  std::function<double()> wall_clock;
};

/// Tells a Publisher what a manager does, and carries out commands. Destroy it just before the
/// manager.
class Console final : public sm::Observer {
 public:
  Console(sm::Manager& manager, Office& office, const sm::Surroundings& surroundings,
          const ConsoleOptions& options);

  Publisher& publisher() { return publisher_; }
  const Board& board() const { return publisher_.board(); }
  void when_current(mad::Task task) { publisher_.when_current(std::move(task)); }

  /// Calls `done` once a sweep has tried the command, and the board shows what has come of it.
  void execute(const Command& command, Executor::Done done);

  /// Tells of a decision that gave way to another master's.
  void note_loss(const orders::Loss& loss);

  void on_phase(sm::Phase phase) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;
  void on_recall() override { publisher_.recall(); }
  void on_boots(const std::set<Place>& places) override;
  void on_withdraw() override;
  void on_sweep(const sm::SweepReport& report) override;
  void on_trap(Lid sender, const wire::Notice& notice) override;

 private:
  std::vector<ManagerEntry> list_managers() const;
  void adopt_publication();
  void time_sweep(const sm::SweepReport& report);
  /// Returns whether its standing has changed.
  bool look_at_manager();
  void keep_looking();

  sm::Manager& manager_;
  Office& office_;
  mad::Scheduler& scheduler_;
  std::string own_name_;
  Guid own_guid_;
  Publisher publisher_;
  Ingredients& ingredients_ = publisher_.ingredients();
  Executor executor_;

  StandbyWatch standby_watch_;
  // What the sweep in progress has published. Its ports may not be Active yet.
  std::shared_ptr<const fabric::Subnet> pending_subnet_;
  std::shared_ptr<const sm::Plan> pending_plan_;
  std::set<Place> pending_drained_;
  std::set<Place> pending_boots_;
  std::set<Place> drained_when_planning_;
  unsigned unfinished_sweeps_ = 0;  // in a row

  // Of the first of those, and of all since.
  std::optional<TimePoint> sweep_began_;
  bool has_written_ = false;
  bool was_full_ = false;

  mad::Timer look_timer_;
};

}  // namespace weft::console
