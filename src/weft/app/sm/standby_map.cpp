#include "weft/app/sm/standby_map.hpp"

#include "weft/store/sqlite_store.hpp"

namespace weft::app {

StandbyMap::StandbyMap(daemon::Daemon& daemon, Connection& connection, OpsService& service,
                       const OpsFlags& flags)
    : daemon_(daemon),
      connection_(connection),
      service_(service),
      counter_interval_(std::chrono::seconds(flags.counter_seconds)),
      timer_(connection.scheduler()) {
  daemon.manager().add_observer(*this);
}

void StandbyMap::on_sweep(const sm::SweepReport& report) {
  if (report.outcome == sm::SweepReport::Outcome::standing_by && !monitor_) open();
}

void StandbyMap::on_take_over(const mad::Task& done) {
  timer_.stop();
  service_.show_map(nullptr);
  monitor_.reset();
  done();
}

void StandbyMap::open() {
  // It outlasts each monitor, whose last writes may still be under way.
  if (!store_) store_ = store::open_memory_store().value_or(nullptr);
  if (!store_) return;
  auto opened =
      monitor::Monitor::open({connection_.port(), connection_.scheduler(), *store_, log_},
                             {.files = {.keys = [this] { return daemon_.manager().survey_keys(); }},
                              .wall_clock = wall_clock,
                              .counter_interval = counter_interval_,
                              .is_for_standby = true});
  if (!opened) return daemon_.log().warning("The page has no map: {}", opened.error().message);
  monitor_ = std::move(*opened);
  service_.show_map(monitor_->publisher().shared_board());
  keep_following();
}

void StandbyMap::keep_following() {
  monitor_->follow(daemon_.console().publisher().ingredients());
  timer_.start(std::chrono::seconds(1), [this] { keep_following(); });
}

}  // namespace weft::app
