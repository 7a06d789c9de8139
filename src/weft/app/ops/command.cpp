#include "weft/app/ops/command.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <thread>

#include "weft/app/sim/preload.hpp"
#include "weft/base/text.hpp"
#include "weft/console/questions.hpp"
#include "weft/http/client.hpp"

namespace weft::app {
namespace {

constexpr std::chrono::milliseconds kFollowInterval{250};

std::string folder_to_ask(const OpsOptions& options) {
  return options.state_dir.empty() ? default_state_folder() : options.state_dir;
}

console::Request request_for(const OpsOptions& options) {
  console::Request request{options.is_command ? "POST" : "GET",
                           fmt::format("{}{}", console::kApiPath, options.topic)};
  auto& query = request.query;
  if (!options.json) query["format"] = "text";
  if (options.node) query["node"] = *options.node;
  if (options.port) query["node"] += fmt::format(":{}", *options.port);
  if (options.from) query["from"] = *options.from;
  if (options.to) query["to"] = *options.to;
  if (options.group) query["group"] = *options.group;
  if (options.limit) query["limit"] = std::to_string(*options.limit);
  if (options.all) query["all"] = "1";
  if (options.problems) query["problems"] = "1";
  return request;
}

void print_piece(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

/// With --json a refusal is a result, and goes where results go.
Outcome conclude(const OpsOptions& options, const Result<http::Reply>& reply) {
  if (!reply) return fail(reply);
  if (!reply->is_ok && !options.json) {
    return fail("{}", reply->refusal.substr(0, reply->refusal.find('\n')));
  }
  print_piece(reply->refusal);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return fail("cannot write the answer: {}", std::strerror(errno));
  }
  if (!reply->is_ok) return ExitStatus::bad_input;
  return reply->shows_fault ? ExitStatus::fabric_fault : ExitStatus::fine;
}

Outcome follow_events(const OpsOptions& options) {
  console::Request request = request_for(options);
  for (std::uint64_t seen = 0;; std::this_thread::sleep_for(kFollowInterval)) {
    std::string batch;
    const auto reply = http::ask_manager(folder_to_ask(options), request,
                                         [&](std::string_view piece) { batch += piece; });
    if (reply && reply->last_event > seen) print_piece(batch);
    if (Outcome outcome = conclude(options, reply); outcome != ExitStatus::fine) return outcome;
    // The numbers begin again if the manager has restarted.
    seen = reply->last_event < seen ? 0 : reply->last_event;
    request.query.erase("limit");
    request.query["after"] = std::to_string(seen);
  }
}

}  // namespace

Outcome run_ops(const OpsOptions& options) {
  if (folder_to_ask(options).empty()) {
    return fail(
        "under this simulator a manager has no default folder: give it and this command the same "
        "--state-dir");
  }
  if (options.follow) return follow_events(options);
  return conclude(options,
                  http::ask_manager(folder_to_ask(options), request_for(options), print_piece));
}

}  // namespace weft::app
