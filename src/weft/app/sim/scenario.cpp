#include "weft/app/sim/scenario.hpp"

#include <algorithm>
#include <utility>

namespace weft::app {
namespace {

constexpr Duration kLeastQuietTime = std::chrono::minutes(1);
constexpr int kQuietLightSweeps = 3;
constexpr int kMostQuietTimes = 10;

}  // namespace

Result<std::unique_ptr<ScenarioPlayer>> ScenarioPlayer::load(const std::string& path,
                                                             Connection& connection, Log& log) {
  Result<LineReader> lines = LineReader::open(path, sim::kMaxScenarioBytes);
  if (!lines) return fail(lines);
  std::unique_ptr<ScenarioPlayer> player(new ScenarioPlayer(connection, log));
  Result<sim::Scenario> scenario = player->console_.read_scenario(std::move(*lines));
  if (!scenario) return fail(scenario);
  player->scenario_ = std::move(*scenario);
  return player;
}

ScenarioPlayer::ScenarioPlayer(Connection& connection, Log& log)
    : connection_(connection),
      log_(log),
      console_(*connection.simulated_network(), connection.scheduler(), log),
      last_step_(connection.scheduler()),
      quiet_(connection.scheduler()),
      limit_(connection.scheduler()) {}

// Some faults raise no trap, and only a light sweep finds them.
void ScenarioPlayer::stop_when_settled(Duration light_sweep_interval) {
  constexpr Duration kLongestInterval = std::chrono::hours(24);
  quiet_time_ = std::max(kLeastQuietTime,
                         kQuietLightSweeps * std::min(light_sweep_interval, kLongestInterval));
}

void ScenarioPlayer::on_sweep(const sm::SweepReport& report) {
  is_unfinished_ = report.outcome == sm::SweepReport::Outcome::unfinished;
  if (limit_.running() && report.is_news) await_quiet();
  if (is_unfinished_ || scenario_.steps.empty()) return;
  if (quiet_time_ > Duration::zero()) {
    last_step_.start(scenario_.steps.back().time, [this] { begin_settling(); });
  }
  console_.play(std::exchange(scenario_, {}));
}

void ScenarioPlayer::begin_settling() {
  await_quiet();
  const Duration limit = kMostQuietTimes * quiet_time_;
  limit_.start(limit, [this, limit] {
    log_.error("The manager has not settled {:g} s after the scenario's last step.",
               seconds(limit));
    gave_up_ = true;
    connection_.stop();
  });
}

void ScenarioPlayer::await_quiet() {
  quiet_.start(quiet_time_, [this] { is_unfinished_ ? await_quiet() : connection_.stop(); });
}

}  // namespace weft::app
