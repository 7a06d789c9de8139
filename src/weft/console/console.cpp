#include "weft/console/console.hpp"

#include <algorithm>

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

}  // namespace

Console::Console(sm::Manager& manager, const sm::Surroundings& surroundings, ConsoleOptions options)
    : manager_(manager),
      scheduler_(surroundings.scheduler),
      log_(surroundings.log),
      options_(std::move(options)),
      own_guid_(surroundings.port.status().gid.guid),
      board_(std::make_shared<Board>(View{.started = options_.wall_clock()})),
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
      return when_current([done = std::move(done)] { done({}); });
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
  if (!ingredients_.subnet) return when_current([done = std::move(done)] { done({}); });
  sweep_waiters_.push_back({plans_begun_ + 1, std::move(done)});
}

void Console::release_sweep_waiters(const Result<void>& outcome) {
  for (SweepWaiter& waiter : std::exchange(sweep_waiters_, {})) {
    if (outcome && waiter.plan > plans_begun_) {
      sweep_waiters_.push_back(std::move(waiter));
    } else {
      options_.await_multicast(
          [this, done = std::move(waiter.done), outcome, alive = std::weak_ptr(alive_)] {
            if (!alive.expired()) when_current([done, outcome] { done(outcome); });
          });
    }
  }
}

void Console::hold_polling(bool held) {
  if (poller_) poller_->hold(held);
}

void Console::on_phase(sm::Phase phase) {
  hold_polling(true);
  if (phase != sm::Phase::plan) return;
  ++plans_begun_;
  drained_when_planning_ = manager_.drained();
}

void Console::on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                         const std::shared_ptr<const sm::Plan>& plan) {
  pending_subnet_ = subnet;
  pending_plan_ = plan;
  pending_drained_ = drained_when_planning_;
}

void Console::on_withdraw() {
  ingredients_.subnet = pending_subnet_ = nullptr;
  ingredients_.plan = pending_plan_ = nullptr;
  if (poller_) poller_->follow(nullptr);
  request_view();
  release_sweep_waiters(fail("this manager is no longer the master"));
}

void Console::on_sweep(const sm::SweepReport& report) {
  hold_polling(false);
  ++ingredients_.totals.sweeps;
  unfinished_sweeps_ = report.outcome == SweepOutcome::unfinished ? unfinished_sweeps_ + 1 : 0;
  if (pending_subnet_ && unfinished_sweeps_ % kUnfinishedSweepsPerView == 0) {
    if (!ingredients_.subnet) board_->expect_first_view();
    ingredients_.subnet = std::exchange(pending_subnet_, nullptr);
    ingredients_.plan = std::exchange(pending_plan_, nullptr);
    ingredients_.drained_in_plan = pending_drained_;
  }
  request_view();
  if (report.outcome == SweepOutcome::unfinished) return;
  const bool failed = report.outcome == SweepOutcome::failed;
  ingredients_.is_whole = !failed && report.outcome != SweepOutcome::partly_up;
  release_sweep_waiters(failed ? fail("the sweep that was to apply it failed; see 'weft status'")
                               : Result<void>());
}

void Console::on_trap(Lid sender, const wire::Notice& notice) {
  ++ingredients_.totals.traps;
  if (ingredients_.violations.note(sender, notice, scheduler_.now())) request_view();
}

void Console::look_at_manager() {
  Standing now{
      .state = manager_.state(), .faults = manager_.open_faults(), .drained = manager_.drained()};
  now.managers.push_back(
      {own_guid_, options_.own_name, manager_.settings().priority, now.state, true});
  for (const sm::PeerStatus& peer : manager_.peers()) {
    now.managers.push_back({peer.port_guid, peer.name, peer.priority, peer.state});
  }
  is_stale_ = is_stale_ || now != ingredients_.standing;
  ingredients_.standing = std::move(now);
}

void Console::keep_looking() {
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
      [from = ingredients_, board = board_, composer = composer_, for_the_log] {
        Composer::Work work = composer->compose(from, *board->view());
        *for_the_log = std::move(work.for_the_log);
        board->post(std::make_shared<const View>(std::move(work.view)), std::move(work.events));
      },
      [this, alive = std::weak_ptr(alive_), for_the_log] {
        if (!alive.expired()) on_composed(*for_the_log);
      });
  ingredients_.remarks.clear();
  ingredients_.redraw = ingredients_.forget = false;
}

void Console::on_composed(const std::vector<Event>& for_the_log) {
  composing_ = false;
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
