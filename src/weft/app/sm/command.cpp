#include "weft/app/sm/command.hpp"

#include <malloc.h>

#include <csignal>
#include <cstring>

#include "weft/app/config/key_files.hpp"
#include "weft/app/config/site.hpp"
#include "weft/app/ops/api.hpp"
#include "weft/app/ops/service.hpp"
#include "weft/app/process/daemon_log.hpp"
#include "weft/app/process/service.hpp"
#include "weft/app/process/write_access.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/app/sim/scenario.hpp"
#include "weft/app/sm/dry_run.hpp"
#include "weft/app/sm/dumps.hpp"
#include "weft/app/sm/key_export.hpp"
#include "weft/app/sm/own_port.hpp"
#include "weft/app/sm/port_note.hpp"
#include "weft/app/sm/standby_map.hpp"
#include "weft/app/sm/summary.hpp"
#include "weft/daemon/daemon.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft::app {
namespace {

/// Fills in what the command line leaves open, from opensm.conf or by default. The state folder
/// stays empty if nothing is to be kept.
SmOptions with_defaults(SmOptions options, const Site& site) {
  const policy::Options& file = site.options();
  ConnectionOptions& place = options.connection;
  if (file.guid && place.guid.empty() && place.device.empty() && place.sim.empty()) {
    place.guid = fmt::format("{}", file.guid);
  }
  place.for_manager = true;
  if (options.log_file.empty()) options.log_file = site.log_file();
  if (options.log_file.empty() && options.in_background && !site.is_simulated()) {
    options.log_file = "/var/log/weft.log";
  }
  if (options.dump_dir.empty()) options.dump_dir = site.dump_dir();
  if (options.state_dir.empty() && place.sim.empty()) options.state_dir = default_state_folder();
  return options;
}

/// Holds each summary back until its dump is on disk, and ends the run of --once.
class SweepAnnouncer final : public sm::Observer {
 public:
  SweepAnnouncer(const SmOptions& options, Connection& connection, daemon::Daemon& daemon,
                 DaemonLog& log, DumpKeeper& dumps)
      : ends_run_(options.once && options.scenario.empty()),
        connection_(connection),
        daemon_(daemon),
        dumps_(dumps),
        summary_(log, options.json),
        look_timer_(connection.scheduler()) {}

  void on_phase(sm::Phase phase) override { summary_.on_phase(phase); }

  void on_sweep(const sm::SweepReport& report) override {
    using Outcome = sm::SweepReport::Outcome;
    is_up_ = report.outcome == Outcome::up;
    dumps_.when_idle([this, outcome = report.outcome, print = summary_.finish(report)] {
      print();
      if (!ends_run_ || outcome == Outcome::unfinished) return;
      stop_when_done();
    });
  }

  /// Of a run with --once, after the daemon has stored all that it can.
  ExitStatus status() const {
    if (dumps_.failed()) return ExitStatus::bad_input;
    return is_up_ && daemon_.open_faults().empty() ? ExitStatus::fine : ExitStatus::fabric_fault;
  }

 private:
  void stop_when_done() {
    constexpr Duration kLookInterval = std::chrono::milliseconds(10);
    if (daemon_.manager().is_busy_with_virtual_ports())
      return look_timer_.start(kLookInterval, [this] { stop_when_done(); });
    daemon_.administration().multicast().when_written([this] { connection_.stop(); });
  }

  bool ends_run_;
  Connection& connection_;
  daemon::Daemon& daemon_;
  DumpKeeper& dumps_;
  SweepSummary summary_;
  mad::Timer look_timer_;
  bool is_up_ = false;
};

void handle_signals(const SmOptions& options, Connection& connection, daemon::Daemon& daemon,
                    DaemonLog& log, SignalNet& signals) {
  const auto stop = [&] { daemon.resign([&] { connection.stop(); }); };
  for (const int signal_number : {SIGINT, SIGTERM}) connection.on_signal(signal_number, stop);
  if (signals.has_caught_stop()) stop();
  connection.on_signal(SIGHUP, [&] {
    daemon.reload([&](const Result<void>&) { daemon.manager().sweep_everything(); });
  });
  log.reopen_on_signal(connection, options.log_file);
  std::signal(SIGPIPE, SIG_IGN);
}

/// Null if there is none.
Result<std::unique_ptr<ScenarioPlayer>> load_scenario(const SmOptions& options,
                                                      Connection& connection, sm::Manager& manager,
                                                      Log& log) {
  if (options.scenario.empty()) return nullptr;
  auto player = ScenarioPlayer::load(options.scenario, connection, log);
  if (!player) return player;
  if (options.once) (*player)->stop_when_settled(manager.settings().sweep_interval);
  manager.add_observer(**player);
  return player;
}

void note_routing_engine(const SmOptions& options, const Site& site, Log& log) {
  if (options.policy.routing_engine.empty() || site.options().routes_from_file) return;
  log.info("Using weft's routing in place of \"{}\": it fits any cabling, and is free of deadlock.",
           printable(options.policy.routing_engine));
}

Result<std::unique_ptr<daemon::Daemon>> open_daemon(const SmOptions& options, const Site& site,
                                                    Connection& connection, state::Store& store,
                                                    Log& log) {
  const auto settings = site.settings(store, log);
  if (!settings) return fail(settings);
  const daemon::AdministrationOptions administration{
      .generate_key = [&] { return load_or_make_sa_key(options.state_dir, log); },
      .is_on_ibsim = connection.port_name().starts_with("ibsim"),
      .wall_clock = wall_clock};
  return daemon::Daemon::open(
      {connection.port(), connection.scheduler(), store, log},
      {.settings = *settings,
       .files = site.files(),
       .read_files = site.reader(),
       .administration = administration,
       .shares_journal = !administration.is_on_ibsim,
       .has_console = !options.once,
       .own_name = connection.port_name(),
       .counter_interval = std::chrono::seconds(options.ops.counter_seconds)});
}

OpsService::Subject subject_of(daemon::Daemon& daemon) {
  return {daemon.console().publisher(), daemon.log(),
          std::bind_front(&console::Console::execute, &daemon.console()),
          [&daemon] { return daemon.administration().groups().snapshot(); }};
}

void note_port(const SmOptions& options, const PortNote& note, Log& log) {
  if (options.state_dir.empty() || !options.connection.sim.empty()) return;
  if (const auto written = write_port_note(options.state_dir, note); !written) {
    log.warning("A restart may choose another port: {}", written.error().message);
  }
}

/// How one turn on an open port has ended.
struct Ending {
  ExitStatus status = ExitStatus::fine;
  Guid lost_port;  // if it is worth waiting for
};

Result<Ending> manage(const SmOptions& options, const Site& site, Service& service, DaemonLog& log,
                      SignalNet& signals) {
  if (const auto opened = log.open(options.log_file); !opened) return fail(opened);
  note_routing_engine(options, site, log);
  // Declared first because it must outlast the connection's background work.
  Result<std::unique_ptr<state::Store>> store;
  const auto opened =
      Connection::open(options.connection, options.once ? Pace::one_shot : Pace::stays_up);
  if (!opened) return fail(opened);
  Connection& connection = **opened;
  store =
      options.state_dir.empty() ? store::open_memory_store() : store::open_store(options.state_dir);
  if (!store) return fail(store);
  const auto assembled = open_daemon(options, site, connection, **store, log);
  if (!assembled) return fail(assembled);
  daemon::Daemon& daemon = **assembled;

  DumpKeeper dumps({options.dump_dir, options.dump_for_ibdm}, connection.scheduler(), log);
  KeyExport keys(options.state_dir.empty() ? "" : options.state_dir + "/keys",
                 connection.scheduler(), log);
  SweepAnnouncer announcer(options, connection, daemon, log, dumps);
  daemon.manager().add_observer(service);
  daemon.manager().add_observer(dumps);
  daemon.manager().add_observer(keys);
  daemon.manager().add_observer(announcer);
  const auto scenario = load_scenario(options, connection, daemon.manager(), log);
  if (!scenario) return fail(scenario);
  Result<std::unique_ptr<OpsService>> ops;
  if (!options.once)
    ops = OpsService::open(options.ops, options.state_dir, subject_of(daemon), connection);
  if (!ops) return fail(ops);
  std::optional<StandbyMap> map;
  if (*ops && !options.ops.http.empty()) map.emplace(daemon, connection, **ops, options.ops);
  handle_signals(options, connection, daemon, log, signals);

  const Guid own_port = connection.port().last_status().gid.guid;
  note_port(options, {own_port}, log);
  log.info("Managing from {}.", connection.port_name());
  mad::Timer heartbeat(connection.scheduler());
  service.announce_ready(heartbeat);
  connection.run();
  daemon.flush();
  keys.flush();
  if (connection.loss() && !signals.has_caught_stop()) {
    const bool waits = !options.once && !connection.simulated_network();
    log.error("Not managing: {}.{}", connection.loss()->message, waits ? " Waiting for it." : "");
    note_port(options, {own_port, true}, log);
    return Ending{ExitStatus::fabric_fault, waits ? own_port : Guid()};
  }
  if (*scenario && (*scenario)->gave_up()) return Ending{ExitStatus::fabric_fault};
  return Ending{options.once ? announcer.status() : ExitStatus::fine};
}

Result<Site> load_site(const SmOptions& flags) {
  return Site::load(flags.policy, flags.ops.node_name_map, flags.ops.plan,
                    !flags.connection.sim.empty());
}

/// As a restart would. The files are read again, lest a reload since the start be undone.
Result<Ending> manage_again(const SmOptions& flags, Guid port, Service& service, DaemonLog& log,
                            SignalNet& signals) {
  const auto site = load_site(flags);
  if (!site) return fail(site);
  SmOptions options = with_defaults(flags, *site);
  options.connection.guid = fmt::format("{}", port);
  // The device may have come back under another name.
  options.connection.device.clear();
  options.connection.port.reset();
  // Opening it again would empty the capture that shows the loss.
  if (!options.connection.capture.empty()) options.connection.capture += ".again";
  return manage(options, *site, service, log, signals);
}

Outcome keep_managing(const SmOptions& flags, const SmOptions& options, const Site& site,
                      Service& service) {
  DaemonLog log;
  SignalNet signals;
  Result<Ending> ending = manage(options, site, service, log, signals);
  while (ending && ending->lost_port) {
    const PortWait wait = await_port(ending->lost_port, Service::announce_port_loss(), signals);
    if (wait == PortWait::told_to_stop) return ExitStatus::fine;
    if (wait == PortWait::gave_up) {
      log.error("Port {} is not back. Exiting, to be restarted.", ending->lost_port);
      break;
    }
    ending = manage_again(flags, ending->lost_port, service, log, signals);
    if (!ending && log.has_file()) log.error("Cannot start again: {}", ending.error().message);
  }
  return ending.map([](const Ending& last) { return last.status; });
}

/// What a start would refuse, though a rehearsal or a dry run never gets to use it.
Result<void> check_unused_options(const SmOptions& options) {
  if (options.in_background && options.log_file.empty()) {
    return fail("in the background, a manager of a simulated fabric needs a log: add -f FILE.");
  }
  if (const int error = DaemonLog::foresee_error(options.log_file)) {
    return fail("cannot write the log {}: {}. Name another with -f.", options.log_file,
                std::strerror(error));
  }
  const std::string& folder = options.state_dir;
  if (const int error = folder.empty() ? 0 : foresee_folder_error(folder)) {
    return fail("cannot write to the state folder {}: {}. Name one that you own with --state-dir.",
                folder, std::strerror(error));
  }
  if (const int error = options.pid_file.empty() ? 0 : foresee_file_error(options.pid_file))
    return fail("cannot write the PID file {}: {}", options.pid_file, std::strerror(error));
  if (!options.ops.http.empty()) {
    if (const auto usable = http::check_address(options.ops.http); !usable) return fail(usable);
  }
  return check_api(options.ops.api);
}

}  // namespace

Outcome run_sm(const SmOptions& flags) {
#ifdef M_ARENA_MAX
  // Any thread of the pool may plan. With a heap each, each would keep room for all the tables.
  mallopt(M_ARENA_MAX, 1);
#endif
  const auto site = load_site(flags);
  if (!site) return fail(site);
  if (!flags.create_config.empty()) {
    return site->write_options(flags.create_config).map([] { return ExitStatus::fine; });
  }
  SmOptions options = with_defaults(flags, *site);
  if (const auto sound = check_unused_options(options); !sound) return fail(sound);
  const auto place = with_port_of_folder(options.connection, options.state_dir);
  if (!place) return fail(place);
  options.connection = *place;
  if (options.dry_run) return run_dry_run(options, *site);
  const auto service = Service::begin(options.in_background, options.pid_file);
  if (!service) return fail(service);
  return keep_managing(flags, options, *site, **service);
}

}  // namespace weft::app
