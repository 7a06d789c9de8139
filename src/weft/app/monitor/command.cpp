#include "weft/app/monitor/command.hpp"

#include <csignal>
#include <filesystem>

#include "weft/app/config/key_import.hpp"
#include "weft/app/config/policy_files.hpp"
#include "weft/app/config/policy_import.hpp"
#include "weft/app/ops/service.hpp"
#include "weft/app/process/daemon_log.hpp"
#include "weft/app/process/service.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/monitor/monitor.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft::app {
namespace {

/// --key-file, or else OpenSM's cache if that lists any port.
std::string choose_key_file(const LiveOptions& options) {
  if (!options.key_file.empty()) return options.key_file;
  const std::string cache =
      opensm_cache_folder(!options.connection.sim.empty() || has_preloaded_simulator());
  std::error_code absent;
  const bool has_list =
      !cache.empty() && std::filesystem::file_size(cache + "/guid2mkey", absent) > 0;
  return has_list && !absent ? cache : "";
}

/// A manager rewrites its list as ports come and go, so each survey looks whether it is new.
Result<monitor::KeyMaker> follow_keys(const LiveOptions& options, Guid own_port) {
  const auto last_change = [](const std::string& folder) {
    std::error_code absent;
    return std::pair(std::filesystem::last_write_time(folder + "/guid2mkey", absent),
                     std::filesystem::last_write_time(folder + "/neighbors", absent));
  };
  const std::string first_path = choose_key_file(options);
  auto read_at = last_change(first_path);
  Result<SurveyKeys> first = SurveyKeys::read(first_path);
  if (!first) return fail(first);
  return [=, keys = std::move(*first)]() mutable {
    const std::string path = choose_key_file(options);
    if (const auto changed = last_change(path);
        !path.empty() && std::exchange(read_at, changed) != changed) {
      if (Result<SurveyKeys> fresh = SurveyKeys::read(path)) keys = std::move(*fresh);
    }
    return keys.source(own_port);
  };
}

Result<monitor::Files> read_monitor_files(const MonitorCommandOptions& options, Guid own_port) {
  LoadedPolicy files;
  return load_node_names(options.ops.node_name_map, true, files)
      .and_then([&] { return load_plan(options.ops.plan, files); })
      .and_then([&] { return follow_keys(options.live, own_port); })
      .map([&](monitor::KeyMaker&& keys) {
        return monitor::Files{std::move(keys), std::move(files.names), files.cabling_plan};
      });
}

/// Empty if nothing is to be kept.
std::string choose_monitor_folder(const MonitorCommandOptions& options) {
  if (!options.state_dir.empty() || !options.live.connection.sim.empty()) return options.state_dir;
  const std::string usual = default_state_folder();
  return usual.empty() ? usual : usual + kMonitorSuffix;
}

void announce_watching(const console::View& view, Log& log) {
  const auto troubles = std::ranges::count_if(*view.findings, [](const diag::Finding& finding) {
    return finding.gravity != diag::Gravity::note;
  });
  log.info("WATCHING {} and {}; {}.", count_of(view.census.switches, "switch", "switches"),
           count_of(view.census.hosts, "host port"),
           troubles == 0 ? "all is well"
                         : fmt::format("'weft status' lists {}",
                                       count_of(static_cast<std::size_t>(troubles), "finding")));
}

}  // namespace

Outcome run_monitor(const MonitorCommandOptions& options) {
  DaemonLog log;
  if (const auto opened = log.open(options.log_file); !opened) return fail(opened);
  const auto service = Service::begin(false, "");
  if (!service) return fail(service);
  // Declared first because it must outlast the connection's background work.
  Result<std::unique_ptr<state::Store>> store;
  const auto opened = Connection::open(options.live.connection, Pace::stays_up);
  if (!opened) return fail(opened);
  Connection& connection = **opened;
  const auto read_files = [options, own_port = connection.port().status().gid.guid] {
    return read_monitor_files(options, own_port);
  };
  Result<monitor::Files> files = read_files();
  if (!files) return fail(files);
  const std::string folder = choose_monitor_folder(options);
  store = folder.empty() ? store::open_memory_store() : store::open_store(folder);
  if (!store) return fail(store);

  Result<std::unique_ptr<monitor::Monitor>> watcher;
  watcher = monitor::Monitor::open(
      {connection.port(), connection.scheduler(), **store, log},
      {.files = std::move(*files),
       .read_files = read_files,
       .wall_clock = wall_clock,
       .sweep_interval = std::chrono::seconds(options.sweep_seconds),
       .counter_interval = std::chrono::seconds(options.ops.counter_seconds),
       .most_per_second = options.rate.value_or(monitor::MonitorOptions::kUsualRate),
       .on_watching = [&] { announce_watching(*(*watcher)->publisher().board().view(), log); }});
  if (!watcher) return fail(watcher);
  monitor::Monitor& monitor = **watcher;
  const auto ops = OpsService::open(
      options.ops, folder,
      {monitor.publisher(), monitor.log(), std::bind_front(&monitor::Monitor::execute, &monitor)},
      connection);
  if (!ops) return fail(ops);

  for (const int number : {SIGINT, SIGTERM})
    connection.on_signal(number, [&] { connection.stop(); });
  connection.on_signal(SIGHUP, [&] { monitor.reload([](const Result<void>&) {}); });
  log.reopen_on_signal(connection, options.log_file);
  std::signal(SIGPIPE, SIG_IGN);
  log.info("Reading the fabric through {}. The monitor changes nothing in it.",
           connection.port_name());
  mad::Timer heartbeat(connection.scheduler());
  (*service)->announce_ready(heartbeat);
  connection.run();
  monitor.flush();
  if (!connection.loss()) return ExitStatus::fine;
  log.error("Not watching: {}.", connection.loss()->message);
  return ExitStatus::fabric_fault;
}

}  // namespace weft::app
