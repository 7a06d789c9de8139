#pragma once

#include <memory>

#include "weft/console/console.hpp"
#include "weft/daemon/administration.hpp"
#include "weft/daemon/fellowship.hpp"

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

  /// ibsim carries no RMPP, so there each manager has only its own.
  bool shares_journal = true;
  /// A run that ends after its first sweep has nobody to show a console to.
  bool has_console = true;
  std::string own_name;         // until the fabric gives one
  Duration counter_interval{};  // zero for no polling
};

/// The whole product without its I/O: manager, administrator, multicast, policy and console.
/// `weft sm` and the tests all run this one assembly.
class Daemon final : private sm::Observer, private console::Office, private Log {
 public:
  /// Claims the port, and begins the first sweep from the scheduler.
  static Result<std::unique_ptr<Daemon>> open(const Surroundings& surroundings,
                                              DaemonOptions options);

  /// Stops at once, as a crash would. For a clean stop, resign and flush() first.
  ~Daemon() override;

  sm::Manager& manager() { return *manager_; }
  Mandate& mandate() { return *mandate_; }
  Administration& administration() { return *administration_; }
  /// There must be one.
  console::Console& console() { return *console_; }

  /// A warning or an error that is written here also becomes an event.
  Log& log() { return *this; }
  std::vector<Fault> open_faults() const { return faults_.open(); }

  /// The operator's reload: reads the files again, and has the manager apply them. `done` gets the
  /// outcome of the reading.
  void reload(console::OnOutcome done) override { mandate_->reload(std::move(done)); }

  /// Stops managing. A master lets its standbys catch up, and hands over before `done`.
  void resign(mad::Task done);

  /// Stores what is not stored yet, before it returns.
  void flush() { storage_.flush(); }

 private:
  explicit Daemon(const Surroundings& surroundings)
      : surroundings_(surroundings),
        faults_(*this, [this] { return surroundings_.scheduler.now(); }),
        storage_(surroundings.store, surroundings.scheduler, faults_) {}

  Result<void> assemble(DaemonOptions options);
  Mandate::Options options_of_mandate(DaemonOptions& options);
  void when_followed(Duration patience, follow::Leader::OnFollowed done);

  void decide(orders::Keeper::Edit edit, console::OnOutcome done) override {
    mandate_->decide(std::move(edit), std::move(done));
  }
  void await_multicast(mad::Task done) override {
    administration_->multicast().when_written(std::move(done));
  }
  void await_standbys(follow::Leader::OnFollowed done) override;
  std::shared_ptr<const orders::Orders> orders() const override { return mandate_->orders(); }
  std::shared_ptr<const policy::Policy> files() const override { return mandate_->choice().chosen; }
  std::shared_ptr<const policy::Policy> wanted() const override { return mandate_->policy(); }
  follow::Badge badge() const override { return Fellowship::badge_of(*mandate_); }
  std::vector<follow::Fellow> fellows() const override {
    return fellowship_ ? fellowship_->fellows() : std::vector<follow::Fellow>();
  }
  bool is_following() const override { return fellowship_ && fellowship_->is_following(); }
  sa::Counters sa_counters() const override { return administration_->administrator().counters(); }

  void write(Severity severity, std::string_view line) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;

  Surroundings surroundings_;
  fabric::FaultLog faults_;
  state::WriteBehind storage_;
  bool has_warned_of_gap_ = false;

  // Each of these uses those above it.
  std::unique_ptr<Mandate> mandate_;
  std::unique_ptr<sm::Manager> manager_;
  std::unique_ptr<Administration> administration_;
  std::unique_ptr<Fellowship> fellowship_;  // may be null
  std::unique_ptr<console::Console> console_;
  Lifetime lifetime_;
};

}  // namespace weft::daemon
