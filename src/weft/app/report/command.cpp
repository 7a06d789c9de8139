#include "weft/app/report/command.hpp"

#include <unistd.h>

#include <cstring>

#include "weft/app/config/key_import.hpp"
#include "weft/app/ops/managers.hpp"
#include "weft/app/process/write_access.hpp"
#include "weft/app/report/archive.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/console/questions.hpp"
#include "weft/http/client.hpp"
#include "weft/report/assumptions.hpp"
#include "weft/report/gatherer.hpp"

namespace weft::app {
namespace {

constexpr std::uint64_t kLongestLogFile = std::uint64_t{4} << 30U;
constexpr std::size_t kLogBytesKept = std::size_t{16} << 20U;

/// Only whole lines are kept, lest a key be parted from the word that gives it away.
Result<std::string> read_end_of_log(const std::string& path) {
  Result<LineReader> lines = LineReader::open(path, kLongestLogFile);
  if (!lines) return fail(lines);
  std::string text;
  const auto shorten = [&] { text.erase(0, text.find('\n', text.size() - kLogBytesKept) + 1); };
  while (const auto line = lines->next()) {
    text.append(*line).push_back('\n');
    if (text.size() > 2 * kLogBytesKept) shorten();
  }
  if (const auto whole = lines->status(); !whole) return fail(whole);
  if (text.size() > kLogBytesKept) shorten();
  return text;
}

Result<std::string> ask_about(const std::string& folder, std::string_view topic, bool as_text) {
  console::Request request{"GET", fmt::format("{}{}", console::kApiPath, topic)};
  if (as_text) request.query = {{"format", "text"}, {"all", "1"}};
  std::string body;
  const auto reply =
      http::ask_manager(folder, request, [&](std::string_view piece) { body += piece; });
  if (!reply) return fail(reply);
  return body;
}

/// The names are asked for last, so that they cover all that the text holds.
Result<void> hear_manager(const std::string& folder, report::Testimony& testimony) {
  const Result<std::string> status = ask_about(folder, "status", true);
  if (!status) return fail(status);
  const Result<std::string> events = ask_about(folder, "events", true);
  if (!events) return fail(events);
  for (const char* topic : {"ports", "status", "events"}) {
    Result<std::string> names = ask_about(folder, topic, false);
    if (!names) return fail(names);
    testimony.sources_of_names.push_back(std::move(*names));
  }
  testimony.status = *status;
  testimony.events = *events;
  return {};
}

/// Only a manager that was named has to answer.
Result<report::Testimony> take_testimony(const ReportOptions& options, Guid local_port) {
  report::Testimony testimony;
  if (!options.log.empty()) {
    Result<std::string> log = read_end_of_log(options.log);
    if (!log) return fail(log);
    testimony.log = std::move(*log);
  }
  if (!options.state_dir.empty()) {
    if (const auto heard = hear_manager(options.state_dir, testimony); !heard) return fail(heard);
  } else if (options.connection.sim.empty() && !default_state_folder().empty()) {
    const Result<KnownManager> manager = find_manager_on(local_port, default_state_folder());
    if (!manager || !hear_manager(manager->folder, testimony)) {
      fmt::print(stderr, "No weft answers on this port, so the report has no status or events.\n");
    }
  }
  return testimony;
}

Result<report::Evidence> gather_evidence(Connection& connection, const SurveyKeys& keys) {
  fmt::print(stderr, "Reading and timing the fabric through {}...\n", connection.port_name());
  Result<report::Evidence> evidence = fail("the fabric was not read to its end");
  auto source = keys.source(connection.port().status().gid.guid);
  const auto gatherer =
      report::Gatherer::start(connection.port(), connection.scheduler(), std::move(source),
                              [&](Result<report::Evidence> gathered) {
                                evidence = std::move(gathered);
                                connection.stop();
                              });
  if (!gatherer) return fail(gatherer);
  connection.run();
  if (connection.loss()) return tl::unexpected(*connection.loss());
  return evidence;
}

void print_assumptions(const report::Evidence& evidence) {
  for (const report::Outcome& outcome : judge_assumptions(evidence)) {
    fmt::print("{:<9}{}", outcome.verdict(), outcome.text);
    if (!outcome.broken_by.empty())
      fmt::print(" Not at {} of {}.", outcome.broken_by.size(), count_of(outcome.tested, "device"));
    fmt::print("\n");
  }
  fmt::print("The survey took {} and {}, and ended with a window of {}.\n",
             count_of(evidence.path.gets, "Get"),
             count_of(evidence.path.retries, "retry", "retries"), evidence.path.window);
}

}  // namespace

Outcome run_report(const ReportOptions& options) {
  if (access(options.out.c_str(), F_OK) == 0)
    return fail("{} exists already. Remove it, or name another file with --out.", options.out);
  if (const int error = foresee_file_error(options.out); error != 0)
    return fail("cannot write {}: {}", options.out, std::strerror(error));
  const Result<SurveyKeys> keys = SurveyKeys::read(options.key_file);
  if (!keys) return fail(keys);
  const auto connection = Connection::open(options.connection, Pace::one_shot);
  if (!connection) return fail(connection);
  const auto testimony = take_testimony(options, (*connection)->port().status().gid.guid);
  if (!testimony) return fail(testimony);
  const Result<report::Evidence> evidence = gather_evidence(**connection, *keys);
  if (!evidence) return fail(evidence);

  const auto written = write_archive(
      options.out, compose_report(*evidence, *testimony, {keys->all(), options.keeps_names}));
  if (!written) return fail(written);
  print_assumptions(*evidence);
  fmt::print("Wrote {0}, with {1}. Read it before you send it: tar -xzOf {0} | less\n", options.out,
             options.keeps_names ? "your names and GUIDs" : "names and GUIDs replaced");
  return ExitStatus::fine;
}

}  // namespace weft::app
