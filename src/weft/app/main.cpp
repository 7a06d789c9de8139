#include "weft/app/cli/run_command_line.hpp"
#include "weft/app/process/out_of_memory.hpp"

int main(int argc, char** argv) {
  weft::app::exit_when_out_of_memory();
  return weft::app::run_command_line(argc, argv);
}
