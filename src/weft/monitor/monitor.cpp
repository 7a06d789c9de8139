#include "weft/monitor/monitor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/console/lookup.hpp"
#include "weft/sm/apply/port_tally.hpp"

namespace weft::monitor {
namespace {

constexpr unsigned kRequestsPerCounterQuery = 5;
constexpr Duration kLookInterval = std::chrono::seconds(1);
constexpr Duration kEagerLookInterval = std::chrono::milliseconds(50);
constexpr Duration kTimeToSubscribe = std::chrono::seconds(15);
// Nodes that do not answer for their counters make a round slow.
constexpr Duration kWaitForCounters = std::chrono::seconds(15);

std::vector<Fault> note_waiting_guests(const discover::Snapshot& snapshot) {
  sm::PortTally waiting;
  for (const auto& adapter : *snapshot.virtual_adapters) {
    const PortRef host = find_host(snapshot.topology, *adapter);
    if (host && adapter->has_waiting_port())
      waiting.add(adapter->place, [&] {
        return snapshot.topology.name(host) + " has virtual ports that wait for a manager";
      });
  }
  std::vector<Fault> notes;
  waiting.report(notes, "OpenSM does not bring them up. weft does, with virt_enabled 2.");
  return notes;
}

}  // namespace

Monitor::Monitor(const Surroundings& surroundings, MonitorOptions options)
    : surroundings_(surroundings),
      options_(std::move(options)),
      started_(surroundings.scheduler.now()),
      faults_(*this, [this] { return surroundings_.scheduler.now(); }),
      storage_(surroundings.store, surroundings.scheduler, faults_),
      look_timer_(surroundings.scheduler) {
  watch_settings_.sweep_interval = options_.sweep_interval;
}

// What is destroyed later may still write to the log.
Monitor::~Monitor() {
  subscription_.reset();
  publisher_.reset();
}

Result<std::unique_ptr<Monitor>> Monitor::open(const Surroundings& surroundings,
                                               MonitorOptions options) {
  std::unique_ptr<Monitor> monitor(new Monitor(surroundings, std::move(options)));
  return monitor->assemble().map([&] { return std::move(monitor); });
}

Result<void> Monitor::assemble() {
  auto& [port, scheduler, store, plain_log] = surroundings_;
  Result<orders::Orders> orders = orders::Keeper::read(*storage_.journal());
  if (!orders) return fail(orders);
  keeper_.emplace(std::move(*orders), storage_, scheduler, options_.wall_clock);

  const unsigned for_counters = std::max(1U, options_.most_per_second / kRequestsPerCounterQuery);
  auto client = mad::SmpClient::open(
      port, scheduler, {.most_per_second = std::max(1U, options_.most_per_second - for_counters)});
  if (!client) return fail(client);
  client_ = std::move(*client);

  publisher_ = std::make_unique<console::Publisher>(
      console::Publisher::Options{.port = port,
                                  .scheduler = scheduler,
                                  .storage = storage_,
                                  .log = plain_log,
                                  .wall_clock = options_.wall_clock,
                                  .polling = {.interval = options_.counter_interval,
                                              .first_delay = {},
                                              .most_per_second = for_counters,
                                              .may_clear = false},
                                  .is_watched = true,
                                  .refresh = [this] { return refresh_standing(); }});
  if (!storage_.journal()->check_all_is_read())
    return fail("that state folder is a manager's. Give the monitor one of its own.");
  publisher_->ingredients().notes_odd_cabling = !options_.is_for_standby;
  publisher_->set_files(options_.files.names, options_.files.cabling_plan);

  routes_.emplace(
      *client_, !options_.is_for_standby, [this] { publish(); },
      [this] { lookout_->suspect_everything(); });
  lookout_.emplace(*client_, Lookout::Options{[this] { return options_.files.keys(); },
                                              options_.sweep_interval, !options_.is_for_standby,
                                              std::bind_front(&Monitor::on_sighting, this)});
  watch_.emplace(
      *client_, scheduler, watch_settings_,
      sm::Watch::Alarms{.on_change = std::bind_front(&Lookout::suspect, &*lookout_),
                        .on_wrong_table =
                            [this](Guid) {
                              if (routes_->is_current()) routes_->doubt();
                            },
                        .on_wrong_keys = std::bind_front(&Lookout::suspect_keys, &*lookout_),
                        .on_m_key = std::bind_front(&Lookout::note_m_key, &*lookout_)});
  // After a takeover, its subscription would have the new SA report to nobody.
  if (!options_.is_for_standby) subscribe();
  keep_looking();
  return {};
}

void Monitor::subscribe() {
  subscription_.reset();
  mad::SaOptions options;
  options.on_notice = std::bind_front(&Monitor::on_notice, this);
  options.on_subscribed = [this](std::span<const wire::Producer> producers) {
    is_subscribed_ = std::ranges::count(producers, wire::Producer::switch_node) != 0;
  };
  subscription_ =
      mad::SaClient::open(surroundings_.port, surroundings_.scheduler, std::move(options))
          .value_or(nullptr);
}

// A Report is only a hint where to look, so a false one costs a few Gets.
void Monitor::on_notice(const wire::Notice& notice) {
  using enum wire::TrapNumber;
  ++publisher_->ingredients().totals.traps;
  const std::shared_ptr<const console::View> view = publisher_->board().view();
  PortRef sender;
  switch (notice.trap_number()) {
    case gid_in_service:
    case gid_out_of_service:
      sender =
          view->hosts->endport_with(wire::decode<wire::GidDetails>(notice.details()).gid().guid);
      if (sender && sender.number != 0) sender = view->chart->topology.port(sender).peer;
      break;
    case link_state_changed:
      sender = console::find_lid(
          *view->chart, wire::decode<wire::LinkStateDetails>(notice.details()).switch_lid());
      break;
    case local_changes:
      sender = console::find_lid(*view->chart,
                                 wire::decode<wire::LocalChangeDetails>(notice.details()).lid());
      break;
    default: return;
  }
  if (sender) lookout_->suspect(view->chart->place_of(sender));
}

void Monitor::on_sighting(const Result<Sighting>& outcome) {
  console::Ingredients& ingredients = publisher_->ingredients();
  ++ingredients.totals.sweeps;
  sighting_ = outcome.value_or(Sighting());
  routes_->follow(sighting_);
  if (outcome) {
    // OpenSM forgets subscriptions when it restarts.
    if (sighting_.has_new_master) subscribe();
    publisher_->note_boots(sighting_.boots);
    return publish();
  }
  faults_.update(Fault::Topic::discovery,
                 {{.text = "The fabric cannot be seen: " + outcome.error().message,
                   .remedy = "The monitor keeps trying.",
                   .is_error = true}});
  ingredients.watched_findings.clear();
  watch_->follow(nullptr);
  publisher_->withdraw();
}

void Monitor::publish() {
  console::Ingredients& ingredients = publisher_->ingredients();
  if (!ingredients.subnet) publisher_->expect_first_view();
  ingredients.subnet = std::make_shared<const fabric::Subnet>(fabric::Subnet{
      sighting_.in_use, routes_->tables_for(*sighting_.in_use), sighting_.snapshot->inventory});
  // A standby would not hear of 'weft forget'.
  ingredients.forget = ingredients.forget || options_.is_for_standby;
  ingredients.policy = sighting_.policy;
  ingredients.reachable = sighting_.reachable;
  ingredients.young_links = sighting_.young_links;
  ingredients.watched_findings = judge_managers();
  std::ranges::copy(routes_->findings(), std::back_inserter(ingredients.watched_findings));

  std::vector<Fault> faults = sighting_.snapshot->faults;
  std::ranges::copy(routes_->faults(), std::back_inserter(faults));
  faults_.update(Fault::Topic::discovery, std::move(faults));
  if (ingredients.subnet->tables) watch_->follow(ingredients.subnet);
  publisher_->request_view();
}

std::vector<diag::Finding> Monitor::judge_managers() const {
  if (options_.is_for_standby) return {};
  std::vector<std::string_view> masters;
  for (const console::ManagerEntry& manager : sighting_.managers) {
    if (manager.state == wire::SmState::master) masters.push_back(manager.name);
  }
  if (masters.empty()) {
    return {{diag::FindingKind::no_master,
             diag::Gravity::error,
             {},
             "No subnet manager is master: nothing brings hosts up or repairs routes.",
             "Start the subnet manager."}};
  }
  if (masters.size() > 1) {
    return {{diag::FindingKind::two_masters,
             diag::Gravity::error,
             {},
             fmt::format("The managers on {} are each master, and undo each other's work.",
                         fmt::join(masters, " and ")),
             "Stop all but one, or give them the same sm_key."}};
  }
  if (is_subscribed_ || surroundings_.scheduler.now() - started_ < kTimeToSubscribe) return {};
  return {{diag::FindingKind::no_reports,
           diag::Gravity::note,
           {},
           "The SA sends this monitor no Reports, so changes show only at its next sweep.",
           "Let this port subscribe to traps at the SA, and run no other subscriber on it."}};
}

bool Monitor::refresh_standing() {
  console::Ingredients& ingredients = publisher_->ingredients();
  const auto found =
      sighting_.policy ? sighting_.policy->shared_policy() : publisher_->board().view()->files;
  const auto& orders = shown_orders_ ? shown_orders_ : keeper_->orders();
  const console::Standing now{
      .managers = sighting_.managers,
      .faults = faults_.open(),
      .notes = sighting_.snapshot ? note_waiting_guests(*sighting_.snapshot) : std::vector<Fault>(),
      .drained = orders->drained,
      .orders = orders,
      .files = found,
      .wanted = found,
      .is_reading_routes = !routes_->is_current(),
      .virtual_adapters = sighting_.snapshot ? sighting_.snapshot->virtual_adapters
                                             : fabric::no_virtual_adapters()};
  ingredients.drained_in_plan = now.drained;
  ingredients.totals.smps = client_->counters();
  return std::exchange(ingredients.standing, now) != now;
}

void Monitor::keep_looking() {
  const TimePoint now = surroundings_.scheduler.now();
  if (options_.on_watching && routes_->has_verdict()) {
    verdict_since_ = verdict_since_.value_or(now);
    if (options_.counter_interval == Duration() || publisher_->ingredients().counters->round != 0 ||
        now - *verdict_since_ > kWaitForCounters)
      publisher_->when_current(std::exchange(options_.on_watching, nullptr));
  }
  publisher_->look();
  look_timer_.start(options_.on_watching ? kEagerLookInterval : kLookInterval,
                    [this] { keep_looking(); });
}

void Monitor::follow(const console::Ingredients& standby) {
  shown_orders_ = standby.standing.orders;
  if (std::exchange(publisher_->ingredients().names, standby.names) != standby.names)
    publisher_->request_view();
}

void Monitor::reload(console::OnOutcome done) {
  const auto read = std::make_shared<Result<Files>>();
  surroundings_.scheduler.run_in_background(
      [read, read_files = options_.read_files] { *read = read_files(); },
      lifetime_.guard([this, read, done = std::move(done)] {
        const Result<void> outcome = read->map([this](const Files& files) {
          options_.files = files;
          publisher_->set_files(files.names, files.cabling_plan);
          lookout_->suspect_everything();
        });
        if (!outcome) warning("The files stay as they were: {}", outcome.error().message);
        publisher_->note_reload(outcome, {});
        done(outcome);
      }));
}

void Monitor::execute(const console::Command& command, console::Executor::Done done) {
  using Verb = console::Command::Verb;
  publisher_->record({diag::Gravity::note,
                      diag::name_place(*publisher_->board().view()->chart, command.part),
                      describe_command(command)});
  const auto conclude = [this, done = std::move(done)](const Result<void>& outcome) {
    publisher_->when_current(
        [done, outcome] { done(outcome.map([] { return std::vector<Guid>(); })); });
  };
  if (command.verb == Verb::reload) return reload(conclude);
  if (command.verb == Verb::acknowledge)
    return keeper_->decide(decision_of(command, nullptr, options_.wall_clock()), conclude);
  if (command.verb != Verb::forget)
    return conclude(fail("a monitor changes nothing in the fabric"));
  publisher_->ingredients().forget = true;
  publisher_->request_view();
  conclude({});
}

void Monitor::write(Severity severity, std::string_view line) {
  surroundings_.log.write(severity, line);
  if (publisher_) publisher_->remark(severity, line);
}

}  // namespace weft::monitor
