#include "weft/app/check/command.hpp"
#include "weft/app/cli/commands.hpp"

namespace weft::app {
namespace {

void add_route_command(CommandLine& line) {
  CLI::App& command = *line.program().add_subcommand(
      "route", "Route a saved or generated fabric, and prove the routes free of deadlock");
  RouteOptions& options = line.bind(command, run_route);
  command.add_option("FABRIC", options.fabric, kFabricHelp)->required()->check(refuse_empty_value);
  CLI::Option* out = add_name(command, "--out", "DIR", options.out_dir,
                              "Write the fabric, its tables and the order of its hosts there");
  command
      .add_flag("--ibdm", options.for_ibdm, "Write the files for ibdmchk even if they are large")
      ->needs(out);
  add_lanes_option(command, options.lanes);
  command
      .add_option_function<std::string>(
          "--adaptive", [&options](const std::string& mode) { options.is_adaptive = mode == "on"; },
          "Also derive groups of ports, for adaptive routing")
      ->transform(CLI::IsMember({"on", "off"}, CLI::ignore_case))
      ->option_text("on|off");
  add_name(command, "--without", "NODE[:PORT]", options.without,
           "Show what losing this node or cable would do; may be repeated");
  command.add_flag("--json", options.json, "Report as JSON");
  command.footer(
      "Examples:\n"
      "  ibnetdiscover > site.net; weft route site.net --out routes\n"
      "  weft route site.net --without spine2 --without leaf3:19\n"
      "  weft route fat-tree:radix=36,pods=6,fail=2 --json\n"
      "\n"
      "Shapes, each of which also takes fail=PERCENT, seed=N and rate=4xHDR:\n"
      "  fat-tree:radix=36,leaves=36     fat-tree:radix=36,pods=6\n"
      "  torus:dims=6x6x6,hosts=4        dragonfly+:radix=32,groups=9\n"
      "  irregular:switches=128,hosts=8\n"
      "  dragonfly:switches=8,hosts=4,global=4");
}

void add_check_command(CommandLine& line) {
  CLI::App& command = *line.program().add_subcommand(
      "check",
      "Find lost routes, credit loops and wrong cables, in saved files or the live fabric");
  CheckOptions& options = line.bind(command, run_check);
  command.add_option("FABRIC", options.fabric, kFabricHelp)->check(refuse_empty_value);
  CLI::Option* tables =
      command
          .add_option(
              "TABLES", options.tables,
              "Output of dump_fts or ibroute, an opensm-lfts.dump, an opensm.fdbs or a .far")
          ->check(refuse_empty_value);
  add_name(command, "--sl2vl", "FILE", options.lanes, "Judge each lane, by these SL-to-VL tables")
      ->needs(tables);
  add_name(command, "--groups", "FILE", options.groups,
           "Judge the adaptive routes in this groups.dump too")
      ->needs(tables);
  add_name(command, "--plan", "FILE", options.plan, kPlanHelp);
  command
      .add_flag("--cabling", options.skips_routes, "Judge the cables alone; it needs no manager")
      ->excludes(tables);
  command.add_flag("--strict", options.is_strict, "Let slow links and odd cabling fail the check");
  add_format_flags(command, options.format);
  add_live_options(command, options.live);
  command.footer(
      "Examples:\n"
      "  weft check                      the live fabric, whoever manages it; changes nothing\n"
      "  weft check site.net             the cabling alone\n"
      "  weft check --cabling --plan cables.csv --csv > for-the-installer.csv\n"
      "  ibnetdiscover > site.net; dump_fts > site.fts; weft check site.net site.fts\n"
      "\n"
      "Exit status: 0 fine, 1 the fabric has a fault, 2 bad usage or input.");
}

}  // namespace

void add_route_and_check_commands(CommandLine& line) {
  add_route_command(line);
  add_check_command(line);
}

}  // namespace weft::app
