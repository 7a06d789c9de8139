// A sweep's plan, and what all its steps share: background work, failures, progress and the end.

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/manager.hpp"

namespace weft::sm {
namespace {

constexpr Duration kProgressInterval = std::chrono::seconds(1);
constexpr Duration kFirstRetryDelay = std::chrono::milliseconds(10);
constexpr unsigned kMostRetryDoublings = 10;

mad::SmpCounters operator-(const mad::SmpCounters& a, const mad::SmpCounters& b) {
  return {a.gets - b.gets, a.sets - b.sets, a.retries - b.retries, a.timeouts - b.timeouts};
}

}  // namespace

bool Manager::are_paths_stale() const {
  return surroundings_.scheduler.now() - sweep_->paths_seen > mad::kQuickestReplug;
}

void Manager::begin_planning() {
  enter(Phase::plan);
  Exclusions exclusions = health_.exclusions(surroundings_.scheduler.now());
  exclusions.avoided.insert(drained_.begin(), drained_.end());

  tenancy_->note_programming();
  const auto planned = std::make_shared<Planned>();
  const auto work = [planned, exclusions, snapshot = snapshot_, settings = settings_,
                     policy = tenancy_->policy(), archivist = archivist_,
                     state = Archivist::State{drained_, tenancy_->record()}, tables = tables_,
                     cache = cache_, previous = plan_, requests = std::exchange(requests_, {})] {
    const PlanInput input{*snapshot,
                          settings,
                          policy,
                          exclusions,
                          archivist->lids(),
                          archivist->cables(),
                          state.tenancy.history,
                          *tables,
                          previous.get(),
                          requests,
                          cache.get()};
    // A LID is on disk before it is in a port, and the disk can work while routes are found.
    planned->plan = make_plan(input, [&](const Plan& plan) {
      if (!plan.lost_trunks) archivist->lids().record(*plan.topology);
      planned->saved = archivist->save(state);
    });
    if (planned->plan)
      planned->transition =
          plan_transition(*planned->plan, *snapshot, *tables, previous.get(), cache.get());
  };
  in_background(work, [this, planned] { on_planned(std::move(*planned)); });
}

void Manager::save_in_background(mad::Task work, mad::Task done) {
  const auto saved = std::make_shared<Result<void>>();
  in_background(
      [work = std::move(work), saved, archivist = archivist_,
       state = Archivist::State{drained_, tenancy_->record()}] {
        work();
        *saved = archivist->save(state);
      },
      [this, saved, done = std::move(done)] {
        note_saved(*saved);
        done();
      });
}

void Manager::note_saved(const Result<void>& saved) {
  has_unsaved_ = !saved;
  std::vector<Fault> faults;
  if (!saved)
    faults.push_back({fmt::format("Changes are not stored yet: {}", saved.error().message)});
  faults_.update(Fault::Topic::store, faults);
}

void Manager::in_background(mad::Task work, mad::Task done) {
  is_busy_in_background_ = true;
  surroundings_.scheduler.run_in_background(
      std::move(work),
      [this, done = std::move(done), alive = std::weak_ptr(alive_), sweep = std::weak_ptr(sweep_)] {
        if (alive.expired()) return;
        is_busy_in_background_ = false;
        if (!sweep.expired()) return done();
        if (sweep_wanted_) request_sweep();
      });
}

void Manager::on_planned(Planned planned) {
  if (!planned.plan) return give_up(planned.plan.error().message);
  note_saved(planned.saved);
  // If the disk was full before this start too, a policy may have been written but never stored.
  if (!planned.saved && !plan_ && !planned.plan->inlets.empty() &&
      tenancy_->record().history.size() > 1) {
    tenancy_->forget_history();
    return end_sweep(Outcome::unfinished);
  }
  faults_.update(Fault::Topic::plan, planned.plan->faults);
  const auto previous =
      std::exchange(plan_, std::make_shared<const Plan>(std::move(*planned.plan)));
  sweep_->report.plan = plan_;
  sweep_->transition = std::move(planned.transition);
  explain_plan(previous.get());
  begin_programming();
}

// Whatever stops working traffic is logged first.
void Manager::explain_plan(const Plan* previous) {
  Log& log = surroundings_.log;
  if (!plan_->rejected_repair.empty()) {
    log.error(
        "The verifier rejected a repair ({}), so all routes are made afresh. This is a bug in "
        "weft: please report it with the output of ibnetdiscover.",
        plan_->rejected_repair);
  }
  for (const std::string& cut : plan_->cuts) {
    if (!previous || std::ranges::count(previous->cuts, cut) == 0) log.warning("{}", cut);
  }
  if (const std::size_t paused = sweep_->transition.paused_entries()) {
    log.info("Pausing {} while the tables change, since no order of writes is free of deadlock{}.",
             count_of(paused, "route"),
             plan_->reordered ? " (the order of the switches has changed)" : "");
  }
}

void Manager::note_failures(const Failures& failures) {
  const TimePoint now = surroundings_.scheduler.now();
  std::set<Place> failed;
  for (const auto& [ref, failure] : failures) {
    const Place place = fabric::place_of(snapshot_->topology, ref);
    scope_.places.emplace(place.first, 0);
    failed.insert(place);
    const bool is_lossy = failure.is_timeout && ref != snapshot_->inventory.local;
    health_.note_failure(
        place,
        fmt::format("{} {}: {}. Check that device.", snapshot_->topology.name(ref),
                    is_lossy ? "loses too many SMPs, and counts as silent" : "is left out",
                    failure.text),
        is_lossy, now);
  }
  health_.note_success_except(failed, now);
}

// While this manager is cut off, another may take its place and go again.
void Manager::lose_contact(const std::string& fault) {
  election_->step_back();
  tenancy_->lose_contact();
  withdraw();
  give_up(fault);
}

void Manager::give_up(const std::string& fault) {
  faults_.update(Fault::Topic::plan, {{fmt::format("The subnet cannot be managed: {}", fault)}});
  end_sweep(Outcome::failed);
}

void Manager::end_sweep(Outcome outcome) {
  SweepReport report = std::move(sweep_->report);
  sweep_.reset();
  progress_timer_.stop();
  faults_.update(Fault::Topic::links, health_.faults());
  report.outcome = outcome;
  report.smps = client_->counters() - report.smps;
  report.faults = faults_.open();
  if (outcome != Outcome::unfinished) {
    const bool differs = std::exchange(last_outcome_, outcome) != outcome;
    report.is_news = std::exchange(has_news_, false) || differs;
  }

  const bool must_retry = outcome == Outcome::unfinished || outcome == Outcome::failed ||
                          (has_unsaved_ && outcome != Outcome::standing_by);
  failed_sweeps_ = must_retry ? failed_sweeps_ + 1 : 0;
  if (outcome == Outcome::failed) scope_.everything = true;
  if (sweep_wanted_ || !early_hints_.empty()) {
    request_sweep();
  } else if (must_retry) {
    request_sweep(kFirstRetryDelay * (1U << std::min(failed_sweeps_ - 1, kMostRetryDoublings)));
  }
  const TimePoint now = surroundings_.scheduler.now();
  if (const auto when = health_.next_change(now)) {
    health_timer_.start(*when - now, [this, is_ignoring = !health_.ignored(now).empty()] {
      scope_.everything |= is_ignoring;
      request_sweep();
    });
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
