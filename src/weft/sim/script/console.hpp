#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/base/log.hpp"
#include "weft/sim/hosts/flows.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/script/action.hpp"

namespace weft::sim {

inline constexpr std::uint64_t kMaxScenarioBytes = std::uint64_t{8} << 20U;

/// Actions in order of time. It is good only for the console that read it.
struct Scenario {
  struct Step {
    Duration time{};  // from the start
    std::string line;
    Action action;
  };

  std::vector<Step> steps;
};

/// What actions act on.
struct Stage {
  Network& network;
  mad::Scheduler& scheduler;
  LinuxHosts hosts;
  std::map<PortRef, mad::Timer> flapping;
  /// Lines that the owner of the console adds to `stats`.
  std::function<std::string()> more_statistics;
  Flows flows{network, scheduler};
};

/// Does to a network what a person types: the words of `weft sim do`, and scenario files.
/// It must not outlive the network.
class Console {
 public:
  /// The steps of scenarios, and what they report, go to `log`.
  Console(Network& network, mad::Scheduler& scheduler, Log& log);

  Result<Report> run(std::span<const std::string> words);

  /// Each line is a time, or +TIME after the line before, and then an action.
  Result<Scenario> read_scenario(LineReader lines);
  /// Starts the scenario's clock.
  void play(Scenario scenario);

  Stage& stage() { return stage_; }

 private:
  struct Playing {
    explicit Playing(mad::Scheduler& scheduler) : start(scheduler.now()), timer(scheduler) {}

    Scenario scenario;
    std::size_t next = 0;
    TimePoint start;
    mad::Timer timer;
  };

  void await_step(std::list<Playing>::iterator playing);
  void take_step(const Scenario::Step& step);

  Stage stage_;
  Log& log_;
  std::list<Playing> playing_;
};

/// Checks the words of one action, and does nothing yet.
Result<Action> parse_action(Stage& stage, std::span<const std::string> words);

}  // namespace weft::sim
