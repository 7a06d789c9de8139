#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/console/composition.hpp"
#include "weft/diag/counter_poller.hpp"
#include "weft/state/write_behind.hpp"

namespace weft::console {

/// Keeps a Board in step with what a manager or a monitor knows, polls the counters, and stores the
/// history. On the loop it only passes pointers along; views are made in the background.
class Publisher {
 public:
  struct Options {
    mad::Port& port;
    mad::Scheduler& scheduler;
    state::WriteBehind& storage;
    Log& log;
    std::function<double()> wall_clock;
    diag::PollOptions polling;  // none without an interval
    bool is_watched = false;    // see View
    /// Brings the ingredients up to date, and returns whether that calls for a new view.
    std::function<bool()> refresh;
    /// If so, it shows the master's events in place of its own.
    std::function<bool()> is_following = [] { return false; };
  };

  explicit Publisher(Options options);

  const Board& board() const { return *board_; }
  /// For a thread that may need it for longer than the publisher lives.
  std::shared_ptr<const Board> shared_board() const { return board_; }

  /// Follow a change of these with request_view().
  Ingredients& ingredients() { return ingredients_; }
  void request_view();
  /// Call it about once a second.
  void look();
  /// Calls `task` once the board shows all that has been reported so far.
  void when_current(mad::Task task);

  /// Questions wait a moment for the next view, which is the first to have a fabric.
  void expect_first_view() { board_->expect_first_view(); }
  /// There is no fabric to show any more.
  void withdraw();
  void hold_polling(bool is_held);

  /// Without names, those that it has stay.
  void set_files(const std::optional<diag::NodeNames>& names,
                 std::shared_ptr<const diag::CablingPlan> cabling_plan);
  /// What has come of a reload, whoever asked for it.
  void note_reload(const Result<void>& outcome, std::vector<std::string> awaiting_restart);
  /// What a look at the ports of this machine has found.
  void note_unmanaged_ports(std::vector<UnmanagedPort> ports);
  /// These endports, or with port 0 switches, have been reset.
  void note_boots(std::set<Place> places);

  /// Makes an event of something that was logged.
  void remark(Severity severity, std::string_view line);
  /// It is stored with the next flush, unlike a remark, which waits for the next view.
  void record(Event event);

  /// Takes in a standby's History::worth_telling().
  void take_history(const state::Shelves& told);
  /// Goes on from the counters of the last master, if its journal has come.
  void recall();

 private:
  void take_errors(std::shared_ptr<const diag::Counters> counters);
  void refresh();
  void compose_view();
  void on_composed(const std::vector<Event>& for_the_log);

  Options options_;
  mad::Scheduler& scheduler_ = options_.scheduler;
  Log& log_ = options_.log;
  state::WriteBehind& storage_ = options_.storage;
  std::optional<diag::CounterPoller> poller_;

  // Background work shares these.
  History history_;
  std::shared_ptr<Board> board_;
  std::shared_ptr<Composer> composer_ = std::make_shared<Composer>();
  Lifetime lifetime_;

  Ingredients ingredients_;
  bool is_stale_ = false;
  bool composing_ = false;
  TimePoint rest_until_;
  std::vector<mad::Task> awaiting_next_view_;
  std::vector<mad::Task> awaiting_this_view_;
  mad::Timer compose_timer_;
};

}  // namespace weft::console
