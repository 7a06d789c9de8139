#include "weft/app/cli/commands.hpp"
#include "weft/app/query/query.hpp"

namespace weft::app {

void add_query_command(CommandLine& line) {
  CLI::App& command =
      *line.program().add_subcommand("query", "Fetch an attribute from a node or the SA");
  QueryOptions& options = line.bind(command, run_query);
  command.add_option("ATTRIBUTE", options.attribute, "Its name, in any case")->type_name("");
  command.add_option("FIELD=VALUE", options.conditions, "Select records, or a port's counters")
      ->type_name("");
  command.add_flag("--list", options.list, "Name the attributes, or the fields of one");
  CLI::Option* lid = add_value(command, "--lid", "LID", options.lid, "Ask the node with this LID");
  add_value(command, "--path", "0,PORT...", options.path,
            "Ask the node along these ports (default: this node)")
      ->excludes(lid);
  add_value(command, "-m,--modifier", "N", options.modifier,
            "The attribute modifier: a port or block");
  add_value(command, "--vport", "N", options.vport,
            "The virtual port, for the attributes that have one");
  add_name(command, "--key-file", "FILE", options.key_file,
           "A file with the M_Key, or the SA's key");
  add_value(command, "--timeout", "SECONDS", options.timeout_seconds,
            "How long to wait for each attempt")
      ->check(within(0.001, 3600.0));
  command.add_flag("--library-rmpp", options.library_rmpp, "Use weft's RMPP, not the kernel's");
  command.add_flag("--json", options.json, "Print JSON");
  add_connection_options(command, options.connection);
  command.footer(R"(Examples:
  weft query NodeInfo                            this node
  weft query PortInfo --path 0,1 -m 19           port 19 of the switch behind port 1
  weft query PortCounters --lid 7 port_select=3
  weft query NodeRecord node_type=switch --json  every switch that the SA knows
  weft query PathRecord slid=4 dlid=9
  weft query SwitchInfo --path 0,1 --sim fat-tree:radix=8)");
}

}  // namespace weft::app
