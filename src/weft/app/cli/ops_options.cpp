#include "weft/app/cli/commands.hpp"
#include "weft/app/ops/command.hpp"
#include "weft/app/sm/command.hpp"

namespace weft::app {
namespace {

constexpr const char* kAnyNameHelp = "A name, GUID or LID";

struct OpsCommand {
  CLI::App& app;
  OpsOptions& options;

  void add_node_and_port() const {
    app.add_option("NODE", options.node, kAnyNameHelp)->type_name("");
    app.add_option("PORT", options.port, "One of its ports")->type_name("");
  }
};

OpsCommand add_ops_command(CommandLine& line, const std::string& name, const std::string& summary,
                           const std::string& footer) {
  CLI::App& app =
      *line.program().add_subcommand(name, summary)->group("Asking the running manager");
  OpsOptions& options = line.bind(app, run_ops);
  options.topic = name;
  add_name(app, "--state-dir", "DIR", options.state_dir,
           std::string("The manager's state folder (default: ") + kDefaultStateDir +
               ", or a port's own)");
  add_name(app, "-g,--guid", "GUID", options.guid, "Of several managers, the one on this port")
      ->excludes("--state-dir");
  if (name != "slurm") app.add_flag("--json", options.json, "Answer in JSON");
  app.footer(footer);
  return {app, options};
}

void add_ops_questions(CommandLine& line) {
  const OpsCommand status =
      add_ops_command(line, "status", "Say whether the fabric is healthy, and what to do if not",
                      "Exit status: 0 healthy, 1 not healthy, 2 no manager answers.\n"
                      "Examples:\n"
                      "  sudo weft status\n"
                      "  sudo weft status --json | jq '.findings[].place.name'");
  status.app.add_flag("--all", status.options.all, "List every finding, not ten of each kind");

  const OpsCommand explain = add_ops_command(
      line, "explain", "Show how two nodes talk, or why they cannot",
      "Exit status: 0 they can talk, 1 they cannot.\n"
      "Examples:\n"
      "  sudo weft explain node17 node42                    the first adapter of each\n"
      "  sudo weft explain 'node17 mlx5_2' 0x0002c903007b78b1\n"
      "  sudo weft explain 12 305                           by LID");
  explain.app.add_option("FROM", explain.options.from, kAnyNameHelp)->required()->type_name("");
  explain.app.add_option("TO", explain.options.to, kAnyNameHelp)->required()->type_name("");

  const OpsCommand events = add_ops_command(line, "events", "List what has happened",
                                            "Examples:\n"
                                            "  sudo weft events -n 20\n"
                                            "  sudo weft events --follow --json | jq '.events[]'");
  events.app.add_flag("-f,--follow", events.options.follow, "Go on until interrupted");
  add_value(events.app, "-n,--last", "N", events.options.limit, "Only the latest N");

  const OpsCommand ports =
      add_ops_command(line, "ports", "List ports with their links, load and errors",
                      "Examples:\n"
                      "  sudo weft ports --problems    those with errors or findings\n"
                      "  sudo weft ports leaf3         one switch\n"
                      "  sudo weft ports leaf3 12      one port, with all its counters");
  ports.add_node_and_port();
  ports.app.add_flag("--problems", ports.options.problems, "Only ports with errors or findings");

  const OpsCommand groups = add_ops_command(line, "groups", "List the multicast groups",
                                            "Examples:\n"
                                            "  sudo weft groups\n"
                                            "  sudo weft groups 0xc000    with its members");
  groups.app.add_option("GROUP", groups.options.group, "An MGID or MLID")->type_name("");

  add_ops_command(line, "slurm", "Print the fabric as Slurm's topology.conf",
                  "Example:\n  sudo weft slurm > topology.conf");
}

void add_ops_changes(CommandLine& line) {
  const auto add_change = [&](const char* name, const char* summary, const char* footer) {
    const OpsCommand command = add_ops_command(line, name, summary, footer);
    command.options.is_command = true;
    return command;
  };
  add_change("reload", "Read the partitions, QoS policy and node names again",
             "If a file is at fault, nothing changes.\nExample:\n  sudo weft reload");
  add_change("rebalance", "Route the whole fabric afresh",
             "Repairs move as few routes as they can. This moves any, for the best balance.\n"
             "Example:\n  sudo weft rebalance");
  const OpsCommand drain =
      add_change("drain", "Take a switch or a cable out of the routes",
                 "Exit status: 0 it can be unplugged, 1 some hosts have no other way.\n"
                 "Examples:\n"
                 "  sudo weft drain spine2       a switch\n"
                 "  sudo weft drain leaf3 19     a cable, by either end");
  const OpsCommand restore = add_change("restore", "Put a drained switch or cable back",
                                        "Example:\n  sudo weft restore leaf3 19");
  for (const OpsCommand& command : {drain, restore}) {
    command.add_node_and_port();
    command.app.get_option("NODE")->required();
  }
  add_change("forget", "Stop reporting the nodes and cables that are down",
             "For what was removed on purpose. What comes back is used as ever.\n"
             "Example:\n  sudo weft forget");
}

}  // namespace

void add_ops_commands(CommandLine& line) {
  add_ops_questions(line);
  add_ops_changes(line);
}

}  // namespace weft::app
