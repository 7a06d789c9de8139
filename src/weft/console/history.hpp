#pragma once

#include <memory>
#include <set>

#include "weft/base/log.hpp"
#include "weft/console/board.hpp"
#include "weft/state/journal.hpp"

namespace weft::console {

/// What a console stores, and standbys follow: the fabric as last charted, so that what is down
/// stays down; the open findings; the events; and each port's errors. Any thread may use it.
///
/// A record that cannot be read is left out, with a warning if that is at the start.
class History {
 public:
  struct Past {
    std::shared_ptr<const diag::Chart> chart = std::make_shared<const diag::Chart>();
    View::Findings findings;
    std::set<Guid> cut_off_hosts;  // ports that a change of policy has left alone
  };

  /// `epoch` is the wall clock, in seconds since 1970, at the zero of the scheduler's.
  History(std::shared_ptr<state::Journal> journal, double epoch)
      : journal_(std::move(journal)), epoch_(epoch) {}

  Past read_past(Log* log = nullptr) const;
  std::vector<Event> read_events(Log* log = nullptr) const;
  std::shared_ptr<const diag::Counters> read_errors(Log* log = nullptr) const;

  /// What a master should hear of a standby's own history, if that has been another master's.
  static state::Shelves worth_telling(const state::Shelves& own);
  /// `own` with the nodes and cables that only such a standby knew.
  static std::shared_ptr<const diag::Chart> merge_charts(const diag::Chart& own,
                                                         const state::Shelves& told);
  static std::vector<Event> list_unknown_events(const Board& own, const state::Shelves& told);

  // Whether the master's have come since the last reading.
  bool has_masters_past() const;
  bool has_masters_events() const;
  bool has_masters_errors() const;

  void stage(std::shared_ptr<const diag::Chart> chart) const;
  void stage(std::shared_ptr<const View::Findings> findings) const;
  void stage(const std::set<Guid>& cut_off_hosts) const;
  void stage(std::shared_ptr<const Board> events) const;
  void stage(std::shared_ptr<const diag::Counters> errors) const;

 private:
  void read(std::string_view kind, Log* log, const state::Journal::Taker& take) const;

  std::shared_ptr<state::Journal> journal_;
  double epoch_;
};

}  // namespace weft::console
