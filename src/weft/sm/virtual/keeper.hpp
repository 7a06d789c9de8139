#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "weft/sm/apply/programming.hpp"
#include "weft/sm/apply/reconciler.hpp"
#include "weft/sm/sweep/trap_inbox.hpp"
#include "weft/sm/virtual/troubles.hpp"
#include "weft/sm/virtual/visit.hpp"

namespace weft::sm {

struct Context;

/// Decides which adapter's virtual ports are visited when, for one term as master. It works between
/// sweeps, so that no guest can keep a repair waiting.
///
/// Switch ports and LFTs are the applier's to write. Where a virtual port needs a key there or a
/// LID, the keeper asks for a plan, which surveys nothing.
class VirtualKeeper {
 public:
  explicit VirtualKeeper(Context& context);

  /// From a host of the published subnet.
  void on_trap(Lid sender, wire::VPortTrap trap, const wire::VPortDetails& details);

  /// No port gains anything from now until a plan has been written, or the sweep has ended.
  void on_sweep_begun();
  // The applier's stages: before any physical port gains a key, and once they all have theirs.
  void remove_keys(Programming& job);
  void add_keys(Programming& job);
  void on_sweep_ended();

  bool is_busy() const {
    return !hosts_at_work_.empty() || !queue_.empty() || is_plan_needed_ ||
           (is_sweeping_ && was_plan_needed_);
  }
  /// Whether a virtual port may still have a key that the plan has taken from it.
  bool has_lagging_ports() const { return !lagging_.empty(); }

 private:
  struct Host {
    explicit Host(mad::Scheduler& scheduler) : rest(scheduler) {}

    Visit::Errand errand;
    bool is_due = false;
    std::unique_ptr<Visit> visit;
    Setback setback;
    mad::Timer rest;
    std::size_t audits = 0;
  };

  Host& host(Guid port);
  void queue(Guid port, bool must_read);
  void pump();
  void begin_visit(Guid port);
  void end_visit(Guid port, const Visit::Outcome& outcome);
  /// Brings up to date all that follows from an adapter's record, and takes no SMP.
  void review(Guid port);
  std::vector<Guid> list_concerned(const VirtualPlan* before) const;
  /// Keeps the stage from ending until each of these has had a visit that begins from now on.
  void await(Programming& job, const std::set<Guid>& ports, mad::Task then);
  void on_port_change(const VirtualHandle& before, const VirtualHandle& after);
  void ask_for_plan(bool is_urgent);
  void request_plan();
  void note_needs(const VirtualAdapter& adapter);
  void report();
  void poll_soon();
  void poll();
  bool may_add() const;

  Context& context_;
  VirtualLedger& ledger_;
  fabric::VirtualDirectory& directory_;
  VirtualScene scene_;
  std::map<Guid, Host> hosts_;
  std::deque<Guid> queue_;
  std::set<Guid> hosts_at_work_;
  std::set<Guid> awaiting_plan_;
  std::set<Guid> lagging_;
  std::map<Guid, std::set<Guid>> claimants_;  // of each GUID that is refused as a duplicate
  std::set<Guid> concerned_;                  // by the plan that is being written
  /// Until one visit has gone well, adapters are tried one at a time.
  bool has_succeeded_ = false;

  bool has_held_back_keys_ = false;  // the last plan, for the sake of lagging ports
  bool must_rebuild_ = false;

  bool is_sweeping_ = false;
  bool has_written_plan_ = false;  // in this sweep
  TimePoint sweep_began_;
  TimePoint plans_rest_until_;
  bool is_plan_needed_ = false;
  bool was_plan_needed_ = false;  // when this sweep began
  TimePoint plan_needed_since_;

  std::set<Guid> awaited_;         // that have yet to begin their visit
  std::set<Guid> awaited_visits_;  // that have begun it
  mad::Task on_visited_;

  Guid last_polled_;
  VirtualTroubles troubles_;
  TrapInbox traps_;
  mad::Timer pump_timer_;
  mad::Timer plan_timer_;
  mad::Timer lapse_timer_;
  mad::Timer poll_timer_;
  mad::Timer report_timer_;
  Lifetime lifetime_;
  discover::Courier courier_;  // last, so that no reply finds the rest gone
};

}  // namespace weft::sm
