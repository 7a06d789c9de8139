#pragma once

#include <memory>
#include <string>

#include "weft/app/capture_file.hpp"
#include "weft/app/process/daemon_log.hpp"
#include "weft/app/sim/command.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/serve/server.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::app {

/// A simulated fabric that listens on a socket.
class SimService {
 public:
  static Result<std::unique_ptr<SimService>> start(host::EventLoop& loop,
                                                   const SimFabricOptions& options,
                                                   const std::string& socket);

  const Topology& topology() const { return network_.initial_topology(); }
  /// "2 switches and 16 adapters"
  std::string describe() const;
  /// Does nothing if the options named none.
  void play_scenario();

 private:
  SimService(host::EventLoop& loop, const Topology& topology, const sim::NetworkOptions& options);

  Result<void> start_capture(const std::string& path, mad::Scheduler& scheduler);

  DaemonLog log_;
  std::unique_ptr<CaptureFile> capture_file_;
  sim::Network network_;
  sim::Console console_;
  serve::Server server_;
  sim::Scenario scenario_;
};

}  // namespace weft::app
