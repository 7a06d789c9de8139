#pragma once

#include <memory>
#include <vector>

#include "support/memory_store.hpp"
#include "support/recording_log.hpp"
#include "weft/fabric/load.hpp"
#include "weft/sim/network.hpp"
#include "weft/sim/virtual_scheduler.hpp"
#include "weft/sm/manager.hpp"

namespace weft::test {

/// A host that can run a manager. Its store and log outlast each run.
class ManagerHost : public sm::Observer {
 public:
  ManagerHost(sim::Network& network, mad::Scheduler& scheduler, fabric::PortRef endport)
      : place(endport), network_(network), scheduler_(scheduler) {}

  void start() {
    port = network_.open_port(place);
    manager = sm::Manager::start({*port, scheduler_, store, log}, settings, policy).value();
    manager->add_observer(*this);
  }

  void kill() {
    manager.reset();
    port.reset();
  }

  bool is_master() const { return manager && manager->state() == wire::SmState::master; }

  void on_sweep(const sm::SweepReport& report) override {
    last = report;
    ++sweeps;
  }

  fabric::PortRef place;
  sm::Settings settings;
  std::shared_ptr<const policy::Policy> policy = std::make_shared<const policy::Policy>();
  MemoryStore store;
  RecordingLog log;
  sm::SweepReport last;
  std::size_t sweeps = 0;
  std::unique_ptr<mad::Port> port;
  std::unique_ptr<sm::Manager> manager;

 private:
  sim::Network& network_;
  mad::Scheduler& scheduler_;
};

/// A simulated fabric in virtual time, with a manager's host that has not started yet.
struct ManagedFabric {
  explicit ManagedFabric(fabric::Topology cabling, const sim::NetworkOptions& options = {})
      : topology(std::move(cabling)),
        network(topology, clock, options),
        host(network, clock, fabric::first_host_port(topology)) {}

  explicit ManagedFabric(const std::string& shape, const sim::NetworkOptions& options = {})
      : ManagedFabric(fabric::load_fabric(shape).value(), options) {}

  /// Starts the manager if need be, and runs until it has nothing left to do.
  sm::SweepReport::Outcome settle() {
    if (!host.manager) host.start();
    clock.run_for(std::chrono::milliseconds(100));
    clock.run_until([&] { return !host.manager->is_sweeping(); }, std::chrono::minutes(2));
    return host.last.outcome;
  }

  fabric::Topology topology;
  sim::VirtualScheduler clock;
  sim::Network network;
  ManagerHost host;
};

}  // namespace weft::test
