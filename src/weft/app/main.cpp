#include "weft/app/cli/run_command_line.hpp"

int main(int argc, char** argv) { return weft::app::run_command_line(argc, argv); }
