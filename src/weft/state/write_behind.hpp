#pragma once

#include <memory>

#include "weft/base/lifetime.hpp"
#include "weft/fabric/fault_log.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/state/journal.hpp"

namespace weft::state {

/// The journal as the scheduler's thread uses it: saves in the background, many changes at a time.
/// A failure is a fault, is tried again, and stops nothing.
class WriteBehind {
 public:
  WriteBehind(Store& store, mad::Scheduler& scheduler, fabric::FaultLog& faults)
      : journal_(std::make_shared<Journal>(store)),
        scheduler_(scheduler),
        faults_(faults),
        timer_(scheduler) {}
  ~WriteBehind() { journal_->close(); }

  const std::shared_ptr<Journal>& journal() const { return journal_; }

  /// `stage` is called just before the next save, once however often `owner` has asked.
  void save_soon(const void* owner, mad::Task stage);
  /// Call it after other background work has flushed the journal.
  void report();
  /// Calls `listener` after each such report.
  void on_flushed(mad::Task listener) { on_flushed_ = std::move(listener); }
  /// Has all owners stage now what they would stage soon.
  void stage_all();
  /// Saves all that is unsaved now, in the background.
  void save_now(mad::Task done);
  /// Saves all that is unsaved before it returns. For a clean stop.
  void flush();

 private:
  void save_after(Duration delay);

  std::shared_ptr<Journal> journal_;
  mad::Scheduler& scheduler_;
  fabric::FaultLog& faults_;
  std::map<const void*, mad::Task> unstaged_;
  mad::Task on_flushed_;
  unsigned saves_ = 0;  // under way
  mad::Timer timer_;
  Lifetime lifetime_;
};

}  // namespace weft::state
