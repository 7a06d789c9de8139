#include "weft/app/sm_command.hpp"

#include <malloc.h>

#include <csignal>

#include "weft/app/administration.hpp"
#include "weft/app/daemon_log.hpp"
#include "weft/app/dry_run.hpp"
#include "weft/app/ops_service.hpp"
#include "weft/app/policy_keeper.hpp"
#include "weft/app/policy_settings.hpp"
#include "weft/app/sa_key.hpp"
#include "weft/app/service.hpp"
#include "weft/app/sim_preload.hpp"
#include "weft/app/sim_scenario.hpp"
#include "weft/app/sm_dumps.hpp"
#include "weft/app/sm_summary.hpp"
#include "weft/sm/manager.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft::app {
namespace {

/// Fills in from opensm.conf what the command line leaves open.
SmOptions with_file_options(SmOptions options, const PolicyKeeper& keeper) {
  const policy::Options& file = keeper.policy()->options;
  ConnectionOptions& place = options.connection;
  if (file.guid && place.guid.empty() && place.device.empty() && place.sim.empty()) {
    place.guid = fmt::format("{}", file.guid);
  }
  if (options.log_file.empty()) options.log_file = keeper.log_file();
  if (options.log_file.empty() && options.in_background && !keeper.is_simulated()) {
    options.log_file = "/var/log/weft.log";
  }
  if (options.dump_dir.empty()) options.dump_dir = keeper.dump_dir();
  options.ops.configured_name_map = file.node_name_map_name;
  return options;
}

/// Empty if nothing is to be kept.
std::string state_folder(const SmOptions& options) {
  const bool is_default = options.state_dir.empty() && options.connection.sim.empty();
  return is_default ? default_state_folder() : options.state_dir;
}

Result<std::unique_ptr<sm::Store>> open_state(const SmOptions& options) {
  const std::string folder = state_folder(options);
  return folder.empty() ? store::open_memory_store() : store::open_store(folder);
}

/// Holds each summary back until its dump is on disk, and ends the run of --once.
class SweepAnnouncer final : public sm::Observer {
 public:
  SweepAnnouncer(const SmOptions& options, Connection& connection, DaemonLog& log,
                 DumpKeeper& dumps)
      : once_(options.once),
        has_scenario_(!options.scenario.empty()),
        connection_(connection),
        dumps_(dumps),
        summary_(log, options.json) {}

  void on_phase(sm::Phase phase) override { summary_.on_phase(phase); }

  void on_sweep(const sm::SweepReport& report) override {
    dumps_.when_idle([this, report, print = summary_.finish(report)] {
      print();
      if (!once_ || report.outcome == sm::SweepReport::Outcome::unfinished) return;
      status_ = dumps_.failed()         ? ExitStatus::bad_input
                : report.faults.empty() ? ExitStatus::fine
                                        : ExitStatus::fabric_fault;
      if (!has_scenario_) connection_.stop();
    });
  }

  ExitStatus status() const { return status_; }

 private:
  bool once_;
  bool has_scenario_;  // which then ends the run
  Connection& connection_;
  DumpKeeper& dumps_;
  SweepSummary summary_;
  ExitStatus status_ = ExitStatus::fine;
};

void handle_signals(const SmOptions& options, Connection& connection, sm::Manager& manager,
                    mad::Task reload, DaemonLog& log) {
  for (const int signal_number : {SIGINT, SIGTERM}) {
    connection.on_signal(signal_number, [&] { manager.resign([&] { connection.stop(); }); });
  }
  connection.on_signal(SIGHUP, std::move(reload));
  connection.on_signal(SIGUSR1, [&] {
    if (const auto opened = log.open(options.log_file); !opened)
      log.warning("{}", opened.error().message);
  });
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

void note_routing_engine(const SmOptions& options, const PolicyKeeper& keeper, Log& log) {
  if (options.policy.routing_engine.empty() || keeper.policy()->options.routes_from_file) return;
  log.info("Using weft's routing in place of \"{}\": it fits any cabling, and is free of deadlock.",
           printable(options.policy.routing_engine));
}

Outcome manage(const SmOptions& options, PolicyKeeper& keeper, Service& service) {
  DaemonLog log;
  if (const auto opened = log.open(options.log_file); !opened) return fail(opened);
  note_routing_engine(options, keeper, log);
  // Declared first because it must outlast the connection's background work.
  Result<std::unique_ptr<sm::Store>> store;
  const auto opened =
      open_connection(options.connection, options.once ? Pace::one_shot : Pace::stays_up);
  if (!opened) return fail(opened);
  Connection& connection = **opened;
  store = open_state(options);
  if (!store) return fail(store);
  ObservedLog observed(log);
  const auto settings = keeper.begin(**store, observed);
  if (!settings) return fail(settings);

  DumpKeeper dumps({options.dump_dir, options.dump_for_ibdm}, connection.scheduler(), log);
  SweepAnnouncer announcer(options, connection, log, dumps);
  const auto manager = sm::Manager::start(
      {connection.port(), connection.scheduler(), **store, observed}, *settings, keeper.policy());
  if (!manager) return fail(manager);
  const auto administration = Administration::open(
      **manager, {connection.port(), connection.scheduler(), **store, observed},
      {.generate_key = [&] { return load_or_make_sa_key(state_folder(options), log); },
       .is_on_ibsim = connection.port_name().starts_with("ibsim")});
  if (!administration) return fail(administration);
  (*manager)->add_observer(keeper);
  (*manager)->add_observer(service);
  (*manager)->add_observer(dumps);
  (*manager)->add_observer(announcer);
  const auto scenario = load_scenario(options, connection, **manager, log);
  if (!scenario) return fail(scenario);
  const auto reload = [&](console::OnOutcome done) {
    keeper.reload(
        connection.scheduler(), [&](auto policy) { (*manager)->reload(std::move(policy)); },
        std::move(done));
  };
  Result<std::unique_ptr<OpsService>> ops;
  if (!options.once) {
    ops = OpsService::open(options.ops, {**manager, connection, **store, observed,
                                         state_folder(options), (*administration)->groups(), reload,
                                         [&] { return keeper.awaiting_restart(); }});
  }
  if (!ops) return fail(ops);
  const auto ignore = [](const Result<void>&) {};
  handle_signals(
      options, connection, **manager, [&] { *ops ? (*ops)->reload(ignore) : reload(ignore); }, log);

  log.info("Managing from {}.", connection.port_name());
  mad::Timer heartbeat(connection.scheduler());
  service.announce_ready(heartbeat);
  connection.run();
  (*administration)->administrator().flush();
  (*administration)->multicast().flush();
  return *scenario && (*scenario)->gave_up() ? ExitStatus::fabric_fault : announcer.status();
}

}  // namespace

Outcome run_sm(const SmOptions& flags) {
#ifdef M_ARENA_MAX
  // Any thread of the pool may plan. With a heap each, each would keep room for all the tables.
  mallopt(M_ARENA_MAX, 1);
#endif
  auto keeper = PolicyKeeper::load(flags.policy, !flags.connection.sim.empty());
  if (!keeper) return fail(keeper);
  if (!flags.create_config.empty()) {
    return write_options(keeper->policy()->options, flags.create_config).map([] {
      return ExitStatus::fine;
    });
  }
  const SmOptions options = with_file_options(flags, *keeper);
  if (options.dry_run) return run_dry_run(options, *keeper, state_folder(options));
  if (options.in_background && options.log_file.empty()) {
    return fail("in the background, a manager of a simulated fabric needs a log: add -f FILE.");
  }
  const auto service = Service::begin(options.in_background, options.pid_file);
  if (!service) return fail(service);
  return manage(options, *keeper, **service);
}

}  // namespace weft::app
