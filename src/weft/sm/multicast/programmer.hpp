#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/sm/manager.hpp"
#include "weft/sm/multicast/memory.hpp"
#include "weft/sm/multicast/plan.hpp"

namespace weft::sm {

/// The manager's half of multicast: it makes the switches' tables serve the registry's groups.
///
/// It works in rounds, one at a time: read what is unknown, plan and verify in the background,
/// clear bits, set bits, move the tops. Whatever changes meanwhile is left to the next round.
class MulticastProgrammer final : public Reconciler, private fabric::MulticastForwarder {
 public:
  /// The manager must not have run yet, and must not run after this is gone.
  MulticastProgrammer(const Surroundings& surroundings, Manager& manager,
                      fabric::GroupRegistry& registry);
  ~MulticastProgrammer() override;

  void prepare(const std::shared_ptr<const Plan>& plan, Inventory& inventory,
               const Ready& ready) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const Plan>& plan) override;
  void on_phase(Phase phase) override { is_surveying_ = phase != Phase::program; }
  void on_foreign_writes() override { doubt_everything(); }
  void on_recall() override { memory_.read_journal(); }
  void on_withdraw() override;
  void on_sweep(const SweepReport& report) override;

  /// Whether the switches hold all that they are going to, until something changes.
  bool is_settled() const { return !round_ && !is_dirty_ && !retry_timer_.running(); }

  /// Calls `done` once the groups as they are now have been written, or what keeps them from it
  /// has been reported as a fault.
  void when_written(mad::Task done);

 private:
  // A switch that answers the manager and keeps failing here must not slow every repair.
  static constexpr unsigned kFailuresWorthWaitingFor = 6;

  /// A managed switch, from one plan to the next.
  struct Switch {
    /// Background work reads it, so only the steps of a round may change it.
    std::shared_ptr<MulticastView> view;
    std::size_t blocks_to_read = 0;  // in the next round, besides those that hold bits
    bool must_read = false;
    bool uses_top = false;  // otherwise MulticastFDBTop is 0, which sets no limit
    Lid top;                // as last sent
    bool is_top_confirmed = true;
    Setback setback;
  };

  struct Target {
    std::shared_ptr<Switch> state;       // null if it is not managed
    std::optional<mad::SmpTarget> path;  // none if it does not answer
    bool has_top = false;
  };

  /// The fabric of one plan.
  struct Scene {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<const fabric::Subnet> subnet;  // null until the plan is published
    std::vector<Target> targets;                   // by SwitchIndex
    std::vector<PortRef> idle_trunks;              // that the plan is about to activate
    HiddenTables hidden;
  };

  struct Round {
    Round(std::shared_ptr<const Scene> start, Manager& manager)
        : scene(std::move(start)), courier(manager.smp_client()) {}

    std::shared_ptr<const Scene> scene;
    discover::Courier courier;
    std::vector<bool> writable;  // by SwitchIndex; a switch that fails no longer is
    MulticastChange change;
    std::vector<mad::Task> waiters;
    bool has_failures = false;
    bool has_lost_a_switch = false;
    bool is_moving_tops = false;
  };

  using Step = void (MulticastProgrammer::*)();

  // Following the manager: programmer.cpp
  void on_groups_changed() override;
  const fabric::MulticastTable* acknowledged_table(Guid node_guid) const override;
  void take_stock(const Plan& plan, Inventory& inventory);
  std::shared_ptr<const Scene> make_scene(const std::shared_ptr<const Plan>& plan,
                                          std::shared_ptr<const fabric::Subnet> subnet,
                                          const Inventory& inventory) const;
  HiddenTables hidden_tables_for(const Plan& plan) const;
  std::optional<Guid> find_unread_silent_switch(const Inventory& inventory) const;
  bool must_prepare(const Scene* before) const;
  void doubt_everything();
  void request_round(Duration delay);

  // A round: round.cpp
  void begin_round();
  void read_table(SwitchIndex index);
  void inherit();
  void plan_change();
  bool is_overtaken() const;
  void identify_targets();
  void clear_bits();
  void set_bits();
  void move_tops();
  void do_without_top(SwitchIndex index);
  void end_round();
  void write(const std::vector<MulticastWrite>& writes, Step next);
  void note_failure(SwitchIndex index, std::string_view why, bool needs_survey);
  void note_failure(SwitchIndex index, const mad::Failure& failure);
  MulticastInput input() const;
  void in_background(mad::Task work, mad::Task done);

  mad::Scheduler& scheduler_;
  Manager& manager_;
  fabric::GroupRegistry& registry_;
  MulticastMemory memory_;
  FaultLog& faults_;
  std::shared_ptr<MulticastPlanner> planner_ = std::make_shared<MulticastPlanner>();

  std::map<Guid, std::shared_ptr<Switch>> switches_;
  std::shared_ptr<const Scene> scene_;
  std::optional<fabric::MulticastGroups> to_inherit_;  // until the registry has its legacy
  bool is_first_sweep_ = true;
  bool is_surveying_ = false;  // or planning
  bool is_dirty_ = false;
  bool follows_order_ = false;  // the last round wrote all of its trees, and they do
  Ready sweep_waiting_;
  std::vector<mad::Task> awaiting_round_;

  mad::Timer round_timer_;
  mad::Timer retry_timer_;
  std::shared_ptr<Round> round_;
};

}  // namespace weft::sm
