#pragma once

namespace weft::app {

/// Parses the arguments, runs the command that they name, and returns the exit status.
int run_command_line(int argc, char** argv);

}  // namespace weft::app
