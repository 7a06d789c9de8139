#pragma once

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <string>

#include "support/managed_fabric.hpp"
#include "weft/console/command_report.hpp"
#include "weft/console/console.hpp"
#include "weft/console/questions.hpp"

namespace weft::console {

using namespace std::chrono_literals;
using Json = nlohmann::json;
using Query = decltype(Request::query);

inline std::string whole_text(Body body) {
  std::string text;
  while (!body.at_end()) text += body.read();
  return text;
}

/// A managed fabric with a console, in virtual time.
struct WatchedFabric : test::ManagedFabric {
  using ManagedFabric::ManagedFabric;

  void start(const std::string& partitions = {}) {
    host.policy = test::policy_of(partitions);
    host.counter_interval = 10s;
    host.start();
    catch_up();
  }

  double now() const { return seconds(clock.now().time_since_epoch()); }
  Console& console() const { return host.daemon->console(); }

  void catch_up(Duration at_least = {}) {
    clock.run_for(at_least);
    settle();
    bool is_current = false;
    console().when_current([&] { is_current = true; });
    clock.run_until([&] { return is_current; }, 1s);
  }

  /// In the simulator's numbering.
  PortRef port(std::string_view name, PortNumber number = 1) const {
    return {fabric::find_node(topology, name).value(), number};
  }

  std::string ask_text(const std::string& topic, Query query = {}) const {
    const std::string path = topic == "metrics" ? "/metrics" : std::string(kApiPath) + topic;
    return whole_text(
        answer_question(console().board(), {"GET", path, std::move(query)}, now()).body);
  }
  Json ask(const std::string& topic, Query query = {}) const {
    return Json::parse(ask_text(topic, std::move(query)));
  }

  /// "warning slow_link leaf0 port 3" for each, with "; " between.
  std::string findings() const { return describe_findings(*console().board().view()); }
  static std::string describe_findings(const View& view) {
    std::string text;
    for (const diag::Finding& finding : *view.findings) {
      text += fmt::format("{}{} {} {}", text.empty() ? "" : "; ", name_of(finding.gravity),
                          name_of(finding.kind), finding.where.name);
    }
    return text;
  }

  Result<Answer> command(const std::string& verb, const std::string& node = {},
                         bool as_text = false) {
    return command_to(host, {"POST",
                             std::string(kApiPath) + verb,
                             {{"node", node}, {"format", as_text ? "text" : "json"}}});
  }

  Result<Answer> command_to(const test::ManagerHost& manager, const Request& request) {
    const Board& board = manager.daemon->console().board();
    const auto parsed = parse_command(*board.view(), request, now());
    if (!parsed) return fail(parsed);
    if (auto answer = object_to_command(*board.view(), *parsed, request)) return std::move(*answer);
    return execute(manager, *parsed).map([&](const auto& lacking) {
      return report_command(*board.view(), *parsed, lacking, request);
    });
  }

  CommandOutcome execute(const test::ManagerHost& manager, const Command& command) {
    std::optional<CommandOutcome> outcome;
    manager.daemon->console().execute(command,
                                      [&](const CommandOutcome& result) { outcome = result; });
    clock.run_until([&] { return outcome.has_value(); }, 1min);
    return outcome.value_or(fail("it never ended"));
  }
};

inline constexpr const char* kTwoPods = "fat-tree:radix=4,pods=2";
/// Ports 5 and 6 of each leaf go to spine0, and 7 and 8 to spine1.
inline constexpr const char* kTwoSpines = "fat-tree:radix=8,leaves=4";

}  // namespace weft::console
