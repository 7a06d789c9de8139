#pragma once

#include <memory>
#include <string>

#include "weft/app/connection.hpp"
#include "weft/sim/script/console.hpp"
#include "weft/sm/observer.hpp"

namespace weft::app {

/// Plays a scenario against the manager in this process, from the end of its first sweep.
class ScenarioPlayer final : public sm::Observer {
 public:
  /// The connection must be to the built-in simulator.
  static Result<std::unique_ptr<ScenarioPlayer>> load(const std::string& path,
                                                      Connection& connection, Log& log);

  /// Stops the connection once the last step is taken and the manager has nothing more to say.
  void stop_when_settled(Duration light_sweep_interval);
  bool gave_up() const { return gave_up_; }

  void on_sweep(const sm::SweepReport& report) override;

 private:
  ScenarioPlayer(Connection& connection, Log& log);

  void begin_settling();
  void await_quiet();

  Connection& connection_;
  Log& log_;
  sim::Console console_;
  sim::Scenario scenario_;  // until it is played
  Duration quiet_time_{};   // zero if the run does not end by itself
  bool is_unfinished_ = false;
  bool gave_up_ = false;
  mad::Timer last_step_;
  mad::Timer quiet_;
  mad::Timer limit_;
};

}  // namespace weft::app
