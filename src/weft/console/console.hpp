#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/console/commands.hpp"
#include "weft/console/composition.hpp"
#include "weft/diag/counter_poller.hpp"
#include "weft/sm/manager.hpp"

namespace weft::console {

using OnOutcome = std::function<void(const Result<void>&)>;

struct ConsoleOptions {
  std::string own_name;       // until the fabric gives one
  Duration counter_interval;  // zero for no polling
  std::function<double()> wall_clock;
  /// Reads the site's files again, and hands what they say to the manager.
  std::function<void(OnOutcome)> reload;
  /// Calls its task once the multicast tables have followed the routes.
  std::function<void(mad::Task)> await_multicast;
};

/// Keeps a Board in step with a manager, and carries out commands. On the manager's loop it only
/// passes pointers along; views are made in the background. Destroy it just before the manager.
class Console final : public sm::Observer {
 public:
  Console(sm::Manager& manager, const sm::Surroundings& surroundings, ConsoleOptions options);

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

  /// Calls `done` once a sweep has tried the command, and the board shows what has come of it. It
  /// fails only if the site's files are at fault.
  void execute(const Command& command, OnOutcome done);

  void on_phase(sm::Phase phase) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;
  void on_boots(const std::set<Place>& places) override;
  void on_withdraw() override;
  void on_sweep(const sm::SweepReport& report) override;
  void on_trap(Lid sender, const wire::Notice& notice) override;

 private:
  struct SweepWaiter {
    std::uint64_t sweep = 0;  // the first that knows of the command
    OnOutcome done;
  };

  void add_remark(Event event);
  void await_sweep(OnOutcome done);
  /// Those that wait for a sweep up to `last`.
  void release_sweep_waiters(std::uint64_t last);
  void adopt_publication();
  void look_at_manager();
  void keep_looking();
  void request_view();
  void compose_view();
  void on_composed(const std::vector<Event>& for_the_log);

  sm::Manager& manager_;
  mad::Scheduler& scheduler_;
  Log& log_;
  state::WriteBehind& storage_;
  ConsoleOptions options_;
  Guid own_guid_;
  std::optional<diag::CounterPoller> poller_;

  // Background work shares these.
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
  std::uint64_t sweeps_begun_ = 0;
  std::vector<SweepWaiter> sweep_waiters_;

  bool is_stale_ = false;
  bool composing_ = false;
  TimePoint rest_until_;
  std::vector<mad::Task> awaiting_next_view_;
  std::vector<mad::Task> awaiting_this_view_;
  mad::Timer compose_timer_;
  mad::Timer look_timer_;
};

}  // namespace weft::console
