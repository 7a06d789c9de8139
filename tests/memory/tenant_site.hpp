#pragma once

#include "harm/site.hpp"
#include "weft/console/tenants/questions.hpp"
#include "weft/console/tenants/ufm_api.hpp"

namespace weft::test {

using console::Json;
using console::Query;

inline constexpr const char* kClosed = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;\n";

/// A Site whose questions and commands go to any of its managers.
struct TenantSite : Site {
  using Site::Site;

  void start_both(const std::string& partitions = kClosed) {
    start(partitions);
    start_standby(partitions);
  }

  static const console::Board& board_of(const ManagerHost& manager) {
    return manager.daemon->console().board();
  }

  /// As Site::run().
  std::string order(const ManagerHost& manager, const std::string& verb, Query query = {},
                    const std::string& body = {}) {
    query.emplace("format", "text");
    query.emplace("by", "ada");
    return outcome_of(
        command_to(manager, {"POST", std::string(console::kApiPath) + verb, query, body}));
  }

  std::string partition(const ManagerHost& manager, const std::string& action,
                        const std::string& key, const std::string& hosts_named = {},
                        Query query = {}) {
    query.insert({{"action", action}, {"pkey", key}});
    return order(manager, "partition", query, hosts_named);
  }

  Json ask_at(const ManagerHost& manager, const std::string& topic, Query query = {}) const {
    const console::Request request{"GET", std::string(console::kApiPath) + topic, std::move(query)};
    const console::Board& board = board_of(manager);
    return Json::parse(
        console::whole_text((topic == "partitions" ? answer_partitions(*board.view(), request)
                             : topic == "audit"    ? answer_audit(*board.view(), request)
                                                   : answer_question(board, request, now()))
                                .body));
  }

  // As a client of UFM. They give the status, and leave the body in `ufm_answer`.
  int send(const std::string& method, const std::string& path, const Json& body = {},
           Query query = {}) {
    return send_text(host, method, "/ufmRest" + path, body.is_null() ? "" : body.dump(),
                     std::move(query));
  }

  int send_text(const ManagerHost& manager, const std::string& method, const std::string& path,
                const std::string& body, Query query = {}) {
    const console::Request request{method, path, std::move(query), body};
    auto reading = read_ufm_request(*board_of(manager).view(), request);
    if (const auto* command = std::get_if<console::Command>(&reading)) {
      const console::CommandOutcome outcome = execute(manager, *command);
      reading = answer_ufm_command(*board_of(manager).view(), *command, outcome, request);
    }
    auto& given = std::get<console::Answer>(reading);
    ufm_answer = Json::parse(console::whole_text(std::move(given.body)));
    return static_cast<int>(given.code);
  }

  /// One to a line.
  std::string events_at(const ManagerHost& manager, Query query = {}) const {
    std::string text;
    const Json answer = ask_at(manager, "events", std::move(query));
    for (const Json& event : answer.at("events")) text += event["text"].get<std::string>() + '\n';
    return text;
  }

  void await_master(const ManagerHost& manager) {
    ASSERT_TRUE(clock.run_until([&] { return manager.is_settled(); }, 2min));
    clock.run_for(3s);
  }

  void fail_over() {
    host.kill();
    await_master(standby);
  }

  void restart() {
    host.kill();
    host.start();
    catch_up(1s);
  }

  Guid guid(std::size_t index) const { return topology.port(hosts[index]).guid; }

  Json ufm_answer;
};

}  // namespace weft::test
