#include "weft/console/console.hpp"

#include <algorithm>
#include <limits>

#include "weft/console/questions.hpp"

namespace weft::console {
namespace {

using SweepOutcome = sm::SweepReport::Outcome;

// The election tells no observer of its changes.
constexpr Duration kLookInterval = std::chrono::seconds(1);
// Findings also end by growing old.
constexpr Duration kOldestView = std::chrono::seconds(30);
// A repair often takes two sweeps, one for each end of the cable.
constexpr Duration kSettlingTime = std::chrono::milliseconds(30);
// A fabric in turmoil spends at most a quarter of one core on views.
constexpr int kRestPerWork = 3;
// What an unfinished sweep has left undone is no finding, unless the next ones fail too.
constexpr unsigned kUnfinishedSweepsPerView = 4;
constexpr std::size_t kMostRemarks = 100;
constexpr std::uint64_t kAnySweep = std::numeric_limits<std::uint64_t>::max();
constexpr std::string_view kCutOffKind = "cut-off host";

std::set<Guid> load_cut_off_hosts(state::Journal& journal, Log& log) {
  std::set<Guid> ports;
  const auto read = journal.read(kCutOffKind, [&](const state::Record& each) {
    return each.value.empty() && ports.emplace(each.key[0]).second;
  });
  if (!read)
    log.warning("Hosts that a reload has cut off may go unreported: {}", read.error().message);
  return ports;
}

void save_cut_off_hosts(state::Journal& journal, const std::set<Guid>& ports) {
  state::Records records;
  for (const Guid port : ports) records.push_back({{port.value}});
  journal.stage(kCutOffKind, std::move(records));
  std::ignore = journal.flush();
}

}  // namespace

Console::Console(sm::Manager& manager, const sm::Surroundings& surroundings, ConsoleOptions options)
    : manager_(manager),
      scheduler_(surroundings.scheduler),
      log_(surroundings.log),
      storage_(surroundings.storage),
      options_(std::move(options)),
      own_guid_(surroundings.port.last_status().gid.guid),
      board_(std::make_shared<Board>(View{.started = options_.wall_clock()})),
      composer_(std::make_shared<Composer>(load_cut_off_hosts(*storage_.journal(), log_))),
      compose_timer_(scheduler_),
      look_timer_(scheduler_) {
  if (options_.counter_interval != Duration::zero()) {
    poller_.emplace(surroundings.port, scheduler_, options_.counter_interval, [this](auto round) {
      ingredients_.counters = std::move(round);
      request_view();
    });
  }
  manager_.add_observer(*this);
  keep_looking();
}

void Console::set_names(diag::NodeNames names) {
  ingredients_.names = std::make_shared<const diag::NodeNames>(std::move(names));
  ingredients_.redraw = true;
  request_view();
}

void Console::note_reload(const Result<void>& outcome, std::vector<std::string> awaiting_restart) {
  ingredients_.reload = {std::move(awaiting_restart),
                         outcome ? "" : inert_line(outcome.error().message)};
  request_view();
}

void Console::note_unmanaged_ports(std::vector<UnmanagedPort> ports) {
  if (ports == ingredients_.unmanaged_ports) return;
  ingredients_.unmanaged_ports = std::move(ports);
  request_view();
}

void Console::remark(Severity severity, std::string_view line) {
  if (severity < Severity::warning) return;
  add_remark({severity == Severity::error ? diag::Gravity::error : diag::Gravity::warning,
              {},
              inert_line(line)});
}

void Console::add_remark(Event event) {
  if (ingredients_.remarks.size() < kMostRemarks) ingredients_.remarks.push_back(std::move(event));
  request_view();
}

void Console::when_current(mad::Task task) {
  look_at_manager();
  if (!is_stale_ && !composing_) return task();
  (is_stale_ ? awaiting_next_view_ : awaiting_this_view_).push_back(std::move(task));
  if (is_stale_) request_view();
}

void Console::execute(const Command& command, OnOutcome done) {
  const std::string line = describe_command(command);
  log_.info("{}", line);
  add_remark({diag::Gravity::note, diag::name_place(*board_->view()->chart, command.part), line});
  const bool drains = command.verb == Command::Verb::drain;
  switch (command.verb) {
    case Command::Verb::reload:
      return options_.reload([this, done = std::move(done)](const Result<void>& outcome) {
        outcome ? await_sweep(done) : done(outcome);
      });
    case Command::Verb::forget:
      ingredients_.forget = true;
      standby_watch_.forget();
      manager_.forget_absent_hosts();
      request_view();
      break;
    case Command::Verb::rebalance: manager_.rebalance(); break;
    case Command::Verb::drain:
    case Command::Verb::restore:
      if (manager_.drained().contains(command.part) == drains) {
        manager_.suspect(command.part);  // nothing changes, but a sweep confirms that
      }
      manager_.drain(command.part, drains);
      break;
  }
  await_sweep(std::move(done));
}

void Console::await_sweep(OnOutcome done) {
  sweep_waiters_.push_back({sweeps_begun_ + 1, std::move(done)});
}

void Console::release_sweep_waiters(std::uint64_t last) {
  for (SweepWaiter& waiter : std::exchange(sweep_waiters_, {})) {
    if (waiter.sweep > last) {
      sweep_waiters_.push_back(std::move(waiter));
      continue;
    }
    mad::Task finish = lifetime_.guard(
        [this, done = std::move(waiter.done)] { when_current([done] { done({}); }); });
    const bool is_programmed = ingredients_.subnet && !ingredients_.has_sweep_failed;
    is_programmed ? options_.await_multicast(std::move(finish)) : finish();
  }
}

void Console::on_phase(sm::Phase phase) {
  if (poller_) poller_->hold(true);
  if (phase == sm::Phase::discover) ++sweeps_begun_;
  if (phase != sm::Phase::plan) return;
  if (!ingredients_.first_grants && !manager_.tenancy().history.empty()) {
    ingredients_.first_grants = manager_.tenancy().history.front();
  }
  drained_when_planning_ = manager_.drained();
}

void Console::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                         const std::shared_ptr<const sm::Plan>& plan) {
  pending_subnet_ = subnet;
  pending_plan_ = plan;
  pending_drained_ = drained_when_planning_;
}

void Console::on_boots(const std::set<Place>& places) {
  pending_boots_.insert(places.begin(), places.end());
}

void Console::on_withdraw() {
  ingredients_.first_grants.reset();
  ingredients_.subnet = pending_subnet_ = nullptr;
  ingredients_.plan = pending_plan_ = nullptr;
  if (poller_) poller_->follow(nullptr);
  request_view();
  release_sweep_waiters(kAnySweep);
}

void Console::adopt_publication() {
  if (!ingredients_.subnet) board_->expect_first_view();
  ingredients_.subnet = std::exchange(pending_subnet_, nullptr);
  ingredients_.plan = std::exchange(pending_plan_, nullptr);
  ingredients_.drained_in_plan = pending_drained_;
  if (pending_boots_.empty()) return;

  const TimePoint now = scheduler_.now();
  diag::Excuses excuses = *ingredients_.excuses;
  std::erase_if(excuses.boots,
                [&](const auto& boot) { return now - boot.second > 2 * diag::kErrorSpellGap; });
  for (const Place& place : pending_boots_) excuses.boots[place] = now;
  ingredients_.excuses = std::make_shared<const diag::Excuses>(std::move(excuses));
  ingredients_.fresh_boots.merge(std::exchange(pending_boots_, {}));
}

void Console::on_sweep(const sm::SweepReport& report) {
  if (poller_) poller_->hold(false);
  ++ingredients_.totals.sweeps;
  if (report.plan && !report.plan->rejected_repair.empty()) ++ingredients_.totals.rejected_repairs;
  unfinished_sweeps_ = report.outcome == SweepOutcome::unfinished ? unfinished_sweeps_ + 1 : 0;
  if (pending_subnet_ && unfinished_sweeps_ % kUnfinishedSweepsPerView == 0) adopt_publication();
  request_view();
  if (report.outcome == SweepOutcome::unfinished) return;
  ingredients_.has_sweep_failed = report.outcome == SweepOutcome::failed;
  ingredients_.is_whole =
      !ingredients_.has_sweep_failed && report.outcome != SweepOutcome::partly_up;
  release_sweep_waiters(sweeps_begun_);
}

void Console::on_trap(Lid sender, const wire::Notice& notice) {
  ++ingredients_.totals.traps;
  if (ingredients_.violations.note(*board_->view(), sender, notice, scheduler_.now()))
    request_view();
}

void Console::look_at_manager() {
  Standing now{.state = manager_.state(),
               .faults = manager_.open_faults(),
               .notes = manager_.notes(),
               .drained = manager_.drained()};
  now.managers.push_back(
      {own_guid_, options_.own_name, manager_.settings().priority, now.state, true});
  for (const sm::PeerStatus& peer : manager_.peers()) {
    now.managers.push_back(
        {peer.port_guid, peer.name, peer.priority, peer.state, false, peer.is_trusted});
  }
  now.lost_partner = standby_watch_.look(now.managers, scheduler_.now());
  for (const ManagerEntry& entry : now.managers) {
    if (!entry.is_trusted || ingredients_.excuses->managers.contains(entry.port_guid)) continue;
    diag::Excuses excuses = *ingredients_.excuses;
    excuses.managers.insert(entry.port_guid);
    ingredients_.excuses = std::make_shared<const diag::Excuses>(std::move(excuses));
  }
  is_stale_ = is_stale_ || now != ingredients_.standing;
  ingredients_.standing = std::move(now);
}

void Console::keep_looking() {
  if (!manager_.may_survey()) release_sweep_waiters(kAnySweep);
  look_at_manager();
  if (is_stale_ || scheduler_.now() - ingredients_.now > kOldestView) request_view();
  look_timer_.start(kLookInterval, [this] { keep_looking(); });
}

void Console::request_view() {
  is_stale_ = true;
  const bool is_awaited = !awaiting_next_view_.empty();
  if (composing_ || (compose_timer_.running() && !is_awaited)) return;
  const Duration rest = std::max(kSettlingTime, rest_until_ - scheduler_.now());
  compose_timer_.start(is_awaited ? Duration::zero() : rest, [this] { compose_view(); });
}

void Console::compose_view() {
  look_at_manager();
  is_stale_ = false;
  composing_ = true;
  awaiting_this_view_ = std::exchange(awaiting_next_view_, {});
  ingredients_.totals.smps = manager_.smp_client().counters();
  ingredients_.now = scheduler_.now();
  ingredients_.wall_time = options_.wall_clock();

  const auto for_the_log = std::make_shared<std::vector<Event>>();
  scheduler_.run_in_background(
      [from = ingredients_, board = board_, composer = composer_, for_the_log,
       journal = storage_.journal()] {
        const std::set<Guid> cut_off_before = composer->cut_off_hosts();
        Composer::Work work = composer->compose(from, *board->view());
        if (composer->cut_off_hosts() != cut_off_before)
          save_cut_off_hosts(*journal, composer->cut_off_hosts());
        *for_the_log = std::move(work.for_the_log);
        board->post(std::make_shared<const View>(std::move(work.view)), std::move(work.events));
      },
      lifetime_.guard([this, for_the_log] { on_composed(*for_the_log); }));
  ingredients_.remarks.clear();
  ingredients_.fresh_boots.clear();
  ingredients_.redraw = ingredients_.forget = false;
}

void Console::on_composed(const std::vector<Event>& for_the_log) {
  composing_ = false;
  storage_.report();
  const TimePoint now = scheduler_.now();
  rest_until_ = now + kRestPerWork * (now - ingredients_.now);
  for (const Event& event : for_the_log) {
    log_.write(event.gravity == diag::Gravity::note ? Severity::info : Severity::warning,
               event.text);
  }
  const std::shared_ptr<const View> view = board_->view();
  if (poller_ && view->subnet && ingredients_.subnet) poller_->follow(view->chart);
  if (is_stale_) request_view();
  for (const mad::Task& task : std::exchange(awaiting_this_view_, {})) task();
}

}  // namespace weft::console
