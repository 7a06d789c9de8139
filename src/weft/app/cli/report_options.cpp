#include "weft/app/cli/commands.hpp"
#include "weft/app/report/command.hpp"

namespace weft::app {

void add_report_command(CommandLine& line) {
  CLI::App& command = *line.program().add_subcommand(
      "report", "Write an archive of how the live fabric's devices behave; changes nothing");
  ReportOptions& options = line.bind(command, run_report);
  add_name(command, "--out", "FILE", options.out,
           "The archive, which must be new (default: " + options.out + ")");
  command.add_flag("--keep-names", options.keeps_names, "Do not replace names and GUIDs");
  add_name(command, "--log", "FILE", options.log, "Include the end of this log");
  add_name(command, "--state-dir", "DIR", options.state_dir,
           "Include this manager's status and events (default: the one on this port, if any)");
  add_name(command, "--key-file", "PATH", options.key_file,
           "A file with the fabric's M_Key, or a folder with guid2mkey and neighbors");
  add_connection_options(command, options.connection);
  command.footer(
      "Examples:\n"
      "  sudo weft report --log /var/log/opensm.log\n"
      "  weft sim run weft-report.tar.gz       simulate that fabric and its devices' habits\n"
      "\n"
      "Exit status: 0 the archive was written, 2 it was not.");
}

}  // namespace weft::app
