#include "weft/app/sim/command.hpp"

#include <csignal>
#include <cstdio>

#include "weft/app/sim/preload.hpp"
#include "weft/app/sim/service.hpp"
#include "weft/serve/client.hpp"

namespace weft::app {

Outcome run_sim_serve(const SimServeOptions& options) {
  host::EventLoop loop;
  const auto service = SimService::start(loop, options, options.socket);
  if (!service) return fail(service);
  std::signal(SIGPIPE, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM}) loop.on_signal(signal, [&loop] { loop.stop(); });
  // Under nohup a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) loop.on_signal(SIGHUP, [&loop] { loop.stop(); });

  fmt::print("Simulator ready on {}: {}.\n", options.socket, (*service)->describe());
  std::fflush(stdout);
  (*service)->play_scenario();
  loop.run();
  return ExitStatus::fine;
}

Outcome run_sim_exec(const SimExecOptions& options) {
  const Result<Guid> node = serve::find_served_node(options.socket, options.node);
  if (!node) return fail(node);
  const Result<std::string> shim = find_shim();
  if (!shim) return fail(shim);
  exec_attached(*shim, options.socket, *node, options.command);
}

Outcome run_sim_do(const SimDoOptions& options) {
  if (!options.scenario.empty()) {
    Result<LineReader> lines = LineReader::open(options.scenario, sim::kMaxScenarioBytes);
    if (!lines) return fail(lines);
    const Result<void> accepted = serve::request_scenario(options.socket, std::move(*lines));
    if (!accepted) return fail(accepted);
    return ExitStatus::fine;
  }
  const Result<sim::Report> report = serve::request_action(options.socket, options.action);
  if (!report) return fail(report);
  fmt::print("{}", report->text);
  return report->is_fault ? ExitStatus::fabric_fault : ExitStatus::fine;
}

}  // namespace weft::app
