#pragma once

#include <memory>
#include <vector>

#include "support/memory_store.hpp"
#include "support/recording_log.hpp"
#include "weft/daemon/daemon.hpp"
#include "weft/fabric/load.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"

namespace weft::test {

inline constexpr Secret kSaKey{0x5A5A'1234'8765'A5A5};

/// A host that can run the daemon. Its store, its files and its log outlast each run.
class ManagerHost : public sm::Observer {
 public:
  ManagerHost(sim::Network& network, mad::Scheduler& scheduler, fabric::PortRef endport)
      : place(endport), network_(network), scheduler_(scheduler) {}

  void start() {
    port = network_.open_port(place);
    start_on(*port, scheduler_).value();
  }

  /// For a test that stands between the daemon and its machine.
  Result<sm::Manager*> start_on(mad::Port& through, mad::Scheduler& scheduler) {
    const auto wall_clock = [this] { return seconds(scheduler_.now().time_since_epoch()); };
    auto opened = daemon::Daemon::open(
        {through, scheduler, store, log},
        {.settings = settings,
         .files = read_files(),
         .read_files = [this](daemon::FilesInUse) { return read_files(); },
         .administration = {.generate_key = [] { return kSaKey; }, .wall_clock = wall_clock},
         .shares_journal = shares_journal,
         .counter_interval = counter_interval});
    if (!opened) return fail(opened);
    daemon = std::move(*opened);
    manager = &daemon->manager();
    ++runs;
    manager->add_observer(*this);
    if (observer) manager->add_observer(*observer);
    return manager;
  }

  void kill() {
    manager = nullptr;
    daemon.reset();
    port.reset();
  }

  /// As SIGHUP does.
  void reload() const {
    daemon->reload([](const Result<void>&) {});
  }

  /// As the command does, but without its checks, and in any role.
  void drain(const fabric::Place& part, bool is_drained) const {
    daemon->mandate().decide(
        [=](orders::Draft& draft, const orders::Orders&) {
          set_drained(draft, part, is_drained);
          return Result<void>();
        },
        [](const Result<void>&) {});
  }

  sa::GroupService& groups() const { return daemon->administration().groups(); }
  bool is_master() const { return manager && manager->state() == wire::SmState::master; }
  bool is_settled() const {
    return is_master() && !manager->is_sweeping() &&
           daemon->administration().multicast().is_settled();
  }

  void on_sweep(const sm::SweepReport& report) override {
    last = report;
    ++sweeps;
  }

  fabric::PortRef place;
  sm::Settings settings;
  /// What its files say.
  std::shared_ptr<const policy::Policy> policy = std::make_shared<const policy::Policy>();
  std::uint64_t file_writes = 0;
  std::vector<std::string> remarks;
  Duration counter_interval{};
  bool shares_journal = true;
  sm::Observer* observer = nullptr;
  MemoryStore store;
  RecordingLog log;
  sm::SweepReport last;
  std::size_t sweeps = 0;
  std::size_t runs = 0;
  std::unique_ptr<mad::Port> port;
  std::unique_ptr<daemon::Daemon> daemon;
  sm::Manager* manager = nullptr;

 private:
  daemon::LoadedPolicy read_files() const {
    return {.policy = policy, .remarks = remarks, .partitions_written = file_writes};
  }

  sim::Network& network_;
  mad::Scheduler& scheduler_;
};

/// What a partition file with this text says.
inline std::shared_ptr<const policy::Policy> policy_of(const std::string& partitions,
                                                       const policy::Options& options = {}) {
  policy::Policy parsed{options};
  std::vector<std::string> remarks;
  LineReader lines("partitions.conf", partitions);
  parsed.partitions =
      policy::read_partitions(lines, {options.qos}, remarks).value().value_or(parsed.partitions);
  return std::make_shared<const policy::Policy>(std::move(parsed));
}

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
