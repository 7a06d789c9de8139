#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/sm/apply/applier.hpp"
#include "weft/sm/sweep/cabling_changes.hpp"
#include "weft/sm/sweep/path_guard.hpp"

namespace weft::sm {

/// One pass from the fabric as it is to the fabric as it should be. Destroying it abandons it.
class Sweep {
 public:
  /// `done` may destroy the sweep.
  Sweep(Context& context, std::function<void(SweepReport)> done);

  TimePoint began() const { return began_; }
  /// From Observer::on_plan() on.
  const Applier& applier() const { return *applier_; }

 private:
  using Outcome = SweepReport::Outcome;

  enum class Step : std::uint8_t {
    survey,
    assemble,
    admit,
    store_neighbors,
    guard_partitions,
    elect,
    take_role,
    recall,
    read_keys,
    inspect_keys,
    find_adaptive,
    read_tables,
    confirm_election,
    plan,
    accept_plan,
    apply,
    audit,
    conclude,
    stand_by,
  };

  void advance(Step step);
  /// Advances when it is called, unless the sweep has been abandoned.
  mad::Task to(Step step) {
    return courier_->unless_abandoned([this, step] { advance(step); });
  }

  void survey(mad::Task next);
  void assemble(mad::Task next);
  void admit(const mad::Task& next);
  void store_neighbors(mad::Task next);
  void guard_partitions(mad::Task next);
  void elect(mad::Task next);
  void take_role(mad::Task next);
  void recall(mad::Task next);
  void read_keys(mad::Task next);
  void inspect_keys(const mad::Task& as_master, const mad::Task& as_standby);
  void find_adaptive(mad::Task next);
  void read_tables(mad::Task next);
  void confirm_election(mad::Task next);
  void plan(mad::Task next);
  void accept_plan(const mad::Task& next);
  void audit(mad::Task next);
  void conclude();
  void stand_by();

  void note_unreadable_table(NodeIndex node, const mad::Failure& failure);
  bool has_had_rival();
  bool has_contact();
  /// Returns false if this manager lacks the M_Key of its own port, which ends the sweep.
  bool follow_m_keys();
  void compare_keys(bool as_master);
  /// Returns false if this manager must keep out of the fabric, which ends the sweep.
  bool may_stay();
  bool is_stale() const { return context_.scheduler.now() - began_ > mad::kQuickestReplug; }

  void in_background(mad::Task work, mad::Task done);
  void save_in_background(mad::Task work, mad::Task done);
  void enter(Phase phase);
  void show_progress(Phase phase);
  void lose_contact(const Fault& why);
  void give_up(const Fault& why);
  void end(Outcome outcome);
  Master& master() { return std::get<Master>(context_.role); }

  /// What background work produces. It may outlive the sweep.
  struct Results {
    std::set<Place> oddities;
    CablingChanges changes;
    std::vector<Cable> new_cables;
    Result<Plan> plan;
    Transition transition;
    Result<void> saved;
    std::vector<Fault> faults_of_policy;
    std::optional<std::vector<Fault>> refusals;  // unless they are as before
  };

  Context& context_;
  std::function<void(SweepReport)> done_;
  TimePoint began_;
  SweepReport report_;
  const std::shared_ptr<Results> results_ = std::make_shared<Results>();
  std::shared_ptr<discover::Snapshot> snapshot_ = std::make_shared<discover::Snapshot>();
  std::shared_ptr<const discover::Snapshot> followed_;  // the last sweep's, if that is at rest
  bool was_too_hasty_ = false;                          // see Survey
  std::vector<PortRef> newly_read_;                     // endports whose P_Keys were not known
  std::vector<PortRef> booting_;                        // hosts whose former P_Keys were read
  Failures unreadable_;

  std::optional<discover::Survey> survey_;
  std::optional<discover::Courier> courier_;
  std::optional<Applier> applier_;
  PathGuard guard_;
  mad::Timer progress_timer_;
};

}  // namespace weft::sm
