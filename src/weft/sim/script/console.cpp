#include "weft/sim/script/console.hpp"

#include <algorithm>

#include "weft/base/scanner.hpp"
#include "weft/sim/script/arguments.hpp"

namespace weft::sim {
namespace {

constexpr Duration kLongestScenario = std::chrono::hours(24 * 365);

/// As a shell would: quotes keep blanks, and '#' starts a comment.
Result<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  for (Scanner scanner(line); !scanner.at_end() && !scanner.sees("#");) {
    const std::string_view rest = scanner.rest();
    if (rest[0] != '"' && rest[0] != '\'') {
      words.emplace_back(scanner.word());
      continue;
    }
    const std::size_t end = rest.find(rest[0], 1);
    if (end == std::string_view::npos) return fail("a quote is not closed");
    words.emplace_back(rest.substr(1, end - 1));
    scanner = Scanner(rest.substr(end + 1));
  }
  return words;
}

}  // namespace

Console::Console(Network& network, mad::Scheduler& scheduler, Log& log)
    : stage_{network, scheduler, LinuxHosts(network)}, log_(log) {}

Result<Report> Console::run(std::span<const std::string> words) {
  const Result<Action> action = parse_action(stage_, words);
  if (!action) return fail(action);
  return (*action)();
}

Result<Scenario> Console::read_scenario(LineReader lines) {
  std::vector<Scenario::Step> steps;
  Duration time{};
  while (const auto line = lines.next()) {
    const Result<std::vector<std::string>> words = split_words(*line);
    if (!words) return lines.fail("{}", words.error().message);
    if (words->empty()) continue;

    const std::string_view when = words->front();
    const bool is_relative = when.starts_with('+');
    const std::optional<Duration> given = parse_duration(when.substr(is_relative ? 1 : 0));
    if (!given) {
      return lines.fail("a line starts with a time such as 2s or +500ms, not \"{}\"",
                        printable(when));
    }
    time = is_relative ? time + *given : *given;
    if (time > kLongestScenario) return lines.fail("a scenario lasts at most a year");
    Result<Action> action = parse_action(stage_, std::span(*words).subspan(1));
    if (!action) return lines.fail("{}", action.error().message);

    std::string text;
    for (const std::string& word : std::span(*words).subspan(1)) text.append(" ").append(word);
    steps.push_back({time, printable(text), std::move(*action)});
  }
  if (const Result<void> whole = lines.status(); !whole) return fail(whole);
  if (steps.empty()) return fail("{} holds no action", lines.name());
  std::ranges::stable_sort(steps, {}, &Scenario::Step::time);
  return Scenario{std::move(steps)};
}

void Console::play(Scenario scenario) {
  playing_.emplace_front(stage_.scheduler).scenario = std::move(scenario);
  await_step(playing_.begin());
}

void Console::await_step(std::list<Playing>::iterator playing) {
  if (playing->next == playing->scenario.steps.size()) {
    playing_.erase(playing);
    return;
  }
  const Scenario::Step& step = playing->scenario.steps[playing->next++];
  playing->timer.start(playing->start + step.time - stage_.scheduler.now(), [this, playing, &step] {
    take_step(step);
    await_step(playing);
  });
}

void Console::take_step(const Scenario::Step& step) {
  const Result<Report> report = step.action();
  if (!report) {
    log_.warning("At {:g} s: {}: {}", seconds(step.time), step.line, report.error().message);
    return;
  }
  log_.info("At {:g} s: {}", seconds(step.time), step.line);
  for (LineReader lines({}, report->text); const auto line = lines.next();)
    log_.info("  {}", *line);
}

}  // namespace weft::sim
