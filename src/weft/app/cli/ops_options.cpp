#include "weft/app/cli/commands.hpp"
#include "weft/app/ops/api_user.hpp"
#include "weft/app/ops/command.hpp"
#include "weft/app/sm/command.hpp"
#include "weft/base/text.hpp"

namespace weft::app {
namespace {

constexpr const char* kOpsGroup = "Asking the running manager or monitor";
constexpr const char* kAnyNameHelp = "A name, GUID or LID";

struct OpsCommand {
  CLI::App& app;
  OpsOptions& options;

  /// An argument that goes to the manager as the parameter `key`.
  template <class Value = std::string>
  CLI::Option* pass(const std::string& names, const std::string& type, const std::string& key,
                    const std::string& help) const {
    const auto take = [&query = options.query, key](const Value& value) {
      query[key] = fmt::format("{}", value);
    };
    return app.add_option_function<Value>(names, take, help)->type_name(type);
  }
  CLI::Option* pass_flag(const std::string& name, const std::string& key, const std::string& help,
                         const char* value = "1") const {
    return app.add_flag_callback(
        name, [&query = options.query, key, value] { query[key] = value; }, help);
  }
  void allow_asking_the_page() const {
    add_name(app, "--http", "[HOST:]PORT", options.address, "Ask at its page, which needs no root")
        ->excludes("--state-dir", "--guid");
  }
  void add_node_and_port() const {
    pass("NODE", "", "node", kAnyNameHelp);
    app.add_option("PORT", options.port, "One of its ports")->type_name("");
  }
};

OpsCommand bind_ops_command(CommandLine& line, CLI::App& app, const std::string& topic) {
  OpsOptions& options = line.bind(app, run_ops);
  options.topic = topic;
  add_name(app, "--state-dir", "DIR", options.state_dir,
           std::string("The manager's state folder (default: ") + kDefaultStateDir +
               ", or a port's own)");
  add_name(app, "-g,--guid", "GUID", options.guid, "Of several managers, the one on this port")
      ->excludes("--state-dir");
  if (topic != "slurm") app.add_flag("--json", options.json, "Answer in JSON");
  return {app, options};
}

OpsCommand add_ops_command(CommandLine& line, const std::string& name, const std::string& summary,
                           const std::string& footer) {
  CLI::App& app = *line.program().add_subcommand(name, summary)->group(kOpsGroup)->footer(footer);
  return bind_ops_command(line, app, name);
}

void add_ops_questions(CommandLine& line) {
  const OpsCommand status =
      add_ops_command(line, "status", "Say whether the fabric is healthy, and what to do if not",
                      "Exit status: 0 healthy, 1 not healthy, 2 no manager answers.\n"
                      "Examples:\n"
                      "  sudo weft status\n"
                      "  sudo weft status --json | jq '.findings[].place.name'\n"
                      "  weft status --nagios --http 8080");
  status.pass_flag("--all", "all", "List every finding, not ten of each kind");
  status.app.add_flag("--nagios", status.options.for_nagios, "One line, and Nagios's exit status")
      ->excludes("--json", "--all");

  const OpsCommand explain =
      add_ops_command(line, "explain", "Show how two nodes talk, or what slows a job down",
                      "Exit status: 0 they can talk, 1 they cannot.\n"
                      "Examples:\n"
                      "  sudo weft explain node17 node42                    every rail\n"
                      "  sudo weft explain 'gpu[01-64]'                     a job's hosts\n"
                      "  sudo weft explain 'node17 mlx5_2' 0x0002c903007b78b1\n"
                      "  sudo weft explain 12 305                           by LID");
  explain.pass("FROM", "", "from", "A name, GUID or LID; without TO, a list of hosts")->required();
  explain.pass("TO", "", "to", kAnyNameHelp);

  const OpsCommand events =
      add_ops_command(line, "events", "List what has happened",
                      "Examples:\n"
                      "  sudo weft events -n 20\n"
                      "  sudo weft events --since 12h --node leaf3 --severity warning\n"
                      "  sudo weft events --follow --json | jq '.events[]'");
  events.app.add_flag("-f,--follow", events.options.follow, "Go on until interrupted");
  events.pass<unsigned>("-n,--last", "N", "limit", "Only the latest N");
  events.pass("--since", "TIME", "since", "Only since then: 90m, 12h, 7d, or a date and a time");
  events.pass("--node", "NODE", "node", "Only those about this node, or its cables")
      ->check(refuse_empty_value);
  events.pass("--severity", "LEVEL", "severity", "Only from this level up: note, warning or error");

  const OpsCommand ports =
      add_ops_command(line, "ports", "List ports with their links, load and errors",
                      "Examples:\n"
                      "  sudo weft ports --problems    those with errors or findings\n"
                      "  sudo weft ports leaf3         one switch\n"
                      "  sudo weft ports leaf3 12      one port, with all its counters");
  ports.add_node_and_port();
  ports.pass_flag("--problems", "problems", "Only ports with errors or findings");
  ports.pass_flag("--busiest", "top", "The ports that send most", "busiest");
  ports.pass_flag("--congested", "top", "The ports that wait most", "congested")
      ->excludes("--busiest");
  ports.pass<unsigned>("-n,--limit", "N", "limit", "How many of the busiest or most congested");

  const OpsCommand groups = add_ops_command(line, "groups", "List the multicast groups",
                                            "Examples:\n"
                                            "  sudo weft groups\n"
                                            "  sudo weft groups 0xc000    with its members");
  groups.pass("GROUP", "", "group", "An MGID or MLID");

  const OpsCommand slurm =
      add_ops_command(line, "slurm", "Print the fabric as Slurm's topology.conf",
                      "Example:\n  sudo weft slurm --adapters mlx5_0 > topology.conf");
  slurm.pass_flag("--block", "block", "For topology/block, not topology/tree");
  slurm.pass("--adapters", "LIST", "adapters",
             "Only these adapters of each host, such as mlx5_[0-3]");

  for (const OpsCommand& command : {status, explain, events, ports, slurm})
    command.allow_asking_the_page();
}

void add_ops_changes(CommandLine& line) {
  const auto add_change = [&](const char* name, const char* summary, const char* footer) {
    const OpsCommand command = add_ops_command(line, name, summary, footer);
    command.options.is_command = true;
    return command;
  };
  add_change("reload", "Read the partitions, QoS policy, node names and cabling plan again",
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
  add_change(
      "step-down", "Hand the fabric over to the best standby",
      "This manager then stands by, and does not ask for the fabric back until it is restarted.\n"
      "Example:\n  sudo weft step-down");
  const OpsCommand acknowledge = add_change(
      "acknowledge", "Make a note of a finding that you know of, for a while",
      "Examples:\n"
      "  sudo weft acknowledge F3c09a1d2 --for 3d --reason 'cable ordered'   one finding\n"
      "  sudo weft acknowledge node17 --for 12h --reason 'new board'         all about a node\n"
      "  sudo weft acknowledge node17 --undo");
  acknowledge.pass("WHAT", "", "node", "A finding's number, as 'weft status' shows it, or a node")
      ->required();
  acknowledge.pass("--reason", "TEXT", "reason", "Why it may stay");
  acknowledge.pass("--for", "TIME", "for", "For how long: 90m, 12h or 7d");
  acknowledge.pass_flag("--undo", "undo", "End it now")->excludes("--reason", "--for");
}

void add_partition_commands(CommandLine& line) {
  CLI::App& partition =
      *line.program()
           .add_subcommand("partition", "Show and change partitions while the fabric runs")
           ->group(kOpsGroup)
           ->require_subcommand(1);
  partition.footer(
      "A change returns 0 once the devices enforce it, it is on disk, and the standbys have it.\n"
      "Examples:\n"
      "  sudo weft partition create 0x10 --name red\n"
      "  sudo weft partition add red 'gpu[01-16]' 0x0002c903007b78b1\n"
      "  sudo weft partition remove 0x10 gpu07\n"
      "  sudo weft partition audit gpu08");
  bind_ops_command(line, *partition.add_subcommand("list", "List the partitions and their members"),
                   "partitions");
  bind_ops_command(line,
                   *partition.add_subcommand(
                       "audit", "Name the hosts that join two tenants, and who can reach one"),
                   "audit")
      .pass("HOST", "", "node", "A name or GUID");

  const auto add_change = [&](const char* action, const char* summary) {
    const OpsCommand command =
        bind_ops_command(line, *partition.add_subcommand(action, summary), "partition");
    command.options.is_command = true;
    command.options.query["action"] = action;
    command.pass("PKEY", "", "pkey", "Such as 0x10, or the partition's name")->required();
    return command;
  };
  const OpsCommand add = add_change("add", "Make ports members, of a partition that may be new");
  const OpsCommand remove = add_change("remove", "Take ports out of a partition");
  for (const OpsCommand& command : {add, remove}) {
    command.app
        .add_option("NODE", command.options.hosts, "Names, lists such as gpu[01-16], or GUIDs")
        ->required()
        ->type_name("");
  }
  add.pass_flag("--limited", "limited", "As limited members, which reach only the full ones");
  add.pass_flag("--index0", "index0",
                "Put the key first in their tables, for ib0 and RDMA's default");
  const OpsCommand create = add_change("create", "Make a partition that has no members yet");
  for (const OpsCommand& command : {add, create}) {
    command.pass("--name", "NAME", "name", "The name of a new partition");
    command.pass_flag("--no-ipoib", "ipoib", "Give a new partition no IPoIB group", "0");
  }
  create.pass("--mtu", "BYTES", "mtu", "Of its IPoIB group (default: 2048)");
  create.pass("--rate", "RATE", "rate", "Of its IPoIB group (default: 10G)");
  create.pass("--sl", "SL", "sl", "Of its group and its paths, if QoS is on (default: 0)");
  add_change("delete", "Delete a partition that was made at run time, with its members");
}

void add_api_user_command(CommandLine& line) {
  CLI::App& command = *line.program().add_subcommand(
      "api-user", "Print a line for the file of 'weft sm --api-users'");
  ApiUserOptions& options = line.bind(command, run_api_user);
  command.add_option("NAME", options.name, "The user")->required()->type_name("");
  command.add_flag("--token", options.token, "Make a token, instead of reading a password");
  command.footer(
      "Only a hash is printed, for the file.\n"
      "Example:\n  weft api-user kubernetes | sudo tee -a /etc/weft/api-users");
}

}  // namespace

void add_ops_commands(CommandLine& line) {
  add_ops_questions(line);
  add_ops_changes(line);
  add_partition_commands(line);
  add_api_user_command(line);
}

}  // namespace weft::app
