#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/console/composition.hpp"
#include "weft/console/executor.hpp"
#include "weft/diag/counter_poller.hpp"
#include "weft/sm/manager.hpp"

namespace weft::console {

struct ConsoleOptions {
  std::string own_name;       // until the fabric gives one
  Duration counter_interval;  // zero for no polling
  std::function<double()> wall_clock;
};

/// Keeps a Board in step with a manager, and carries out commands. On the manager's loop it only
/// passes pointers along; views are made in the background. Destroy it just before the manager.
class Console final : public sm::Observer {
 public:
  Console(sm::Manager& manager, Office& office, const sm::Surroundings& surroundings,
          ConsoleOptions options);

  const Board& board() const { return *board_; }

  void set_names(diag::NodeNames names);

  /// What has come of a reload, whoever asked for it.
  void note_reload(const Result<void>& outcome, std::vector<std::string> awaiting_restart);

  /// What a look at the ports of this machine has found.
  void note_unmanaged_ports(std::vector<UnmanagedPort> ports);

  /// Makes an event of something that was logged.
  void remark(Severity severity, std::string_view line);

  /// Calls `task` once the board shows all that has been reported so far.
  void when_current(mad::Task task);

  /// Calls `done` once a sweep has tried the command, and the board shows what has come of it.
  void execute(const Command& command, Executor::Done done);

  /// Tells of a decision that gave way to another master's.
  void note_loss(const orders::Loss& loss);
  /// Takes in a standby's History::worth_telling().
  void take_history(const state::Shelves& told);

  void on_phase(sm::Phase phase) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;
  void on_recall() override;
  void on_boots(const std::set<Place>& places) override;
  void on_withdraw() override;
  void on_sweep(const sm::SweepReport& report) override;
  void on_trap(Lid sender, const wire::Notice& notice) override;

 private:
  /// It is stored with the next flush, unlike a remark, which waits for the next view.
  void record(Event event);
  void take_errors(std::shared_ptr<const diag::Counters> counters);
  std::vector<ManagerEntry> list_managers() const;
  void adopt_publication();
  void look_at_manager();
  void keep_looking();
  void request_view();
  void compose_view();
  void on_composed(const std::vector<Event>& for_the_log);

  sm::Manager& manager_;
  Office& office_;
  mad::Scheduler& scheduler_;
  Log& log_;
  state::WriteBehind& storage_;
  ConsoleOptions options_;
  Guid own_guid_;
  std::optional<diag::CounterPoller> poller_;

  Executor executor_;

  // Background work shares these.
  History history_;
  std::shared_ptr<Board> board_;
  std::shared_ptr<Composer> composer_;
  Lifetime lifetime_;

  Ingredients ingredients_;
  StandbyWatch standby_watch_;
  // What the sweep in progress has published. Its ports may not be Active yet.
  std::shared_ptr<const fabric::Subnet> pending_subnet_;
  std::shared_ptr<const sm::Plan> pending_plan_;
  std::set<Place> pending_drained_;
  std::set<Place> pending_boots_;
  std::set<Place> drained_when_planning_;
  unsigned unfinished_sweeps_ = 0;  // in a row

  bool is_stale_ = false;
  bool composing_ = false;
  TimePoint rest_until_;
  std::vector<mad::Task> awaiting_next_view_;
  std::vector<mad::Task> awaiting_this_view_;
  mad::Timer compose_timer_;
  mad::Timer look_timer_;
};

}  // namespace weft::console
