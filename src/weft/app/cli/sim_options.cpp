#include "weft/app/cli/commands.hpp"
#include "weft/app/sim/command.hpp"
#include "weft/serve/protocol.hpp"
#include "weft/sim/script/action.hpp"

namespace weft::app {
namespace {

constexpr const char* kNodeHelp =
    "Attach to this GUID, S-/H- name or description (default: the first host)";

void add_fabric_options(CLI::App& command, SimFabricOptions& options) {
  command
      .add_option("FABRIC", options.fabric,
                  "A fabric file, a shape, or an archive of 'weft report'")
      ->required()
      ->check(refuse_empty_value);
  command.add_flag("--hosts", options.hosts, "Hosts join their IPoIB groups, as Linux does");
  command.add_flag("--blank", options.blank, "Start without the LIDs in the file");
  add_name(command, "--scenario", "FILE", options.scenario, "Play these timed actions");
  add_name(command, "--capture", "FILE", options.capture,
           "Write every node's MADs to a pcap file, keys blanked");
  add_loss_option(command, options.loss);
  add_value(command, "--seed", "N", options.seed, "Seeds the losses and the habits");
  command.add_flag("--rough", options.rough, kRoughHelp);
  add_value(command, "--smp-queue", "N", options.smp_queue,
            "SMPs that a device holds (default: 64; rough: 4)")
      ->check(within(1, 65536));
  add_value(command, "--smp-time", "MICROSECONDS", options.smp_microseconds,
            "What one SMP takes it (default: 1; rough: 100)")
      ->check(within(0.001, 1e6));
  add_value(command, "--sysfs-time", "MICROSECONDS", options.sysfs_microseconds,
            "What each read of sysfs takes (default: 0; rough: 200)")
      ->check(within(0.0, 1e5));
  command.add_flag("--limit-requests", options.limits_requests,
                   "Hold back requests beyond 128 SMPs or 16 to the SA, as newer kernels do");
}

void add_client_socket_option(CLI::App& command, std::string& socket) {
  add_name(command, "--socket", "PATH", socket, "The server's socket")
      ->envname(serve::kSocketVariable)
      ->required();
}

void add_sim_run_command(CommandLine& line, CLI::App& sim) {
  CLI::App& command = *sim.add_subcommand(
      "run", "Start a fabric with weft as its manager, run a command or a shell in it, clean up");
  SimRunOptions& options = line.bind(command, run_sim_run);
  add_fabric_options(command, options);
  add_name(command, "--node", "NODE", options.node, kNodeHelp);
  command.add_option("COMMAND", options.command, "After --; the default is your shell");
  command.footer(
      "Examples:\n"
      "  weft sim run fat-tree:radix=8,leaves=4\n"
      "  weft sim run site.net -- iblinkinfo -l\n"
      "\n"
      "The exit status is the command's. A scenario starts with the command.");
}

void add_sim_serve_command(CommandLine& line, CLI::App& sim) {
  CLI::App& command =
      *sim.add_subcommand("serve", "Simulate a fabric, with no manager, until interrupted");
  SimServeOptions& options = line.bind(command, run_sim_serve);
  add_value(command, "--socket", "PATH", options.socket, "Listen here; only you can use it")
      ->required();
  add_fabric_options(command, options);
  command.footer(
      "Examples:\n"
      "  weft sim serve fat-tree:radix=36,pods=6 --socket sim.sock &\n"
      "  weft sim serve site.net --socket sim.sock --hosts --scenario faults.txt");
}

void add_sim_exec_command(CommandLine& line, CLI::App& sim) {
  CLI::App& command =
      *sim.add_subcommand("exec", "Run an unmodified libibumad program on a simulated node");
  SimExecOptions& options = line.bind(command, run_sim_exec);
  add_client_socket_option(command, options.socket);
  add_name(command, "--node", "NODE", options.node, kNodeHelp);
  command.add_option("COMMAND", options.command, "After --")->required();
  command.footer(
      "Examples:\n"
      "  weft sim exec --socket sim.sock -- weft sm &\n"
      "  weft sim exec --socket sim.sock --node leaf3 -- ibnetdiscover");
}

void add_sim_do_command(CommandLine& line, CLI::App& sim) {
  CLI::App& command = *sim.add_subcommand("do", "Change or examine a running simulated fabric");
  SimDoOptions& options = line.bind(command, run_sim_do);
  add_client_socket_option(command, options.socket);
  CLI::Option* action = command.add_option("ACTION", options.action, "One of those below");
  add_name(command, "--scenario", "FILE", options.scenario, "Start to play these timed actions")
      ->excludes(action);
  command.footer([] {
    return "Actions:\n" + sim::describe_actions() +
           "\n"
           "Examples:\n"
           "  weft sim do --socket sim.sock unlink leaf3 19\n"
           "  weft sim do --socket sim.sock probe 'node1 mlx5_0' 'node9 mlx5_0'\n"
           "\n"
           "Exit status: 0 fine, 1 packets were dropped or hosts lack something, 2 bad usage.";
  });
}

}  // namespace

void add_sim_commands(CommandLine& line) {
  CLI::App& sim = *line.program().add_subcommand(
      "sim", "Simulate a fabric that unmodified InfiniBand programs run on");
  sim.require_subcommand(1);
  sim.footer("To begin:\n  weft sim run fat-tree:radix=8,leaves=4 -- ibnetdiscover");
  add_sim_run_command(line, sim);
  add_sim_serve_command(line, sim);
  add_sim_exec_command(line, sim);
  add_sim_do_command(line, sim);
}

}  // namespace weft::app
