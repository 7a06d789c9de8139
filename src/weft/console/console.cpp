#include "weft/console/console.hpp"

#include <algorithm>

#include "weft/console/losses.hpp"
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

/// Has the history follow one composition. Only a master's view is worth keeping.
void stage_history(const History& history, const Composer& composer, const View& previous,
                   const View& next) {
  if (!next.subnet) return;
  if (next.chart != previous.chart && !next.chart->changed_links) history.stage(next.chart);
  history.stage(composer.findings().lasting());
  history.stage(composer.cut_off_hosts());
}

}  // namespace

Console::Console(sm::Manager& manager, Office& office, const sm::Surroundings& surroundings,
                 ConsoleOptions options)
    : manager_(manager),
      office_(office),
      scheduler_(surroundings.scheduler),
      log_(surroundings.log),
      storage_(surroundings.storage),
      options_(std::move(options)),
      own_guid_(surroundings.port.last_status().gid.guid),
      executor_({manager, office, scheduler_, storage_, options_.wall_clock,
                 std::bind_front(&Console::when_current, this)}),
      history_(storage_.journal(),
               options_.wall_clock() - seconds(scheduler_.now().time_since_epoch())),
      board_(std::make_shared<Board>(View{.started = options_.wall_clock()})),
      composer_(std::make_shared<Composer>()),
      compose_timer_(scheduler_),
      look_timer_(scheduler_) {
  if (options_.counter_interval != Duration::zero()) {
    poller_.emplace(surroundings.port, scheduler_, options_.counter_interval, [this](auto round) {
      history_.stage(ingredients_.counters = std::move(round));
      request_view();
    });
  }
  composer_->inherit(history_.read_past(&log_));
  board_->replace_events(history_.read_events(&log_));
  take_errors(history_.read_errors(&log_));
  manager_.add_observer(*this);
  keep_looking();
}

void Console::take_errors(std::shared_ptr<const diag::Counters> counters) {
  if (poller_) poller_->start_from(ingredients_.counters = std::move(counters));
}

void Console::on_recall() {
  if (history_.has_masters_errors()) take_errors(history_.read_errors());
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
  if (ingredients_.remarks.size() < kMostRemarks) {
    ingredients_.remarks.push_back(
        {severity == Severity::error ? diag::Gravity::error : diag::Gravity::warning,
         {},
         inert_line(line)});
  }
  request_view();
}

void Console::record(Event event) {
  log_.write(event.gravity == diag::Gravity::note ? Severity::info : Severity::warning, event.text);
  if (office_.is_following()) return;
  if (history_.has_masters_events()) board_->replace_events(history_.read_events());
  event.time = options_.wall_clock();
  board_->add(std::move(event));
  history_.stage(board_);
  storage_.save_soon(this, [] {});
}

void Console::note_loss(const orders::Loss& loss) { record(describe_loss(*board_->view(), loss)); }

void Console::take_history(const state::Shelves& told) {
  ingredients_.told_histories.push_back(History::worth_telling(told));
  ingredients_.redraw = true;
  request_view();
}

void Console::when_current(mad::Task task) {
  look_at_manager();
  if (!is_stale_ && !composing_) return task();
  (is_stale_ ? awaiting_next_view_ : awaiting_this_view_).push_back(std::move(task));
  if (is_stale_) request_view();
}

void Console::execute(const Command& command, Executor::Done done) {
  record({diag::Gravity::note, diag::name_place(*board_->view()->chart, command.part),
          describe_command(command)});
  if (command.verb == Command::Verb::forget) {
    ingredients_.forget = true;
    standby_watch_.forget();
    request_view();
  }
  executor_.execute(
      command, [this, done = std::move(done),
                is_reload = command.verb == Command::Verb::reload](const CommandOutcome& outcome) {
        // A reload that fails has said so.
        if (!outcome && !is_reload)
          record({.text = inert_line("Refused: " + outcome.error().message)});
        done(outcome);
      });
}

void Console::on_phase(sm::Phase phase) {
  if (poller_) poller_->hold(true);
  if (phase == sm::Phase::discover) executor_.note_sweep_begun();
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
  executor_.give_up();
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
  executor_.note_sweep_ended(ingredients_.subnet && !ingredients_.has_sweep_failed);
}

void Console::on_trap(Lid sender, const wire::Notice& notice) {
  ++ingredients_.totals.traps;
  if (ingredients_.violations.note(*board_->view(), sender, notice, scheduler_.now()))
    request_view();
}

std::vector<ManagerEntry> Console::list_managers() const {
  std::vector<ManagerEntry> managers{
      {own_guid_, options_.own_name, manager_.settings().priority, manager_.state(), true}};
  for (const sm::PeerStatus& peer : manager_.peers())
    managers.push_back(
        {peer.port_guid, peer.name, peer.priority, peer.state, false, peer.is_trusted});
  for (const follow::Fellow& fellow : office_.fellows()) {
    const auto entry = std::ranges::find(managers, fellow.port, &ManagerEntry::port_guid);
    if (entry != managers.end()) entry->fellow = fellow;
  }
  if (manager_.state() == wire::SmState::master) managers.front().fellow = {own_guid_};
  if (managers.front().fellow) managers.front().fellow->badge = office_.badge();
  return managers;
}

void Console::look_at_manager() {
  Standing now{.state = manager_.state(),
               .managers = list_managers(),
               .faults = manager_.open_faults(),
               .notes = manager_.notes(),
               .drained = manager_.drained(),
               .orders = office_.orders(),
               .files = office_.files(),
               .wanted = office_.wanted(),
               .is_following = office_.is_following()};
  now.lost_partner = standby_watch_.look(now.managers, scheduler_.now());
  for (const ManagerEntry& entry : now.managers) {
    if (!entry.is_trusted || ingredients_.excuses->managers.contains(entry.port_guid)) continue;
    diag::Excuses excuses = *ingredients_.excuses;
    excuses.managers.insert(entry.port_guid);
    ingredients_.excuses = std::make_shared<const diag::Excuses>(std::move(excuses));
  }
  is_stale_ = is_stale_ || now != ingredients_.standing || history_.has_masters_events();
  ingredients_.standing = std::move(now);
}

void Console::keep_looking() {
  if (!manager_.may_survey()) executor_.give_up();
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
      [from = ingredients_, board = board_, composer = composer_, for_the_log, history = history_] {
        const std::shared_ptr<const View> previous = board->view();
        if (history.has_masters_events()) board->replace_events(history.read_events());
        if (from.subnet && history.has_masters_past()) composer->inherit(history.read_past());
        for (const state::Shelves& told : from.told_histories) {
          composer->add_to_chart(told);
          for (Event& event : History::list_unknown_events(*board, told))
            board->add(std::move(event));
        }
        Composer::Work work = composer->compose(from, *previous);
        stage_history(history, *composer, *previous, work.view);
        *for_the_log = std::move(work.for_the_log);
        if (from.standing.is_following) work.events.clear();
        const bool has_events = !work.events.empty() || !from.told_histories.empty();
        board->post(std::make_shared<const View>(std::move(work.view)), std::move(work.events));
        if (has_events) history.stage(board);
      },
      lifetime_.guard([this, for_the_log] { on_composed(*for_the_log); }));
  ingredients_.remarks.clear();
  ingredients_.fresh_boots.clear();
  ingredients_.told_histories.clear();
  ingredients_.redraw = ingredients_.forget = false;
}

void Console::on_composed(const std::vector<Event>& for_the_log) {
  composing_ = false;
  storage_.save_soon(this, [] {});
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
