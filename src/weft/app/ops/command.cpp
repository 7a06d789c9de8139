#include "weft/app/ops/command.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ranges>
#include <thread>

#include "weft/app/connection.hpp"
#include "weft/app/ops/managers.hpp"
#include "weft/app/sim/preload.hpp"
#include "weft/app/sm/port_note.hpp"
#include "weft/base/text.hpp"
#include "weft/console/questions.hpp"
#include "weft/http/client.hpp"
#include "weft/http/sockets.hpp"

namespace weft::app {
namespace {

constexpr std::chrono::milliseconds kFollowInterval{250};

Result<std::vector<KnownManager>> managers_to_ask(const OpsOptions& options) {
  if (!options.state_dir.empty() || !options.address.empty())
    return std::vector{KnownManager{options.state_dir}};
  const std::string usual = default_state_folder();
  if (usual.empty()) {
    return fail(
        "under this simulator a manager has no default folder: give it and this command the same "
        "--state-dir");
  }
  if (options.guid.empty()) return find_managers(usual);
  return parse_port_guid(options.guid)
      .and_then([&](Guid port) { return find_manager_on(port, usual); })
      .map([](const KnownManager& manager) { return std::vector{manager}; });
}

std::string option_naming(const KnownManager& manager) {
  return manager.port ? fmt::format("--guid {}", manager.port)
                      : "--state-dir " + printable(manager.folder);
}

/// Only the manager's owner can ask, so its word is as good as the socket's.
std::string name_of_user() {
  if (const char* before_sudo = std::getenv("SUDO_USER")) return before_sudo;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : fmt::format("user {}", getuid());
}

console::Request request_for(const OpsOptions& options) {
  console::Request request{options.is_command ? "POST" : "GET",
                           fmt::format("{}{}", console::kApiPath, options.topic), options.query};
  auto& query = request.query;
  if (!options.json) query["format"] = options.for_nagios ? "nagios" : "text";
  if (options.topic == "explain" && !query.contains("to")) {
    request.path = fmt::format("{}job", console::kApiPath);
    // Only the owner's socket takes a body, which has room for any list.
    (options.address.empty() ? request.body : query["hosts"]) = query.extract("from").mapped();
  }
  if (options.port) query["node"] += fmt::format(":{}", *options.port);
  if (options.is_command) query["by"] = name_of_user();
  for (const std::string& host : options.hosts) request.body += host + '\n';
  return request;
}

void print_piece(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

Result<http::Reply> ask_daemon(const OpsOptions& options, const std::string& folder,
                               const console::Request& request,
                               const std::function<void(std::string_view)>& on_body) {
  return options.address.empty() ? http::ask_manager(folder, request, on_body)
                                 : http::ask_at(options.address, request, on_body);
}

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

Outcome follow_events(const OpsOptions& options, const std::string& folder) {
  console::Request request = request_for(options);
  for (std::uint64_t seen = 0;; std::this_thread::sleep_for(kFollowInterval)) {
    std::string batch;
    const auto reply =
        ask_daemon(options, folder, request, [&](std::string_view piece) { batch += piece; });
    if (reply && reply->last_event > seen) print_piece(batch);
    if (Outcome outcome = conclude(options, reply); outcome != ExitStatus::fine) return outcome;
    // The numbers go back if the manager has lost its state.
    seen = reply->last_event < seen ? 0 : reply->last_event;
    request.query.erase("limit");
    request.query["after"] = std::to_string(seen);
  }
}

Outcome ask_one(const OpsOptions& options, const std::string& folder) {
  if (const auto note = read_port_note(folder);
      note && note->is_awaited && !http::has_socket_in(folder)) {
    return fail("the manager of {} has lost its port, {}. Check the adapter and its driver.",
                folder, note->guid);
  }
  if (options.follow) return follow_events(options, folder);
  return conclude(options, ask_daemon(options, folder, request_for(options), print_piece));
}

ExitStatus show_each(const OpsOptions& options, const std::vector<KnownManager>& managers) {
  ExitStatus worst = ExitStatus::fine;
  for (std::string_view gap; const KnownManager& manager : managers) {
    fmt::print("{}The manager with {}:\n", std::exchange(gap, "\n"), option_naming(manager));
    const Outcome outcome = ask_one(options, manager.folder);
    if (!outcome) fmt::print("NO ANSWER: {}\n", outcome.error().message);
    worst = std::max(worst, outcome.value_or(ExitStatus::bad_input));
  }
  return worst;
}

/// Of several managers, the one that has the worst to say.
ExitStatus tell_nagios(const OpsOptions& options,
                       const Result<std::vector<KnownManager>>& managers) {
  // From best to worst.
  constexpr std::array<std::pair<std::string_view, ExitStatus>, 4> kVerdicts{
      {{"WEFT OK", ExitStatus::fine},
       {"WEFT WARNING", ExitStatus::fabric_fault},
       {"WEFT UNKNOWN", ExitStatus::unknown},
       {"WEFT CRITICAL", ExitStatus::bad_input}}};
  const auto unknown = [](std::string_view why) {
    return fmt::format("WEFT UNKNOWN - {}\n", why.substr(0, why.find('\n')));
  };
  std::vector<std::string> lines;
  if (!managers) lines.push_back(unknown(managers.error().message));
  for (const KnownManager& manager : managers.value_or(std::vector<KnownManager>())) {
    std::string& line = lines.emplace_back();
    const auto reply = ask_daemon(options, manager.folder, request_for(options),
                                  [&](std::string_view piece) { line += piece; });
    if (!reply || !reply->is_ok) line = unknown(reply ? reply->refusal : reply.error().message);
  }
  for (const auto& [start, status] : kVerdicts | std::views::reverse) {
    for (const std::string& line : lines) {
      if (!line.starts_with(start)) continue;
      print_piece(line);
      return status;
    }
  }
  print_piece(unknown("what answers there is not a weft that knows this form"));
  return ExitStatus::unknown;
}

}  // namespace

Outcome run_ops(const OpsOptions& options) {
  const auto managers = managers_to_ask(options);
  if (options.for_nagios) return tell_nagios(options, managers);
  if (!managers) return fail(managers);
  if (managers->size() == 1) return ask_one(options, managers->front().folder);
  if (options.topic == "status" && !options.json) return show_each(options, *managers);
  std::string choices;
  for (const KnownManager& manager : *managers) {
    choices += (choices.empty() ? "" : " or ") + option_naming(manager);
  }
  return fail("this machine has {} managers. Choose one with {}.", managers->size(), choices);
}

}  // namespace weft::app
