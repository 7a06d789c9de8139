#pragma once

#include <memory>
#include <set>
#include <vector>

#include "weft/sm/keys/neighbor_exchange.hpp"
#include "weft/sm/sweep/sweep.hpp"
#include "weft/sm/sweep/trap_inbox.hpp"

namespace weft::sm {

/// The subnet manager. It puts traps and commands on the agenda, and runs one sweep after another.
class Manager final : private Election::Listener {
 public:
  /// Claims the port, and begins the first sweep from the scheduler. With `on_rehearsal` it is a
  /// dry run: it claims nothing, takes itself for master, and stops before the first write.
  static Result<std::unique_ptr<Manager>> start(const Surroundings& surroundings,
                                                const Settings& settings,
                                                std::shared_ptr<const policy::Policy> policy,
                                                RehearsalTaker on_rehearsal = {});

  /// Stops at once, as a crash would. Call resign() first to hand over.
  ~Manager();

  /// The observer must outlive the manager.
  void add_observer(Observer& observer) { context_.observers.push_back(&observer); }
  void add_reconciler(Reconciler& reconciler) {
    add_observer(*context_.reconcilers.emplace_back(&reconciler));
  }

  void sweep_soon() { context_.agenda.request(); }
  void sweep_everything() { context_.agenda.survey_everything(); }

  /// The operator's files. They take effect with the next sweep.
  void reload(std::shared_ptr<const policy::Policy> policy);
  /// The files as read again for a takeover; see Observer::on_take_over().
  void reread(std::shared_ptr<const policy::Policy> policy) {
    context_.tenancy->reread(std::move(policy));
  }
  /// The same, where the last master's journal shows that it had yet to write some of this policy.
  /// What is found in the fabric is then older, and is not kept.
  void finish_predecessors_work(std::shared_ptr<const policy::Policy> policy) {
    context_.tenancy->reload(std::move(policy));
  }
  /// The operator's changes at run time; see Tenancy::amend().
  void amend(std::shared_ptr<const policy::Policy> policy, Tenancy::Decided decided);
  /// Whether it is master and programs just the policy that it was given; and whether every running
  /// port has that.
  bool obeys_policy() const { return context_.has_published() && !context_.tenancy->has_doubts(); }
  bool has_enforced_policy() const { return context_.tenancy->is_enforced(); }

  /// Until then this manager neither leads nor follows a journal. They must outlive it, or be
  /// replaced by null.
  void set_fellows(const Fellows* fellows) { context_.election->set_fellows(fellows); }
  /// How a standby stands to the master's journal.
  struct Following {
    Lid master;  // if it is in step with that one's, which programs just what that says
    bool has_enforced = false;  // the master has
    bool is_expected = false;   // it is not in step, but may be in a moment
  };
  void note_following(const Following& following);
  bool is_in_step() const { return context_.tenancy->is_in_step(); }
  /// The LID of the master that it was in step with a moment ago; or zero.
  Lid lately_followed_master() const;

  /// It changes on the scheduler's thread; see Observer::on_virtual_port().
  std::shared_ptr<const fabric::VirtualDirectory> virtual_ports() const {
    return context_.virtual_ports.directory();
  }
  /// Whether a master has yet to look at some virtual ports, or to bring them up.
  bool is_busy_with_virtual_ports() const {
    return context_.master() && context_.master()->virtual_ports.is_busy();
  }

  /// The partitions that ports were last given.
  const TenancyRecord& tenancy() const { return context_.tenancy->record(); }
  /// From Observer::on_plan() until the sweep ends.
  const Transition& transition() const { return sweep_->applier().transition(); }

  /// Gives up the routes to the hosts that are down.
  void forget_absent_hosts();

  /// Routes the fabric afresh, which moves routes that work.
  void rebalance();

  /// The cables, and with port 0 switches, to keep out of the routes, except as far as they are the
  /// only way through. It takes effect with the next sweep.
  void set_drained(std::set<Place> drained);
  const std::set<Place>& drained() const { return context_.drained; }

  /// Stops managing. A master hands over to the best standby before `done`.
  void resign(mad::Task done) { context_.election->resign(std::move(done)); }

  /// Hands over to the best standby, and stands by.
  Result<void> step_down(mad::Task done) { return context_.election->step_down(std::move(done)); }

  wire::SmState state() const { return context_.election->state(); }
  bool may_write() const { return context_.election->may_write(); }
  /// If not, no sweep begins, whatever is asked.
  bool may_survey() const { return context_.election->may_survey(); }
  wire::SmInfo own_info() const { return context_.election->own_info(); }
  bool is_sweeping() const {
    return sweep_ || (context_.agenda.is_scheduled() && state() != wire::SmState::standby) ||
           (context_.master() && context_.master()->is_busy());
  }
  std::vector<Fault> open_faults() const { return context_.faults.open(); }
  std::vector<Fault> notes() const { return context_.faults.notes(); }
  std::vector<PeerStatus> peers() const { return context_.election->peers(); }
  const Settings& settings() const { return context_.settings; }

  /// For the reconcilers and the SA, which send within the same windows.
  mad::SmpClient& smp_client() { return *context_.client; }

  /// The M_Keys for one survey. They are valid while the manager lives.
  std::unique_ptr<discover::KeySource> survey_keys() const { return context_.survey_keys(); }

  /// Has a node surveyed again, because a write to it failed.
  void suspect(const Place& place) { context_.agenda.suspect(place); }

 private:
  Manager(const Surroundings& surroundings, Settings settings);
  Result<void> load_state(std::shared_ptr<const policy::Policy> policy);
  Result<void> claim_port();

  void serve(const mad::SmpRequest& request);
  void on_trap(const mad::SmpRequest& trap);
  void on_vport_trap(Lid sender, wire::VPortTrap number, wire::Notice notice);
  void note_error_trap(PortRef sender, const wire::Notice& notice);
  void on_hint(Lid sender);
  void on_new_neighbors();
  void end_term();
  void begin_sweep();
  void end_sweep(SweepReport report);

  void on_survey_needed() override { sweep_everything(); }
  bool is_survey_due() const override { return context_.agenda.orders.scope.everything; }
  std::optional<PartitionDigest> partition_digest() override { return context_.tenancy->digest(); }
  void on_masters_digest(const PartitionDigest& digest) override;
  bool has_begun_writing() const override { return context_.master() && context_.master()->plan; }
  void on_took_over() override;
  void on_yielded() override;
  LongSmInfo poll_data() const override { return exchange_->offer(may_write()); }
  void on_keys_agreed() override;
  bool has_tenants() const override { return context_.tenancy->has_tenants(); }
  bool may_take_office() const override { return context_.may_take_office(); }

  Context context_;
  std::optional<NeighborExchange> exchange_;
  TrapInbox traps_;
  mad::Timer health_timer_;
  SweepReport::Outcome last_outcome_ = SweepReport::Outcome::unfinished;
  std::unique_ptr<Sweep> sweep_;
};

}  // namespace weft::sm
