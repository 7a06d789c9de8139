#pragma once

#include "harm/site.hpp"
#include "support/soundness.hpp"
#include "weft/sim/script/console.hpp"

namespace weft::test {

/// A site whose devices are given habits in the words of `weft sim do`.
struct RoughSite : Site {
  using Site::Site;

  std::string act(const std::vector<std::string>& words) { return actions.run(words).value().text; }

  /// Starts the manager if need be, and gives it time for a light sweep.
  void run_manager(Duration duration = 15s) {
    if (!host.manager) host.start();
    clock.run_for(duration);
  }

  std::string logged() const { return testing::PrintToString(host.log.lines); }
  std::size_t all_pairs() const { return hosts.size() * (hosts.size() - 1); }

  /// Each as "gravity: text".
  std::vector<std::string> findings() const {
    std::vector<std::string> lines;
    for (const diag::Finding& each : *host.daemon->console().board().view()->findings)
      lines.push_back(fmt::format("{}: {}", name_of(each.gravity), each.text));
    return lines;
  }

  testing::AssertionResult is_up_without_fault() const {
    if (auto up = is_up(network, host.place); !up) return up << logged();
    const std::size_t faults = host.log.count("Cleared: ") + host.manager->open_faults().size();
    return faults == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << logged();
  }

  RecordingLog action_log;
  sim::Console actions{network, clock, action_log};
};

}  // namespace weft::test
