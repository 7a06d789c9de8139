// A sweep's first step: from the survey to the election and the reading of tables.

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/found_keys.hpp"
#include "weft/sm/m_keys.hpp"
#include "weft/sm/manager.hpp"
#include "weft/sm/program_switches.hpp"
#include "weft/sm/silent_regions.hpp"

namespace weft::sm {
namespace {

constexpr unsigned kMostDoubtedSweeps = 4;
constexpr std::size_t kMostChangesLogged = 8;
// However often the master changes keys, a standby surveys for only this share of the time.
constexpr int kStandbyRestPerSurvey = 10;

}  // namespace

void Manager::begin_sweep() {
  sweep_wanted_ = false;
  if (!election_->may_survey()) return;
  for (const Lid sender : std::exchange(early_hints_, {})) {
    if (const auto endport = find_endport(sender)) {
      scope_.places.emplace(published_->topology->node(endport->node).guid, 0);
    }
  }
  // A new master knows nothing for certain: another has been writing to the fabric.
  const bool afresh = std::exchange(must_start_afresh_, false) || !snapshot_;
  if (afresh) {
    tables_->distrust_all();
    tenancy_->lose_sight();
  }
  key_watch_.reset();
  const bool may_follow = std::exchange(is_at_rest_, false) && !afresh && !scope_.everything &&
                          wrong_tables_.empty() && election_->may_write();
  for (const Guid guid : std::exchange(wrong_tables_, {})) tables_->distrust(guid);
  const std::shared_ptr<const discover::Snapshot> previous = std::exchange(snapshot_, nullptr);

  sweep_ = std::make_shared<Sweep>(*client_, settings_.m_key);
  if (may_follow) sweep_->base = previous;
  guard_own_link();
  sweep_->began = sweep_->paths_seen = surroundings_.scheduler.now();
  sweep_->report.was_full = afresh || scope_.everything;
  sweep_->report.smps = client_->counters();
  enter(Phase::discover);
  std::vector<Secret> m_keys = settings_.former_m_keys;
  m_keys.insert(m_keys.begin(), settings_.m_key);
  scope_.ignored = health_.ignored(sweep_->began);
  sweep_->survey.emplace(
      *client_, std::move(m_keys), afresh ? nullptr : previous.get(), std::exchange(scope_, {}),
      [this](Result<fabric::Inventory> found) { on_surveyed(std::move(found)); },
      [this](const Place& port) { return archivist_->cables().far_end(port); });
}

void Manager::on_surveyed(Result<fabric::Inventory> found) {
  sweep_->must_look_again = sweep_->survey->was_too_hasty();
  sweep_->survey.reset();
  if (!found) return lose_contact(found.error().message);
  const auto surveyed = std::make_shared<Surveyed>();
  surveyed->snapshot.inventory = std::move(*found);
  const auto work = [surveyed, history = history_, base = sweep_->base] {
    surveyed->snapshot =
        discover::assemble_snapshot(std::move(surveyed->snapshot.inventory), base.get());
    surveyed->oddities = find_oddities(surveyed->snapshot);
    surveyed->changes = find_cabling_changes(*history, surveyed->snapshot);
  };
  in_background(work, [this, surveyed] { on_assembled(std::move(*surveyed)); });
}

void Manager::on_assembled(Surveyed surveyed) {
  snapshot_ = std::make_shared<discover::Snapshot>(std::move(surveyed.snapshot));
  if (must_start_over_after_rival() || has_unconfirmed_oddities(std::move(surveyed.oddities)) ||
      is_too_stale_to_take_over()) {
    scope_.everything = true;
    return end_sweep(Outcome::unfinished);
  }
  destroy_in_background(surroundings_.scheduler, std::exchange(history_, snapshot_));
  note_cabling_changes(surveyed.changes);
  faults_.update(Fault::Topic::discovery, snapshot_->faults);
  if (!snapshot_->lost_trunks)
    faults_.update(Fault::Topic::keys, foreign_m_key_faults(*snapshot_, settings_));
  const fabric::PortRef local = snapshot_->inventory.local;
  const fabric::PortRef first_hop =
      local.number == 0 ? local : snapshot_->topology.port(local).peer;
  if (first_hop && snapshot_->inventory.answers(first_hop)) return guard_partitions();
  if (published_ && snapshot_->inventory.port(local).is_active()) {
    // A silent switch passes on no SMP, but hosts still reach the SA through it. Another manager
    // may take over meanwhile, so this one writes nothing until it has been elected again.
    election_->step_back();
    watch_->follow(nullptr);
    must_start_afresh_ = true;
    return give_up(
        "nothing answers at the other end of the manager's own cable, so nothing is repaired; the "
        "SA goes on answering from what it last knew. Check that device.");
  }
  lose_contact(
      snapshot_->inventory.port(local).is_up()
          ? "nothing answers at the other end of the manager's own cable. Check that device."
          : std::string(kOwnLinkIsDown));
}

// A manager that was given no partition file would open a fabric that another has partitioned.
void Manager::guard_partitions() {
  if (published_ && state() != wire::SmState::master) {
    withdraw();
    must_start_afresh_ = false;  // this sweep did
  }
  sweep_->courier.emplace(*client_, settings_.m_key);
  sweep_->courier->note_age_of_paths(sweep_->began, sweep_->report.smps.timeouts);
  if (!sweep_->report.was_full) sweep_->courier->doubt_each_path_once();
  if (tenancy_->has_partition_file() || completed_plan_) return elect();
  read_keys([this] {
    inspect_keys(true);
    if (!abstains()) elect();
  });
}

bool Manager::abstains() {
  if (!tenancy_->lacks_partition_file() || completed_plan_) return false;
  election_->abstain();
  withdraw();
  faults_.update(Fault::Topic::takeover, {});
  save_in_background([] {}, [this] { give_up(std::string(kLacksPartitionFile)); });
  return true;
}

void Manager::read_keys(mad::Task done) {
  const auto on_failure = [this](fabric::PortRef port, const mad::Failure& failure) {
    sweep_->unreadable.try_emplace(port, "read its P_Keys", failure);
  };
  sweep_->newly_read =
      read_unknown_keys(*sweep_->courier, *snapshot_,
                        health_.exclusions(surroundings_.scheduler.now()).barred, on_failure);
  if (election_->may_write() && tenancy_->may_have_missed_reload())
    sweep_->booting =
        read_former_keys(*sweep_->courier, *snapshot_, archivist_->cables(), on_failure);
  sweep_->courier->then(std::move(done));
}

void Manager::inspect_keys(bool as_master) {
  tenancy_->inspect(*snapshot_, sweep_->newly_read, own_lid(*snapshot_, archivist_->lids()),
                    {as_master, election_->follows_trusted_master()});
}

void Manager::elect() {
  if (snapshot_->lost_trunks && election_->may_write()) {
    election_->update_paths(*snapshot_);
    return take_over();
  }
  election_->review(snapshot_, sweep_->began, [this, sweep = std::weak_ptr(sweep_)] {
    if (sweep.expired()) return;
    if (election_->may_write()) return take_over();
    if (state() == wire::SmState::discovering) return end_sweep(Outcome::unfinished);
    tenancy_->follow_another();
    read_keys([this] { stand_by(); });
  });
}

void Manager::take_over() {
  for (Observer* observer : observers_) {
    if (tenancy_->follows_another()) observer->on_take_over(sweep_->courier->hold());
  }
  sweep_->courier->then([this] {
    read_keys([this] {
      inspect_keys(true);
      if (abstains()) return;
      tenancy_->narrow_to_former_keys(*snapshot_, sweep_->booting);
      faults_.update(Fault::Topic::takeover, tenancy_->faults(true));
      read_tables();
    });
  });
}

// Cables that are moved under a survey's own paths can make any node look like two, or like a
// faulty one. So either is believed only when the next survey, of everything, finds it again.
bool Manager::has_unconfirmed_oddities(std::set<Place> found) {
  const bool has_new = !std::ranges::includes(oddities_, found);
  oddities_ = std::move(found);
  // A node that keeps inventing them must not keep the fabric from being managed.
  doubted_sweeps_ = has_new ? doubted_sweeps_ + 1 : 0;
  return has_new && doubted_sweeps_ <= kMostDoubtedSweeps;
}

// While this master was cut off, too briefly to notice, another may have come and gone.
bool Manager::must_start_over_after_rival() {
  const Lid own = own_lid(*snapshot_, archivist_->lids());
  const bool has_had_rival =
      completed_plan_ &&
      std::ranges::any_of(snapshot_->changed.switches, [&](fabric::NodeIndex node) {
        const Lid master = snapshot_->inventory.port({node, 0}).info.master_sm_lid();
        return master && master != own && snapshot_->inventory.answers({node, 0}) &&
               completed_plan_->manages(fabric::place_of(snapshot_->topology, {node, 0}));
      });
  if (!has_had_rival) return false;
  tables_->distrust_all();
  for (Observer* observer : observers_) observer->on_foreign_writes();
  return !sweep_->report.was_full;
}

// A survey that waited for timeouts may have missed a master that was being plugged in meanwhile.
bool Manager::is_too_stale_to_take_over() {
  const bool is_stale = state() == wire::SmState::discovering &&
                        client_->counters().timeouts != sweep_->report.smps.timeouts &&
                        are_paths_stale();
  has_surveyed_again_ = is_stale && !has_surveyed_again_;
  must_start_afresh_ = must_start_afresh_ || has_surveyed_again_;
  return has_surveyed_again_;
}

void Manager::note_cabling_changes(const CablingChanges& changes) {
  const TimePoint now = surroundings_.scheduler.now();
  health_.expire(now);
  for (const CableChange& change : changes.cables) {
    if (published_ && change.kind != CableChange::Kind::up && taken_down_.erase(change.cable) == 0)
      health_.note_down(change.cable, change.far);
  }
  health_.note_boots(changes.boots);
  for (const CableChange& change : changes.cables) {
    if (change.kind != CableChange::Kind::down) health_.note_up(change.cable, change.name, now);
  }
  if (!published_) return;

  for (Observer* observer : observers_) observer->on_boots(changes.boots);
  const std::vector<std::string> lines =
      describe_changes(changes, snapshot_->topology, health_, archivist_->lids());
  for (std::size_t i = 0; i < std::min(lines.size(), kMostChangesLogged); ++i)
    surroundings_.log.info("{}", lines[i]);
  if (lines.size() > kMostChangesLogged)
    surroundings_.log.info("And {}.", count_of(lines.size() - kMostChangesLogged, "more change"));
  has_news_ = has_news_ || !lines.empty();
}

void Manager::read_tables() {
  tables_->reconcile(*snapshot_);
  if (!snapshot_->lost_trunks && !can_plan_around_silence(*snapshot_, *tables_)) {
    must_start_afresh_ = true;
    return end_sweep(Outcome::unfinished);
  }
  // No order of writes is safe around a table that is not known.
  read_unknown_blocks(*sweep_->courier, *snapshot_, *tables_,
                      health_.exclusions(surroundings_.scheduler.now()).barred,
                      [this](fabric::NodeIndex node, const mad::Failure& failure) {
                        sweep_->unreadable.try_emplace({node, 0}, "read its table", failure);
                      });
  sweep_->courier->then([this] {
    if (sweep_->unreadable.empty()) return confirm_election();
    note_failures(sweep_->unreadable);
    end_sweep(Outcome::unfinished);
  });
}

// While a new master was reading through timeouts, another may have been elected, and be writing.
void Manager::confirm_election() {
  if (has_begun_writing() || !are_paths_stale()) return begin_planning();
  election_->review(snapshot_, sweep_->began, [this, sweep = std::weak_ptr(sweep_)] {
    if (sweep.expired()) return;
    if (election_->may_write() && !election_->suspects_unseen_manager()) return begin_planning();
    end_sweep(Outcome::unfinished);
  });
}

// A standby notes the LIDs and the cables, for ports that are reset or silent when it takes over.
void Manager::stand_by() {
  inspect_keys(false);
  if (abstains()) return;
  faults_.update(Fault::Topic::plan, {});
  faults_.update(Fault::Topic::takeover, tenancy_->faults(false));
  const auto work = [snapshot = snapshot_, archivist = archivist_] {
    archivist->cables().record(snapshot->topology);
    archivist->lids().record(snapshot->topology, [&](fabric::PortRef endport) {
      return snapshot->inventory.carries_traffic(endport);
    });
  };
  save_in_background(work, [this] {
    key_watch_.emplace(*client_, snapshot_,
                       kStandbyRestPerSurvey * (surroundings_.scheduler.now() - sweep_->began),
                       [this] { request_sweep(); });
    const bool all_running = std::ranges::all_of(snapshot_->topology.endports(), [&](auto endport) {
      return snapshot_->inventory.carries_traffic(endport);
    });
    must_start_afresh_ = true;
    end_sweep(Outcome::standing_by);
    request_sweep(all_running ? kStandbySurveyInterval : kEagerStandbySurveyInterval);
  });
}

}  // namespace weft::sm
