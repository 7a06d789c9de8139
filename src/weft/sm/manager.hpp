#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "weft/fabric/fault_log.hpp"
#include "weft/sm/archivist.hpp"
#include "weft/sm/cabling_changes.hpp"
#include "weft/sm/election.hpp"
#include "weft/sm/key_watch.hpp"
#include "weft/sm/link_health.hpp"
#include "weft/sm/observer.hpp"
#include "weft/sm/programming.hpp"
#include "weft/sm/tenancy.hpp"
#include "weft/sm/transition.hpp"
#include "weft/sm/trap_inbox.hpp"
#include "weft/sm/watch.hpp"

namespace weft::sm {

/// All of these must outlive the manager, and the store also the scheduler's background work.
struct Surroundings {
  mad::Port& port;
  mad::Scheduler& scheduler;
  Store& store;
  Log& log;
  FaultLog& faults;
};

/// The subnet manager. A sweep flows one way: discover, plan, verify, apply, publish. One runs at
/// a time; whatever is reported meanwhile makes up the scope of the next.
class Manager final : private Election::Listener {
 public:
  /// Claims the port, and begins the first sweep from the scheduler.
  static Result<std::unique_ptr<Manager>> start(const Surroundings& surroundings,
                                                const Settings& settings,
                                                std::shared_ptr<const policy::Policy> policy);

  /// Stops at once, as a crash would. Call resign() first to hand over.
  ~Manager();

  /// The observer must outlive the manager.
  void add_observer(Observer& observer) { observers_.push_back(&observer); }

  void sweep_everything();

  /// The operator's files. They take effect with the next sweep.
  void reload(std::shared_ptr<const policy::Policy> policy);
  /// The files as read again for a takeover; see Observer::on_take_over().
  void reread(std::shared_ptr<const policy::Policy> policy) { tenancy_->reread(std::move(policy)); }
  /// The partitions that ports were last given.
  const TenancyRecord& tenancy() const { return tenancy_->record(); }
  /// From Observer::on_plan() until the sweep ends.
  const Transition& transition() const { return sweep_->transition; }

  /// Gives up the routes to the hosts that are down.
  void forget_absent_hosts();

  /// Routes the fabric afresh, which moves routes that work.
  void rebalance();

  /// Takes a cable, or with port 0 a switch, out of the routes, except as far as it is the only way
  /// through; or puts it back. It is stored, and takes effect with the next sweep.
  void drain(const Place& place, bool drained);
  const std::set<Place>& drained() const { return drained_; }

  /// Stops managing. A master hands over to the best standby before `done`.
  void resign(mad::Task done) { election_->resign(std::move(done)); }

  wire::SmState state() const { return election_->state(); }
  bool may_write() const { return election_->may_write(); }
  /// If not, no sweep begins, whatever is asked.
  bool may_survey() const { return election_->may_survey(); }
  wire::SmInfo own_info() const { return election_->own_info(); }
  bool is_sweeping() const {
    return sweep_ || (sweep_timer_.running() && state() != wire::SmState::standby) ||
           watch_->is_busy();
  }
  std::vector<fabric::Fault> open_faults() const { return faults_.open(); }
  std::vector<PeerStatus> peers() const { return election_->peers(); }
  const Settings& settings() const { return settings_; }

  /// For others that write to the fabric on the manager's behalf, within the same windows.
  mad::SmpClient& smp_client() { return *client_; }

  /// Has a node surveyed again, because a write to it failed.
  void suspect(const Place& place);
  /// From Observer::on_plan(), before `done`: nothing of this plan may be written. Another follows.
  void reject_plan();
  /// The same, for a plan that counts on a silent switch whose multicast table is unknown or
  /// unsafe. The next is made as if that switch had never answered.
  void reject_plan_through(Guid silent_switch);

 private:
  using Outcome = SweepReport::Outcome;

  // Between a standby's surveys: when every port was running, and when not.
  static constexpr Duration kStandbySurveyInterval = std::chrono::minutes(5);
  static constexpr Duration kEagerStandbySurveyInterval = std::chrono::seconds(20);

  static constexpr std::string_view kOwnLinkIsDown =
      "the manager's own link is down. Check its cable.";

  /// What lasts for one sweep. Destroying it abandons the sweep.
  struct Sweep {
    Sweep(mad::SmpClient& client, Secret m_key)
        : next_stage(client.scheduler()),
          own_link_timer(client.scheduler()),
          own_link_courier(client, m_key) {}

    /// No reply is acted on after this.
    void abandon() {
      survey.reset();
      programming.reset();
      courier.reset();
    }

    TimePoint began;
    TimePoint paths_seen;  // when the directed routes were last known to be right
    bool must_look_again = false;
    std::shared_ptr<const discover::Snapshot> base;
    fabric::Extent whole;

    std::vector<fabric::PortRef> newly_read;  // endports whose keys were not known
    std::vector<fabric::PortRef> booting;     // hosts whose former keys were read
    SweepReport report;
    std::optional<discover::Survey> survey;
    std::optional<discover::Courier> courier;
    std::optional<Programming> programming;
    Failures unreadable;
    Transition transition;
    std::deque<Stage> stages;
    mad::Timer next_stage;  // MADs are answered between any two
    mad::Timer own_link_timer;
    discover::Courier own_link_courier;
    std::uint64_t sets_when_published = 0;
  };

  struct Surveyed {
    discover::Snapshot snapshot;
    std::set<Place> oddities;
    CablingChanges changes;
  };

  struct Planned {
    Result<Plan> plan;
    Transition transition;
    Result<void> saved;
  };

  Manager(const Surroundings& surroundings, Settings settings);
  Result<void> load_state(std::shared_ptr<const policy::Policy> policy);
  Result<void> claim_port();

  // What prompts a sweep: manager.cpp
  void serve(const mad::SmpRequest& request);
  void on_trap(const mad::SmpRequest& trap);
  void note_error_trap(Lid sender, const wire::Notice& notice);
  void on_hint(Lid sender);
  std::optional<fabric::PortRef> find_endport(Lid lid) const;
  void check_own_link();
  void guard_own_link();

  void request_sweep(Duration delay = {});
  void on_survey_needed() override;
  bool is_survey_due() const override { return scope_.everything; }
  std::optional<PartitionDigest> partition_digest() override { return tenancy_->digest(); }
  void on_masters_digest(const PartitionDigest& digest) override;
  bool has_begun_writing() const override { return plan_ != nullptr; }
  void on_took_over() override;
  void on_yielded() override;
  bool has_tenants() const override { return tenancy_->has_tenants(); }
  void withdraw();

  // manager_survey.cpp
  void begin_sweep();
  void on_surveyed(Result<fabric::Inventory> found);
  void on_assembled(Surveyed surveyed);
  void guard_partitions();
  void read_keys(mad::Task done);
  void inspect_keys(bool as_master);
  bool abstains();
  void elect();
  bool has_unconfirmed_oddities(std::set<Place> found);
  bool must_start_over_after_rival();
  bool is_too_stale_to_take_over();
  void note_cabling_changes(const CablingChanges& changes);
  void take_over();
  void read_tables();
  void confirm_election();
  void stand_by();

  // manager_programming.cpp
  void begin_programming();
  std::deque<Stage> list_stages();
  void run_next_stage();
  void publish(mad::Task done);
  void announce(std::shared_ptr<const fabric::Subnet> subnet);
  void finish_programming();
  void audit_programming();
  void conclude_programming(const std::vector<fabric::Fault>& faults_of_policy);

  // manager_sweep.cpp
  bool are_paths_stale() const;
  void begin_planning();
  void in_background(mad::Task work, mad::Task done);
  void save_in_background(mad::Task work, mad::Task done);
  void note_saved(const Result<void>& saved);
  void on_planned(Planned planned);
  void explain_plan(const Plan* previous);
  void note_failures(const Failures& failures);
  void lose_contact(const std::string& fault);
  void give_up(const std::string& fault);
  void end_sweep(Outcome outcome);
  void enter(Phase phase);
  void show_progress(Phase phase);

  Surroundings surroundings_;
  Settings settings_;
  std::optional<Tenancy> tenancy_;
  std::vector<Observer*> observers_;
  FaultLog& faults_;
  std::unique_ptr<mad::SmpClient> client_;
  std::optional<Election> election_;
  std::optional<Watch> watch_;
  std::optional<KeyWatch> key_watch_;  // of a standby
  TrapInbox traps_;
  LinkHealth health_;
  std::set<Place> drained_;
  std::set<Place> oddities_;

  // Background work shares these, and the loop leaves them alone while it runs.
  std::shared_ptr<discover::Snapshot> snapshot_;
  std::shared_ptr<Archivist> archivist_;
  std::shared_ptr<const discover::Snapshot> history_ = std::make_shared<discover::Snapshot>();
  std::shared_ptr<PlanCache> cache_ = std::make_shared<PlanCache>();
  std::shared_ptr<TableState> tables_ = std::make_shared<TableState>();
  bool is_busy_in_background_ = false;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<const Plan> completed_plan_;  // null until this master has seen one through
  std::set<Place> out_of_touch_;
  std::set<Place> taken_down_;
  std::shared_ptr<const fabric::Subnet> published_;
  std::vector<fabric::PortRef> endport_by_lid_;  // in `published_`

  // For the next sweep.
  discover::Scope scope_{.everything = true};
  std::set<Lid> early_hints_;  // from senders that are not published yet
  std::set<Guid> wrong_tables_;
  PlanRequests requests_;
  bool sweep_wanted_ = false;
  bool must_start_afresh_ = false;
  bool has_surveyed_again_ = false;

  bool is_at_rest_ = false;
  bool has_unsaved_ = false;
  bool has_news_ = true;
  unsigned failed_sweeps_ = 0;
  unsigned doubted_sweeps_ = 0;
  Outcome last_outcome_ = Outcome::unfinished;

  mad::Timer sweep_timer_;
  mad::Timer health_timer_;
  mad::Timer own_link_timer_;
  mad::Timer progress_timer_;
  std::optional<discover::Courier> own_link_courier_;
  std::shared_ptr<Sweep> sweep_;
};

}  // namespace weft::sm
