#pragma once

#include "weft/console/executor.hpp"
#include "weft/console/publisher.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/monitor/route_watch.hpp"
#include "weft/sm/sweep/watch.hpp"

namespace weft::monitor {

/// All of these must outlive the monitor.
struct Surroundings {
  mad::Port& port;
  mad::Scheduler& scheduler;
  state::Store& store;
  Log& log;
};

/// One reading of the files that a monitor is given.
struct Files {
  KeyMaker keys;
  std::optional<diag::NodeNames> names;
  std::shared_ptr<const diag::CablingPlan> cabling_plan;
};

struct MonitorOptions {
  static constexpr unsigned kUsualRate = 50'000;

  Files files;
  /// It is called in the background, for a reload.
  std::function<Result<Files>()> read_files;
  std::function<double()> wall_clock;
  Duration sweep_interval = std::chrono::seconds(10);
  Duration counter_interval = std::chrono::seconds(10);  // zero for no polling
  unsigned most_per_second = kUsualRate;                 // of all its requests
  /// For a standby's page. The election and the master's verifier then need no second opinion.
  bool is_for_standby = false;
  /// Called once, when the board has the fabric, the verdict on its routes, and its counters.
  mad::Task on_watching = [] {};
};

/// The daemon without the plan: it shows a fabric that another manager runs. It never claims the
/// port, and sends devices only Gets.
class Monitor final : private Log {
 public:
  static Result<std::unique_ptr<Monitor>> open(const Surroundings& surroundings,
                                               MonitorOptions options);
  ~Monitor() override;

  console::Publisher& publisher() { return *publisher_; }
  /// A warning or an error that is written here also becomes an event.
  Log& log() { return *this; }

  /// Reloads, forgets or acknowledges. `done` is called once the board shows that.
  void execute(const console::Command& command, console::Executor::Done done);
  void reload(console::OnOutcome done);
  /// Shows a standby's names, drains and acknowledgements in place of the monitor's own.
  void follow(const console::Ingredients& standby);
  /// Stores what is not stored yet, before it returns.
  void flush() { storage_.flush(); }

 private:
  Monitor(const Surroundings& surroundings, MonitorOptions options);
  Result<void> assemble();
  void subscribe();
  void on_notice(const wire::Notice& notice);
  void on_sighting(const Result<Sighting>& outcome);
  void publish();
  std::vector<diag::Finding> judge_managers() const;
  bool refresh_standing();
  void keep_looking();
  void write(Severity severity, std::string_view line) override;

  Surroundings surroundings_;
  MonitorOptions options_;
  TimePoint started_;
  fabric::FaultLog faults_;
  state::WriteBehind storage_;
  sm::Settings watch_settings_;
  Sighting sighting_;
  std::shared_ptr<const orders::Orders> shown_orders_;
  bool is_subscribed_ = false;
  std::optional<TimePoint> verdict_since_;

  // Each of these uses those above it.
  std::optional<orders::Keeper> keeper_;
  std::unique_ptr<mad::SmpClient> client_;
  std::unique_ptr<console::Publisher> publisher_;
  std::optional<RouteWatch> routes_;
  std::optional<Lookout> lookout_;
  std::optional<sm::Watch> watch_;
  std::unique_ptr<mad::SaClient> subscription_;  // null if another program on the port has one
  mad::Timer look_timer_;
  Lifetime lifetime_;
};

}  // namespace weft::monitor
