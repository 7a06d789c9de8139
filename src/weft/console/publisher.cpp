#include "weft/console/publisher.hpp"

#include <algorithm>

#include "weft/console/questions.hpp"

namespace weft::console {
namespace {

// Findings also end by growing old.
constexpr Duration kOldestView = std::chrono::seconds(30);
// A repair often takes two sweeps, one for each end of the cable.
constexpr Duration kSettlingTime = std::chrono::milliseconds(30);
// A fabric in turmoil spends at most a quarter of one core on views.
constexpr int kRestPerWork = 3;
constexpr std::size_t kMostRemarks = 100;

/// Has the history follow one composition. Only a view with a fabric is worth keeping.
void stage_history(const History& history, const Composer& composer, const View& previous,
                   const View& next) {
  if (!next.subnet) return;
  if (next.chart != previous.chart && !next.chart->changed_links) history.stage(next.chart);
  history.stage(composer.findings().lasting());
  history.stage(composer.cut_off_hosts());
}

}  // namespace

Publisher::Publisher(Options options)
    : options_(std::move(options)),
      history_(storage_.journal(),
               options_.wall_clock() - seconds(scheduler_.now().time_since_epoch())),
      board_(std::make_shared<Board>(
          View{.is_watched = options_.is_watched, .started = options_.wall_clock()})),
      compose_timer_(scheduler_) {
  if (options_.polling.interval != Duration::zero()) {
    poller_.emplace(options_.port, scheduler_, options_.polling, [this](auto round) {
      history_.stage(ingredients_.counters = std::move(round));
      request_view();
    });
  }
  composer_->inherit(history_.read_past(&log_));
  board_->replace_events(history_.read_events(&log_));
  take_errors(history_.read_errors(&log_));
}

void Publisher::take_errors(std::shared_ptr<const diag::Counters> counters) {
  if (poller_) poller_->start_from(ingredients_.counters = std::move(counters));
}

void Publisher::recall() {
  if (history_.has_masters_errors()) take_errors(history_.read_errors());
}

void Publisher::hold_polling(bool is_held) {
  if (poller_) poller_->hold(is_held);
}

void Publisher::withdraw() {
  ingredients_.subnet.reset();
  ingredients_.plan.reset();
  ingredients_.policy.reset();
  ingredients_.reachable.reset();
  if (poller_) poller_->follow(nullptr);
  request_view();
}

void Publisher::note_boots(std::set<Place> places) {
  if (places.empty()) return;
  const TimePoint now = scheduler_.now();
  diag::Excuses excuses = *ingredients_.excuses;
  std::erase_if(excuses.boots,
                [&](const auto& boot) { return now - boot.second > 2 * diag::kErrorSpellGap; });
  for (const Place& place : places) excuses.boots[place] = now;
  ingredients_.excuses = std::make_shared<const diag::Excuses>(std::move(excuses));
  ingredients_.fresh_boots.merge(places);
}

void Publisher::refresh() {
  is_stale_ = options_.refresh() || is_stale_ || history_.has_masters_events();
}

void Publisher::look() {
  refresh();
  if (is_stale_ || scheduler_.now() - ingredients_.now > kOldestView) request_view();
}

void Publisher::set_files(const std::optional<diag::NodeNames>& names,
                          std::shared_ptr<const diag::CablingPlan> cabling_plan) {
  if (!names && !cabling_plan) return;
  if (names) ingredients_.names = std::make_shared<const diag::NodeNames>(*names);
  ingredients_.cabling_plan = std::move(cabling_plan);
  ingredients_.redraw = true;
  request_view();
}

void Publisher::note_reload(const Result<void>& outcome,
                            std::vector<std::string> awaiting_restart) {
  ingredients_.reload = {std::move(awaiting_restart),
                         outcome ? "" : inert_line(outcome.error().message)};
  request_view();
}

void Publisher::note_unmanaged_ports(std::vector<UnmanagedPort> ports) {
  if (ports == ingredients_.unmanaged_ports) return;
  ingredients_.unmanaged_ports = std::move(ports);
  request_view();
}

void Publisher::remark(Severity severity, std::string_view line) {
  if (severity < Severity::warning) return;
  if (ingredients_.remarks.size() < kMostRemarks) {
    ingredients_.remarks.push_back(
        {severity == Severity::error ? diag::Gravity::error : diag::Gravity::warning,
         {},
         inert_line(line)});
  }
  request_view();
}

void Publisher::record(Event event) {
  log_.write(event.gravity == diag::Gravity::note ? Severity::info : Severity::warning, event.text);
  if (options_.is_following()) return;
  if (history_.has_masters_events()) board_->replace_events(history_.read_events());
  event.time = options_.wall_clock();
  board_->add(std::move(event));
  history_.stage(board_);
  storage_.save_soon(this, [] {});
}

void Publisher::take_history(const state::Shelves& told) {
  ingredients_.told_histories.push_back(History::worth_telling(told));
  ingredients_.redraw = true;
  request_view();
}

void Publisher::when_current(mad::Task task) {
  refresh();
  if (!is_stale_ && !composing_) return task();
  (is_stale_ ? awaiting_next_view_ : awaiting_this_view_).push_back(std::move(task));
  if (is_stale_) request_view();
}

void Publisher::request_view() {
  is_stale_ = true;
  const bool is_awaited = !awaiting_next_view_.empty();
  if (composing_ || (compose_timer_.running() && !is_awaited)) return;
  const Duration rest = std::max(kSettlingTime, rest_until_ - scheduler_.now());
  compose_timer_.start(is_awaited ? Duration::zero() : rest, [this] { compose_view(); });
}

void Publisher::compose_view() {
  refresh();
  is_stale_ = false;
  composing_ = true;
  awaiting_this_view_ = std::exchange(awaiting_next_view_, {});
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

void Publisher::on_composed(const std::vector<Event>& for_the_log) {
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
