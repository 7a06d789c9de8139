#include "weft/console/questions.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "weft/base/text.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/lookup.hpp"

namespace weft::console {
namespace {

constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";

struct Question {
  const Board& board;
  const View& view;
  const Request& request;

  bool flag(std::string_view name) const { return request.parameter(name) == "1"; }
  Answer answer(Body body, bool shows_fault = false) const {
    return {Code::ok, request.wants_text() ? kTextType : kJsonType, std::move(body), shows_fault};
  }
  Result<std::uint64_t> number(std::string_view name, std::uint64_t otherwise) const {
    if (!request.query.contains(name)) return otherwise;
    if (const auto given = parse_number(request.parameter(name))) return *given;
    return fail("{} must be a whole number", name);
  }
};

Result<Answer> answer_status(const Question& asked) {
  return asked.answer(asked.request.wants_text()
                          ? status_text(asked.view, asked.flag("all"))
                          : status_json(asked.view, asked.board.events(0, 0).last),
                      !asked.view.is_healthy());
}

Result<Answer> answer_events(const Question& asked) {
  const auto after = asked.number("after", 0);
  const auto limit = asked.number("limit", Board::kMostEvents);
  if (!after || !limit) return fail(after ? limit : after);
  EventPage page = asked.board.events(*after, *limit);
  const std::uint64_t last = page.last;
  Answer answer =
      asked.answer((asked.request.wants_text() ? events_text : events_json)(std::move(page)));
  answer.last_event = last;
  return answer;
}

void keep_ports_with_problems(const View& view, PortList& ports) {
  std::set<Place> places;
  for (const diag::Finding& finding : *view.findings) places.insert(finding.where.place);
  std::erase_if(ports, [&](PortRef port) {
    const diag::PortCounters* counters = view.counters_of(port);
    const auto is_raised = [&](diag::Counter counter) { return counters->value(counter) != 0; };
    return !places.contains(view.chart->place_of(port)) &&
           (counters == nullptr || std::ranges::none_of(diag::kCableCounters, is_raised));
  });
}

Result<Answer> answer_ports(const Question& asked) {
  const diag::Chart& chart = *asked.view.chart;
  const bool is_named = asked.request.query.contains("node");
  Result<PortList> places = PortList();
  if (is_named) places = find_places(chart, asked.request.parameter("node"));
  if (!places) return fail(places);
  for (NodeIndex node = 0; !is_named && node < chart.nodes.size(); ++node) {
    places->push_back({node, 0});
  }
  PortList ports;
  for (const PortRef place : *places) {
    const bool is_switch = chart.topology.node(place.node).is_switch();
    for (const PortRef port : chart.topology.sockets(place.node, is_switch ? 0 : 1)) {
      if (place.number == 0 || place == port) ports.push_back(port);
    }
  }
  const bool in_detail = is_named && places->size() == 1 && ports.size() <= 2;
  if (asked.flag("problems")) keep_ports_with_problems(asked.view, ports);
  return asked.answer(asked.request.wants_text()
                          ? ports_text(asked.view, std::move(ports), in_detail)
                          : ports_json(asked.view, std::move(ports)));
}

Result<Answer> answer_explain(const Question& asked) {
  const View& view = asked.view;
  if (!asked.request.query.contains("from") || !asked.request.query.contains("to")) {
    return fail("give both ends, as from=NODE&to=NODE");
  }
  const auto from = find_endport(*view.chart, asked.request.parameter("from"));
  if (!from) return fail(from);
  const auto to = find_endport(*view.chart, asked.request.parameter("to"));
  if (!to) return fail(to);
  const diag::Explanation route =
      diag::explain(*view.chart, *view.subnet, *view.policy, *from, *to);
  return asked.answer(
      (asked.request.wants_text() ? explanation_text : explanation_json)(view, route),
      !route.problems.empty());
}

Result<Answer> answer_topology(const Question& asked) {
  return Answer{.body = topology_json(asked.view)};
}

Result<Answer> answer_load(const Question& asked) { return Answer{.body = load_json(asked.view)}; }

Result<Answer> answer_slurm(const Question& asked) {
  return Answer{.content_type = kTextType, .body = slurm_topology(*asked.view.chart)};
}

struct Subject {
  std::string_view name;
  Result<Answer> (*answer)(const Question&);
  bool needs_fabric = false;
};

constexpr auto kSubjects = std::to_array<Subject>({{"status", answer_status},
                                                   {"events", answer_events},
                                                   {"topology", answer_topology},
                                                   {"load", answer_load},
                                                   {"ports", answer_ports, true},
                                                   {"explain", answer_explain, true},
                                                   {"slurm", answer_slurm, true}});

Answer message(const Request& request, Code code, std::string_view name, std::string_view text) {
  const std::string line = inert_line(text);
  if (request.wants_text()) return {code, kTextType, Body(line + "\n")};
  return {code, kJsonType, message_json(name, line)};
}

}  // namespace

Answer answer_question(const Board& board, const Request& request) {
  const std::shared_ptr<const View> view = board.await_view();
  if (request.path == "/metrics") {
    return {Code::ok, kMetricsType, metrics_text(*view, request.parameter("ports") != "0")};
  }
  const std::string_view path = request.path;
  const auto* subject = std::ranges::find(
      kSubjects, path.starts_with(kApiPath) ? path.substr(kApiPath.size()) : "", &Subject::name);
  if (subject == kSubjects.end()) return refusal(request, Code::not_found, "there is no such page");
  if (const auto ready = require_fabric(*view); !ready && subject->needs_fabric) {
    return refusal(request, Code::unavailable, ready.error().message);
  }
  Result<Answer> answer = subject->answer({board, *view, request});
  return answer ? std::move(*answer) : refusal(request, Code::bad_request, answer.error().message);
}

Answer refusal(const Request& request, Code code, std::string_view why) {
  return message(request, code, "error", why);
}

Answer confirmation(const Request& request, std::string_view what) {
  return message(request, Code::ok, "result", what);
}

Result<void> require_fabric(const View& view) {
  if (view.subnet) return {};
  const auto master = std::ranges::find(view.managers, wire::SmState::master, &ManagerEntry::state);
  if (master == view.managers.end() || master->is_self) {
    return fail("the manager has not brought the fabric up yet; see 'weft status'");
  }
  return fail("this manager is a standby. Ask the master, on {}.", master->name);
}

std::string inert_line(std::string_view line) {
  std::string text(line);
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace weft::console
