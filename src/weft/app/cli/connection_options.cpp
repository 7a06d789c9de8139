#include "weft/app/cli/connection_options.hpp"

namespace weft::app {

void add_connection_options(CLI::App& command, ConnectionOptions& options) {
  const std::string local = "Local port (default: the first InfiniBand port with a link)";
  CLI::Option* guid = command.add_option("-g,--guid", options.guid, "The port with this GUID")
                          ->type_name("GUID")
                          ->group(local);
  CLI::Option* device = command.add_option("--device", options.device, "A port of this device")
                            ->type_name("NAME")
                            ->group(local);
  CLI::Option* port = command.add_option("--port", options.port, "The port with this number")
                          ->type_name("N")
                          ->check(CLI::Range(0, 254).description(""))
                          ->group(local);

  const std::string simulator = "Built-in simulator";
  // An empty value, as from an unset shell variable, must not mean the real fabric.
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "needs a fabric file or shape" : "");
  };
  CLI::Option* sim =
      command.add_option("--sim", options.sim, "Simulate this file or shape; touch no hardware")
          ->type_name("FABRIC")
          ->check(not_empty)
          ->excludes(guid, device, port)
          ->group(simulator);
  command.add_option("--node", options.node, "Attach to this node (default: the first host)")
      ->type_name("NODE")
      ->needs(sim)
      ->group(simulator);
  command.add_option("--loss", options.loss, "Lose this share of the MADs, such as 0.05")
      ->type_name("SHARE")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->needs(sim)
      ->group(simulator);
  command.add_option("--seed", options.seed, "The same seed gives the same run")
      ->type_name("N")
      ->needs(sim)
      ->group(simulator);

  command.add_option("--capture", options.capture, "Write every MAD to a pcap file, keys blanked")
      ->type_name("FILE");
}

}  // namespace weft::app
