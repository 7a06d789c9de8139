#pragma once

#include <memory>

#include "weft/console/console.hpp"
#include "weft/daemon/administration.hpp"
#include "weft/daemon/policy_keeper.hpp"

namespace weft::daemon {

/// All of these must outlive the daemon, and the store also the scheduler's background work.
struct Surroundings {
  mad::Port& port;
  mad::Scheduler& scheduler;
  state::Store& store;
  Log& log;
};

struct DaemonOptions {
  sm::Settings settings;
  LoadedPolicy files;
  PolicyReader read_files;
  AdministrationOptions administration;

  /// A run that ends after its first sweep has nobody to show a console to.
  bool has_console = true;
  std::string own_name;         // until the fabric gives one
  Duration counter_interval{};  // zero for no polling
};

/// The whole product without its I/O: manager, administrator, multicast, policy and console.
/// `weft sm` and the tests all run this one assembly.
class Daemon final : private sm::Observer, private Log {
 public:
  /// Claims the port, and begins the first sweep from the scheduler.
  static Result<std::unique_ptr<Daemon>> open(const Surroundings& surroundings,
                                              DaemonOptions options);

  /// Stops at once, as a crash would. For a clean stop, resign and flush() first.
  ~Daemon() override;

  sm::Manager& manager() { return *manager_; }
  Administration& administration() { return *administration_; }
  /// There must be one.
  console::Console& console() { return *console_; }

  /// A warning or an error that is written here also becomes an event.
  Log& log() { return *this; }
  std::vector<Fault> open_faults() const { return faults_.open(); }

  /// The operator's reload: reads the files again, and has the manager apply them. `done` gets the
  /// outcome of the reading.
  void reload(console::OnOutcome done);

  /// Stores what is not stored yet, before it returns.
  void flush() { storage_.flush(); }

 private:
  explicit Daemon(const Surroundings& surroundings)
      : surroundings_(surroundings),
        faults_(*this, [this] { return surroundings_.scheduler.now(); }),
        storage_(surroundings.store, surroundings.scheduler, faults_) {}

  Result<void> assemble(DaemonOptions options);
  void read_files(console::OnOutcome done);

  void write(Severity severity, std::string_view line) override;
  void on_take_over(const mad::Task& done) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;

  Surroundings surroundings_;
  fabric::FaultLog faults_;
  state::WriteBehind storage_;
  bool has_warned_of_gap_ = false;

  // Each of these uses those above it.
  std::unique_ptr<PolicyKeeper> keeper_;
  std::unique_ptr<sm::Manager> manager_;
  std::unique_ptr<Administration> administration_;
  std::unique_ptr<console::Console> console_;
};

}  // namespace weft::daemon
