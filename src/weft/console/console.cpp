#include "weft/console/console.hpp"

#include <algorithm>

#include "weft/console/losses.hpp"
#include "weft/console/questions.hpp"

namespace weft::console {
namespace {

using SweepOutcome = sm::SweepReport::Outcome;

// The election tells no observer of its changes.
constexpr Duration kLookInterval = std::chrono::seconds(1);
// What an unfinished sweep has left undone is no finding, unless the next ones fail too.
constexpr unsigned kUnfinishedSweepsPerView = 4;

}  // namespace

Console::Console(sm::Manager& manager, Office& office, const sm::Surroundings& surroundings,
                 const ConsoleOptions& options)
    : manager_(manager),
      office_(office),
      scheduler_(surroundings.scheduler),
      own_name_(options.own_name),
      own_guid_(surroundings.port.last_status().gid.guid),
      publisher_({.port = surroundings.port,
                  .scheduler = scheduler_,
                  .storage = surroundings.storage,
                  .log = surroundings.log,
                  .wall_clock = options.wall_clock,
                  .polling = {options.counter_interval},
                  .refresh = [this] { return look_at_manager(); },
                  .is_following = [&office] { return office.is_following(); }}),
      executor_({manager, office, scheduler_, surroundings.storage, options.wall_clock,
                 std::bind_front(&Console::when_current, this)}),
      look_timer_(scheduler_) {
  manager_.add_observer(*this);
  keep_looking();
}

void Console::note_loss(const orders::Loss& loss) {
  publisher_.record(describe_loss(*board().view(), loss));
}

void Console::execute(const Command& command, Executor::Done done) {
  publisher_.record({diag::Gravity::note, diag::name_place(*board().view()->chart, command.part),
                     describe_command(command)});
  if (command.verb == Command::Verb::forget) {
    ingredients_.forget = true;
    standby_watch_.forget();
    publisher_.request_view();
  }
  executor_.execute(
      command, [this, done = std::move(done),
                is_reload = command.verb == Command::Verb::reload](const CommandOutcome& outcome) {
        // A reload that fails has said so.
        if (!outcome && !is_reload)
          publisher_.record({.text = inert_line("Refused: " + outcome.error().message)});
        done(outcome);
      });
}

void Console::on_phase(sm::Phase phase) {
  publisher_.hold_polling(true);
  if (phase == sm::Phase::discover) executor_.note_sweep_begun();
  if (phase == sm::Phase::discover && unfinished_sweeps_ == 0) sweep_began_ = scheduler_.now();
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
  pending_subnet_.reset();
  pending_plan_.reset();
  publisher_.withdraw();
  executor_.give_up();
}

void Console::adopt_publication() {
  if (!ingredients_.subnet) publisher_.expect_first_view();
  ingredients_.subnet = std::exchange(pending_subnet_, nullptr);
  ingredients_.plan = std::exchange(pending_plan_, nullptr);
  ingredients_.policy = ingredients_.plan->policy;
  ingredients_.reachable = {ingredients_.plan, &ingredients_.plan->managed};
  ingredients_.drained_in_plan = pending_drained_;
  publisher_.note_boots(std::exchange(pending_boots_, {}));
}

void Console::time_sweep(const sm::SweepReport& report) {
  has_written_ = has_written_ || report.smps.sets != 0;
  was_full_ = was_full_ || report.was_full;
  if (report.outcome == SweepOutcome::unfinished) return;
  Totals& totals = ingredients_.totals;
  if (has_written_ && sweep_began_)
    (was_full_ ? totals.full_sweep_times : totals.repair_times)
        .add(seconds(scheduler_.now() - *sweep_began_));
  sweep_began_.reset();
  has_written_ = was_full_ = false;
}

void Console::on_sweep(const sm::SweepReport& report) {
  publisher_.hold_polling(false);
  ++ingredients_.totals.sweeps;
  time_sweep(report);
  if (report.plan && !report.plan->rejected_repair.empty()) ++ingredients_.totals.rejected_repairs;
  unfinished_sweeps_ = report.outcome == SweepOutcome::unfinished ? unfinished_sweeps_ + 1 : 0;
  if (pending_subnet_ && unfinished_sweeps_ % kUnfinishedSweepsPerView == 0) adopt_publication();
  publisher_.request_view();
  if (report.outcome == SweepOutcome::unfinished) return;
  ingredients_.has_sweep_failed = report.outcome == SweepOutcome::failed;
  ingredients_.is_whole =
      !ingredients_.has_sweep_failed && report.outcome != SweepOutcome::partly_up;
  executor_.note_sweep_ended(ingredients_.subnet && !ingredients_.has_sweep_failed);
}

void Console::on_trap(Lid sender, const wire::Notice& notice) {
  ++ingredients_.totals.traps;
  if (ingredients_.violations.note(*board().view(), sender, notice, scheduler_.now()))
    publisher_.request_view();
}

std::vector<ManagerEntry> Console::list_managers() const {
  std::vector<ManagerEntry> managers{
      {own_guid_, own_name_, manager_.settings().priority, manager_.state(), true}};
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

bool Console::look_at_manager() {
  ingredients_.totals.smps = manager_.smp_client().counters();
  ingredients_.totals.sa = office_.sa_counters();
  Standing now{.state = manager_.state(),
               .managers = list_managers(),
               .faults = manager_.open_faults(),
               .notes = manager_.notes(),
               .drained = manager_.drained(),
               .orders = office_.orders(),
               .files = office_.files(),
               .wanted = office_.wanted(),
               .is_following = office_.is_following()};
  if (now.state == wire::SmState::master) now.virtual_adapters = manager_.virtual_ports()->all();
  now.lost_partner = standby_watch_.look(now.managers, scheduler_.now());
  for (const ManagerEntry& entry : now.managers) {
    if (!entry.is_trusted || ingredients_.excuses->managers.contains(entry.port_guid)) continue;
    diag::Excuses excuses = *ingredients_.excuses;
    excuses.managers.insert(entry.port_guid);
    ingredients_.excuses = std::make_shared<const diag::Excuses>(std::move(excuses));
  }
  return std::exchange(ingredients_.standing, now) != now;
}

void Console::keep_looking() {
  if (!manager_.may_survey()) executor_.give_up();
  publisher_.look();
  look_timer_.start(kLookInterval, [this] { keep_looking(); });
}

}  // namespace weft::console
