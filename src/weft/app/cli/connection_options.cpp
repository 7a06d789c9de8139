#include "weft/app/cli/commands.hpp"

namespace weft::app {

CLI::Option* add_loss_option(CLI::App& command, double& loss) {
  return add_value(command, "--loss", "SHARE", loss, "Lose this share of the MADs, such as 0.05")
      ->check(within(0.0, 1.0));
}

void add_connection_options(CLI::App& command, ConnectionOptions& options) {
  const std::string local = command.get_name() == "sm"
                                ? "Local port (default: as last time, or the first with a link)"
                                : "Local port (default: the first that is Active, or has a link)";
  CLI::Option* guid =
      add_value(command, "-g,--guid", "GUID", options.guid, "The port with this GUID")
          ->group(local);
  CLI::Option* device =
      add_value(command, "--device", "NAME", options.device, "A port of this device")->group(local);
  CLI::Option* port = add_value(command, "--port", "N", options.port, "The port with this number")
                          ->check(within(0, 254))
                          ->group(local);

  const std::string simulator = "Built-in simulator";
  // An empty value, as from an unset shell variable, must not mean the real fabric.
  const auto not_empty = [](const std::string& value) {
    return std::string(value.empty() ? "needs a fabric file or shape" : "");
  };
  CLI::Option* sim = add_value(command, "--sim", "FABRIC", options.sim,
                               "Simulate this file, shape or report; touch no hardware")
                         ->check(not_empty)
                         ->excludes(guid, device, port)
                         ->group(simulator);
  add_value(command, "--node", "NODE", options.node,
            "Attach to this node (default: the first host)")
      ->needs(sim)
      ->group(simulator);
  add_loss_option(command, options.loss)->needs(sim)->group(simulator);
  command.add_flag("--rough", options.rough, kRoughHelp)->needs(sim)->group(simulator);
  add_value(command, "--seed", "N", options.seed, "The same seed gives the same run")
      ->needs(sim)
      ->group(simulator);

  add_value(command, "--capture", "FILE", options.capture,
            "Write every MAD to a pcap file, keys blanked");
}

}  // namespace weft::app
