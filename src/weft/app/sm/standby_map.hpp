#pragma once

#include "weft/app/ops/service.hpp"
#include "weft/app/process/daemon_log.hpp"
#include "weft/daemon/daemon.hpp"
#include "weft/monitor/monitor.hpp"

namespace weft::app {

/// Runs a monitor for as long as the manager stands by, so that its page shows the fabric.
class StandbyMap final : private sm::Observer {
 public:
  StandbyMap(daemon::Daemon& daemon, Connection& connection, OpsService& service,
             const OpsFlags& flags);

 private:
  void on_sweep(const sm::SweepReport& report) override;
  void on_take_over(const mad::Task& done) override;
  void open();
  void keep_following();

  daemon::Daemon& daemon_;
  Connection& connection_;
  OpsService& service_;
  Duration counter_interval_;
  UnheardLog log_;  // what is wrong with the fabric is for the master to tell
  std::unique_ptr<state::Store> store_;
  std::unique_ptr<monitor::Monitor> monitor_;
  mad::Timer timer_;
};

}  // namespace weft::app
