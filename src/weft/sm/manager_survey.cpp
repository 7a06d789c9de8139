// A sweep's first step: from the survey to the election and the reading of tables.

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/m_keys.hpp"
#include "weft/sm/manager.hpp"
#include "weft/sm/partition_guard.hpp"
#include "weft/sm/program_switches.hpp"

namespace weft::sm {
namespace {

constexpr unsigned kMostDoubtedSweeps = 4;
constexpr std::size_t kMostChangesLogged = 8;

std::string_view verb_for(CableChange::Kind kind) {
  switch (kind) {
    case CableChange::Kind::down: return "went down";
    case CableChange::Kind::up: return "came up";
    case CableChange::Kind::bounced: return "went down and came back";
  }
  return {};
}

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
  if (afresh) tables_->distrust_all();
  for (const Guid guid : std::exchange(wrong_tables_, {})) tables_->distrust(guid);
  fabric::Inventory previous = afresh ? fabric::Inventory() : std::move(snapshot_->inventory);
  destroy_in_background(surroundings_.scheduler, std::exchange(snapshot_, nullptr));

  sweep_ = std::make_shared<Sweep>(surroundings_.scheduler);
  sweep_->paths_seen = surroundings_.scheduler.now();
  sweep_->report.was_full = afresh || scope_.everything;
  sweep_->report.smps = client_->counters();
  enter(Phase::discover);
  std::vector<Secret> m_keys = settings_.former_m_keys;
  m_keys.insert(m_keys.begin(), settings_.m_key);
  sweep_->survey.emplace(
      *client_, std::move(m_keys), std::move(previous), std::exchange(scope_, {}),
      [this](Result<fabric::Inventory> found) { on_surveyed(std::move(found)); });
}

void Manager::on_surveyed(Result<fabric::Inventory> found) {
  sweep_->must_look_again = sweep_->survey->was_too_hasty();
  sweep_->survey.reset();
  if (!found) return lose_contact(found.error().message);
  const auto surveyed = std::make_shared<Surveyed>();
  surveyed->snapshot.inventory = std::move(*found);
  const auto work = [surveyed, history = history_] {
    surveyed->snapshot = discover::assemble_snapshot(std::move(surveyed->snapshot.inventory));
    surveyed->duplicates = find_duplicates(surveyed->snapshot);
    surveyed->changes = history->changes_in(surveyed->snapshot);
    surveyed->history = CablingHistory(surveyed->snapshot);
  };
  in_background(work, [this, surveyed] { on_assembled(std::move(*surveyed)); });
}

void Manager::on_assembled(Surveyed surveyed) {
  snapshot_ = std::make_shared<discover::Snapshot>(std::move(surveyed.snapshot));
  if (has_unconfirmed_duplicates(std::move(surveyed.duplicates)) || is_too_stale_to_take_over()) {
    scope_.everything = true;
    return end_sweep(Outcome::unfinished);
  }
  *history_ = std::move(surveyed.history);
  note_cabling_changes(surveyed.changes);
  faults_.update(Fault::Topic::discovery, snapshot_->faults);
  faults_.update(Fault::Topic::keys, foreign_m_key_faults(*snapshot_, settings_));
  const fabric::PortRef local = snapshot_->inventory.local;
  const fabric::PortRef first_hop =
      local.number == 0 ? local : snapshot_->topology.port(local).peer;
  if (first_hop && snapshot_->inventory.answers(first_hop)) return guard_partitions();
  lose_contact(
      snapshot_->inventory.port(local).is_up()
          ? "nothing answers at the other end of the manager's own cable. Check that device."
          : "the manager's own link is down. Check its cable.");
}

// A manager that was given no partition file would open a fabric that another has partitioned.
void Manager::guard_partitions() {
  sweep_->courier.emplace(*client_, settings_.m_key);
  if (!completed_plan_ && policy_->partitions == policy::open_partitions()) {
    find_partitioned_ports(*sweep_->courier, *snapshot_,
                           [this](fabric::PortRef port) { sweep_->partitioned.insert(port); });
  }
  sweep_->courier->then([this] {
    if (sweep_->partitioned.empty()) return elect();
    election_->abstain();
    withdraw();
    give_up(fmt::format(
        "it has partitions ({} is in one), and this manager has no partition file. Name that file "
        "with -P. To open the fabric, name one that says \"Default=0x7fff, ipoib : ALL=full ;\".",
        snapshot_->topology.name(*sweep_->partitioned.begin())));
  });
}

void Manager::elect() {
  election_->review(*snapshot_, are_paths_stale(), [this, sweep = std::weak_ptr(sweep_)] {
    if (sweep.expired()) return;
    election_->may_write() ? read_tables() : stand_by();
  });
}

// Cables that are moved under a survey's own paths can make any node look like two. So a duplicate
// is believed only when the next survey, of everything, finds it again.
bool Manager::has_unconfirmed_duplicates(std::set<Place> found) {
  const bool has_new = !std::ranges::includes(duplicates_, found);
  duplicates_ = std::move(found);
  // A node that keeps inventing them must not keep the fabric from being managed.
  doubted_sweeps_ = has_new ? doubted_sweeps_ + 1 : 0;
  return has_new && doubted_sweeps_ <= kMostDoubtedSweeps;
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

void Manager::note_cabling_changes(const std::vector<CableChange>& changes) {
  const TimePoint now = surroundings_.scheduler.now();
  health_.expire(now);
  health_.pardon_if([&](const Place& place) {
    const auto node = snapshot_->topology.find(place.first);
    return !node || snapshot_->inventory.answers({*node, 0});
  });
  if (!published_) return;

  std::size_t count = 0;
  for (const CableChange& change : changes) {
    if (change.kind != CableChange::Kind::up && taken_down_.erase(change.cable) == 0) {
      health_.note_upset(change.cable, change.name, "keeps going down", now);
    }
    if (health_.is_unstable(change.cable) || ++count > kMostChangesLogged) continue;
    surroundings_.log.info("The link {} {}.", change.name, verb_for(change.kind));
  }
  if (count > kMostChangesLogged) {
    surroundings_.log.info("So did {}.", count_of(count - kMostChangesLogged, "more link"));
  }
  has_news_ = has_news_ || count != 0;
}

void Manager::read_tables() {
  tables_->reconcile(*snapshot_);
  // No order of writes is safe around a table that is not known.
  read_unknown_blocks(*sweep_->courier, *snapshot_, *tables_,
                      health_.exclusions(surroundings_.scheduler.now()).barred,
                      [this](fabric::NodeIndex node, const mad::Failure& failure) {
                        sweep_->unreadable.try_emplace(
                            {node, 0},
                            fmt::format("could not read its table: {}", to_string(failure)));
                      });
  sweep_->courier->then([this] {
    if (sweep_->unreadable.empty()) return begin_planning();
    note_failures(sweep_->unreadable);
    end_sweep(Outcome::unfinished);
  });
}

// A standby notes the LIDs that the master has given out, for ports that lose theirs just as it
// takes over.
void Manager::stand_by() {
  faults_.update(Fault::Topic::plan, {});
  const auto work = [snapshot = snapshot_, ledger = ledger_] {
    // What cannot be saved now stays in the ledger, and is saved with the next change.
    std::ignore = ledger->record(snapshot->topology, [&](fabric::PortRef endport) {
      return snapshot->inventory.carries_traffic(endport);
    });
  };
  in_background(work, [this] {
    const bool all_running = std::ranges::all_of(snapshot_->topology.endports(), [&](auto endport) {
      return snapshot_->inventory.carries_traffic(endport);
    });
    must_start_afresh_ = true;
    end_sweep(Outcome::standing_by);
    request_sweep(all_running ? kStandbySurveyInterval : kEagerStandbySurveyInterval);
  });
}

}  // namespace weft::sm
