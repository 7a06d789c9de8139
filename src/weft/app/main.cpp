#include <cstdio>
#include <cstdlib>
#include <new>

#include "weft/app/cli/run_command_line.hpp"
#include "weft/app/exit_status.hpp"

int main(int argc, char** argv) {
  // Any thread may be the one to run out, so an exception could not be caught here.
  std::set_new_handler([] {
    std::fputs("weft: out of memory. The tables alone take a byte for each switch and LID.\n",
               stderr);
    std::_Exit(static_cast<int>(weft::app::ExitStatus::bad_input));
  });
  return weft::app::run_command_line(argc, argv);
}
