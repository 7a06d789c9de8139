#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/drain_list.hpp"
#include "weft/sm/focus.hpp"
#include "weft/sm/m_keys.hpp"
#include "weft/sm/manager.hpp"
#include "weft/sm/partition_guard.hpp"
#include "weft/sm/policy_faults.hpp"
#include "weft/sm/program_partitions.hpp"
#include "weft/sm/program_ports.hpp"
#include "weft/sm/program_switches.hpp"

namespace weft::sm {
namespace {

using Outcome = SweepReport::Outcome;

constexpr Duration kProgressInterval = std::chrono::seconds(1);
constexpr Duration kFirstRetryDelay = std::chrono::milliseconds(10);
// No cable can be moved, and train again, within this time.
constexpr Duration kQuickestReplug = std::chrono::seconds(1);
constexpr unsigned kMostDoubtedSweeps = 4;
constexpr unsigned kMostRetryDoublings = 10;
constexpr std::size_t kMostChangesLogged = 8;

mad::SmpCounters operator-(const mad::SmpCounters& a, const mad::SmpCounters& b) {
  return {a.gets - b.gets, a.sets - b.sets, a.retries - b.retries, a.timeouts - b.timeouts};
}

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
  snapshot_.reset();

  sweep_ = std::make_shared<Sweep>();
  sweep_->paths_seen = surroundings_.scheduler.now();
  sweep_->report.was_full = afresh || scope_.everything;
  sweep_->report.smps = client_->counters();
  enter(Phase::discover);
  std::vector<Secret> m_keys = settings_.former_m_keys;
  m_keys.insert(m_keys.begin(), settings_.m_key);
  sweep_->survey.emplace(
      *client_, std::move(m_keys), std::move(previous), std::exchange(scope_, {}),
      [this](Result<discover::Snapshot> snapshot) { on_surveyed(std::move(snapshot)); });
}

void Manager::on_surveyed(Result<discover::Snapshot> snapshot) {
  sweep_->must_look_again = sweep_->survey->was_too_hasty();
  sweep_->survey.reset();
  if (!snapshot) return lose_contact(snapshot.error().message);
  snapshot_ = std::make_shared<discover::Snapshot>(std::move(*snapshot));
  if (has_unconfirmed_duplicates() || is_too_stale_to_take_over()) {
    scope_.everything = true;
    return end_sweep(Outcome::unfinished);
  }
  note_cabling_changes();
  faults_.update(FaultLog::Source::discovery, snapshot_->faults);
  faults_.update(FaultLog::Source::keys, foreign_m_key_faults(*snapshot_, settings_));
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
  election_->review(*snapshot_, [this, sweep = std::weak_ptr(sweep_)] {
    if (sweep.expired()) return;
    election_->may_write() ? read_tables() : stand_by();
  });
}

// Cables that are moved under a survey's own paths can make any node look like two. So a duplicate
// is believed only when the next survey, of everything, finds it again.
bool Manager::has_unconfirmed_duplicates() {
  std::set<Place> found;
  for (fabric::NodeIndex node = 0; node < snapshot_->inventory.nodes.size(); ++node) {
    for (PortNumber number = 1; number <= snapshot_->topology.node(node).port_count; ++number) {
      if (snapshot_->inventory.port({node, number}).link_trouble != fabric::Trouble::duplicate)
        continue;
      found.insert(discover::place_of(snapshot_->topology, {node, number}));
    }
  }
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
                        surroundings_.scheduler.now() - sweep_->paths_seen > kQuickestReplug;
  has_surveyed_again_ = is_stale && !has_surveyed_again_;
  must_start_afresh_ = must_start_afresh_ || has_surveyed_again_;
  return has_surveyed_again_;
}

void Manager::note_cabling_changes() {
  const TimePoint now = surroundings_.scheduler.now();
  health_.expire(now);
  health_.pardon_if([&](const Place& place) {
    const auto node = snapshot_->topology.find(place.first);
    return !node || snapshot_->inventory.answers({*node, 0});
  });
  const std::vector<CableChange> changes = history_.update(*snapshot_);
  if (!published_) return;

  std::size_t count = 0;
  for (const CableChange& change : changes) {
    if (change.kind != CableChange::Kind::up) {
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

void Manager::begin_planning() {
  enter(Phase::plan);
  Exclusions exclusions = health_.exclusions(surroundings_.scheduler.now());
  exclusions.avoided.insert(drained_.begin(), drained_.end());

  const bool afresh = std::exchange(must_rebalance_, false);
  const auto planned = std::make_shared<Planned>();
  if (has_unsaved_) planned->drained = drained_;

  const auto work = [=, &store = surroundings_.store, snapshot = snapshot_, settings = settings_,
                     policy = policy_, ledger = ledger_, tables = tables_, previous = plan_] {
    if (planned->drained) planned->saved = save_drained(store, *planned->drained);
    planned->plan = make_plan({*snapshot, settings, policy, exclusions, ledger->known(), *tables,
                               previous.get(), afresh});
    if (!planned->plan) return;
    planned->transition = plan_transition(*planned->plan, *snapshot, *tables, previous.get());
    // A LID is on disk before it is in a port.
    const Result<void> recorded = ledger->record(*planned->plan->topology);
    if (!recorded) planned->saved = recorded;
  };
  in_background(work, [this, planned] { on_planned(std::move(*planned)); });
}

void Manager::in_background(mad::Task work, mad::Task done) {
  planning_ = true;
  surroundings_.scheduler.run_in_background(
      std::move(work),
      [this, done = std::move(done), alive = std::weak_ptr(alive_), sweep = std::weak_ptr(sweep_)] {
        if (alive.expired()) return;
        planning_ = false;
        if (!sweep.expired()) return done();
        if (sweep_wanted_) request_sweep();
      });
}

// A standby notes the LIDs that the master has given out, for ports that lose theirs just as it
// takes over.
void Manager::stand_by() {
  faults_.update(FaultLog::Source::plan, {});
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

void Manager::on_planned(Planned planned) {
  if (!planned.plan) return give_up(planned.plan.error().message);
  has_unsaved_ = !planned.saved || (has_unsaved_ && planned.drained != drained_);
  std::vector<discover::Fault> store_faults;
  if (!planned.saved) {
    store_faults.push_back(
        {fmt::format("Changes are not stored yet: {}", planned.saved.error().message)});
  }
  faults_.update(FaultLog::Source::store, store_faults);
  faults_.update(FaultLog::Source::plan, planned.plan->faults);
  plan_ = sweep_->report.plan = std::make_shared<const Plan>(std::move(*planned.plan));
  sweep_->transition = std::move(planned.transition);
  if (const std::size_t paused = sweep_->transition.schedule.paused_entries;
      paused != 0 && has_news_) {
    surroundings_.log.info(
        "Pausing {} while the tables change, since no order of writes is free of deadlock{}.",
        count_of(paused, "route"),
        plan_->reordered ? " (the order of the switches has changed)" : "");
  }

  enter(Phase::program);
  sweep_->programming.emplace(Programming{.courier = *sweep_->courier,
                                          .settings = settings_,
                                          .plan = *plan_,
                                          .inventory = snapshot_->inventory,
                                          .tables = *tables_,
                                          .out_of_touch = out_of_touch_,
                                          .published = completed_plan_.get()});
  sweep_->programming->focus = choose_focus(*sweep_->programming);
  sweep_->stages = list_stages();
  run_next_stage();
}

// Nothing is activated before what it relies on: a trunk has tables behind it before routes cross
// it, and a host has its partitions, its routes and an SA before it can send.
std::deque<Stage> Manager::list_stages() {
  const auto activate = [](LinkEnds ends) {
    return [=](Programming& job) { activate_links(job, ends); };
  };
  const auto write = [](const std::vector<routing::BlockWrite>& writes) {
    return [&writes](Programming& job) { write_blocks(job, writes); };
  };
  std::deque<Stage> stages{replace_former_m_keys};
  const auto add = [&](const std::vector<Stage>& more) {
    stages.insert(stages.end(), more.begin(), more.end());
  };
  for (Observer* observer : observers_) {
    add({[this, observer](Programming& job) {
      observer->on_plan(plan_, job.inventory, job.courier.hold());
    }});
  }
  add({reset_unknown_links, program_local_endport, program_endports, program_switch_ports});
  add({arm_links, confirm_armed_links, clear_above_tops, program_switch_info});
  add(partition_stages());
  add({program_idle_tables, write(sweep_->transition.before_activation),
       activate(LinkEnds::trunks)});
  for (const auto& step : sweep_->transition.schedule.steps) add({write(step)});
  add({program_remaining_blocks, [this](Programming&) { publish(); }});
  add({activate(LinkEnds::facing_hosts), activate(LinkEnds::hosts), reregister_clients});
  return stages;
}

void Manager::run_next_stage() {
  if (sweep_->stages.empty() || sweep_->programming->halted) return finish_programming();
  if (surroundings_.scheduler.now() - sweep_->paths_seen > kQuickestReplug) {
    confirm_switches(*sweep_->programming);
    return sweep_->courier->then([this] {
      sweep_->paths_seen = surroundings_.scheduler.now();
      run_next_stage();
    });
  }
  const Stage stage = std::move(sweep_->stages.front());
  sweep_->stages.pop_front();
  stage(*sweep_->programming);
  sweep_->courier->then([this] { run_next_stage(); });
}

void Manager::publish() {
  published_ = std::make_shared<const fabric::Subnet>(
      fabric::Subnet{plan_->topology,
                     {plan_->routes, &plan_->routes->tables},
                     snapshot_->inventory,
                     {plan_->routes, &plan_->routes->lanes}});
  sweep_->sets_when_published = client_->counters().sets;
  endport_by_lid_.assign(plan_->routes->tables.top_lid().value + 1, {});
  for (const fabric::PortRef ref : plan_->topology->endports()) {
    endport_by_lid_[plan_->topology->port(ref).lid.value] = ref;
  }
  watch_->follow(published_);
  for (Observer* observer : observers_) observer->on_publish(published_, plan_);
}

void Manager::finish_programming() {
  Programming& job = *sweep_->programming;
  if (!job.halted) {
    note_settled_nodes(job);
    if (client_->counters().sets != sweep_->sets_when_published) publish();
    completed_plan_ = plan_;
    if (plan_->awaits_lanes) must_rebalance_ = has_news_ = true;
    std::erase_if(out_of_touch_, [&](const Place& place) { return !plan_->manages(place); });
    if (sweep_->must_look_again) watch_->look();
    faults_.update(FaultLog::Source::policy, policy_faults(*plan_, snapshot_->inventory));
    watch_->recheck(job.to_recheck);
  } else {
    for (const fabric::PortRef ref : job.to_recheck) {
      scope_.places.emplace(job.topology().node(ref.node).guid, 0);
    }
  }
  history_.note_states(snapshot_->inventory);
  scope_.add(job.changed);
  note_failures(job.failures);
  if (!job.failures.empty() || !job.changed.empty() || plan_->awaits_lanes)
    return end_sweep(Outcome::unfinished);
  end_sweep(plan_->whole ? Outcome::up : Outcome::partly_up);
}

void Manager::note_failures(const Failures& failures) {
  const TimePoint now = surroundings_.scheduler.now();
  if (failures.empty()) health_.note_success(now);
  for (const auto& [ref, why] : failures) {
    const Place place = discover::place_of(snapshot_->topology, ref);
    scope_.places.emplace(place.first, 0);
    const bool silent = ref.number == 0 && !snapshot_->inventory.answers(ref);
    health_.note_failure(
        place,
        fmt::format("{} is left out: {}. Check that device.", snapshot_->topology.name(ref), why),
        silent, now);
  }
}

// While this manager is cut off, another may take its place and go again.
void Manager::lose_contact(const std::string& fault) {
  election_->step_back();
  withdraw();
  give_up(fault);
}

void Manager::give_up(const std::string& fault) {
  faults_.update(FaultLog::Source::plan,
                 {{fmt::format("The subnet cannot be managed: {}", fault)}});
  end_sweep(Outcome::failed);
}

void Manager::end_sweep(Outcome outcome) {
  SweepReport report = std::move(sweep_->report);
  sweep_.reset();
  progress_timer_.stop();
  faults_.update(FaultLog::Source::links, health_.faults());
  report.outcome = outcome;
  report.smps = client_->counters() - report.smps;
  report.faults = faults_.open();
  if (outcome != Outcome::unfinished) {
    const bool differs = std::exchange(last_outcome_, outcome) != outcome;
    report.is_news = std::exchange(has_news_, false) || differs;
  }

  const bool must_retry =
      outcome == Outcome::unfinished || outcome == Outcome::failed || has_unsaved_;
  failed_sweeps_ = must_retry ? failed_sweeps_ + 1 : 0;
  if (outcome == Outcome::failed) scope_.everything = true;
  if (sweep_wanted_ || !early_hints_.empty()) {
    request_sweep();
  } else if (must_retry) {
    request_sweep(kFirstRetryDelay * (1U << std::min(failed_sweeps_ - 1, kMostRetryDoublings)));
  }
  const TimePoint now = surroundings_.scheduler.now();
  if (const auto when = health_.next_change(now)) {
    health_timer_.start(*when - now, [this] { request_sweep(); });
  }
  for (Observer* observer : observers_) observer->on_sweep(report);
}

void Manager::enter(Phase phase) {
  for (Observer* observer : observers_) observer->on_phase(phase);
  progress_timer_.start(kProgressInterval, [this, phase] { show_progress(phase); });
}

void Manager::show_progress(Phase phase) {
  const mad::SmpCounters smps = client_->counters() - sweep_->report.smps;
  if (phase == Phase::plan) {
    surroundings_.log.progress(
        "Routing {}", count_of(snapshot_->topology.switches().size(), "switch", "switches"));
  } else {
    surroundings_.log.progress("{}: {} so far",
                               phase == Phase::discover ? "Discovering" : "Programming",
                               count_of(smps.gets + smps.sets, "SMP"));
  }
  progress_timer_.start(kProgressInterval, [this, phase] { show_progress(phase); });
}

}  // namespace weft::sm
