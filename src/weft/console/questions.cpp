#include "weft/console/questions.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/console/explain.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/lookup.hpp"
#include "weft/console/slurm.hpp"
#include "weft/console/tenants/host_list.hpp"
#include "weft/console/times.hpp"

namespace weft::console {
namespace {

constexpr std::string_view kMetricsType = "text/plain; version=0.0.4; charset=utf-8";

struct Question {
  const Board& board;
  const View& view;
  const Request& request;
  double now = 0;

  bool flag(std::string_view name) const { return request.parameter(name) == "1"; }
  Answer answer(Body body, bool shows_fault = false) const {
    return answer_with(request, std::move(body), shows_fault);
  }
  Result<std::uint64_t> number(std::string_view name, std::uint64_t otherwise) const {
    if (!request.query.contains(name)) return otherwise;
    if (const auto given = parse_number(request.parameter(name))) return *given;
    return fail("{} must be a whole number", name);
  }
};

Result<Answer> answer_status(const Question& asked) {
  if (asked.request.is_for_nagios()) return asked.answer(status_for_nagios(asked.view));
  return asked.answer(asked.request.wants_text()
                          ? status_text(asked.view, asked.flag("all"))
                          : status_json(asked.view, asked.board.events(0, 0).last),
                      !asked.view.is_healthy());
}

/// The nodes that a name stands for, and the far ends of their cables: an event has only one place.
Result<std::set<Place>> find_places_around(const diag::Chart& chart, std::string_view typed) {
  const auto named = find_places(chart, typed);
  if (!named) return fail(named);
  std::set<Place> places;
  for (const PortRef place : *named) {
    for (const PortRef port : chart.topology.sockets(place.node, 0)) {
      if (place.number != 0 && place != port) continue;
      places.insert(chart.place_of(port));
      if (const PortRef far = chart.topology.port(port).peer) places.insert(chart.place_of(far));
    }
  }
  return places;
}

/// Whether `name` stands in `text` as a whole word, so that node1 is not found in node17.
bool mentions(std::string_view text, std::string_view name) {
  const auto is_part = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                text[at] == '-' || text[at] == '_');
  };
  for (std::size_t at = text.find(name); at != std::string_view::npos;
       at = text.find(name, at + 1)) {
    if (!is_part(at - 1) && !is_part(at + name.size())) return true;
  }
  return false;
}

Result<Board::Filter> read_event_filter(const Question& asked) {
  const Request& request = asked.request;
  const std::optional<double> since =
      request.query.contains("since") ? parse_past_time(request.parameter("since"), asked.now) : 0;
  if (!since) return fail("since must be like 90m, 12h, 7d, 2024-05-17 or \"2024-05-17 09:30\"");
  auto least = diag::Gravity::note;
  while (request.query.contains("severity") &&
         !equal_ignoring_case(name_of(least), request.parameter("severity"))) {
    if (least == diag::Gravity::error) return fail("severity must be note, warning or error");
    least = static_cast<diag::Gravity>(static_cast<unsigned>(least) + 1);
  }
  // A node that has been replaced or forgotten is in the events, but not on the chart.
  const std::string name(trimmed(request.parameter("node")));
  std::set<Place> places;
  if (!name.empty()) places = find_places_around(*asked.view.chart, name).value_or(places);
  return [=](const Event& event) {
    return event.time >= *since && event.gravity >= least &&
           (name.empty() || places.contains(event.where.place) || mentions(event.text, name));
  };
}

Result<Answer> answer_events(const Question& asked) {
  const auto after = asked.number("after", 0);
  const auto limit = asked.number("limit", Board::kMostEvents);
  if (!after || !limit) return fail(after ? limit : after);
  const Result<Board::Filter> filter = read_event_filter(asked);
  if (!filter) return fail(filter);
  EventPage page = asked.board.events(*after, *limit, *filter);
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

/// Leaves those that send most, or that wait most, highest first.
Result<void> keep_top_ports(const Question& asked, PortList& ports) {
  constexpr std::size_t kUsualCount = 20;
  constexpr float kLeastShare = 0.005F;
  const std::string_view top = asked.request.parameter("top");
  const auto limit = asked.number("limit", kUsualCount);
  if (!limit) return fail(limit);
  if (top != "busiest" && top != "congested") return fail("top must be busiest or congested");
  std::vector<std::pair<float, PortRef>> ranked;
  for (const PortRef port : std::exchange(ports, {})) {
    const auto rates = asked.view.rates_of(port);
    const float share = top == "busiest" ? rates.sent : rates.waiting;
    if (share >= kLeastShare) ranked.emplace_back(-share, port);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min<std::uint64_t>(ranked.size(), *limit));
  std::ranges::copy(ranked | std::views::values, std::back_inserter(ports));
  return {};
}

Result<Answer> answer_ports(const Question& asked) {
  const diag::Chart& chart = *asked.view.chart;
  const bool is_named = asked.request.query.contains("node");
  Result<PortList> places = PortList();
  if (is_named) {
    const std::string_view typed = asked.request.parameter("node");
    const policy::Party guest = find_guest(chart, *asked.view.virtual_adapters, typed);
    places = guest ? PortList{guest.port} : find_places(chart, typed);
  }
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
  if (asked.request.query.contains("top")) {
    if (const auto kept = keep_top_ports(asked, ports); !kept) return fail(kept);
  }
  return asked.answer(asked.request.wants_text()
                          ? ports_text(asked.view, std::move(ports), in_detail)
                          : ports_json(asked.view, std::move(ports)));
}

template <Result<Answer> (*kAnswer)(const View&, const Request&)>
Result<Answer> answer_from_routes(const Question& asked) {
  if (asked.view.is_watched && !asked.view.subnet->tables)
    return refusal(asked.request, Code::unavailable,
                   "the routes have not been read yet; try again");
  Result<Answer> answer = kAnswer(asked.view, asked.request);
  if (answer && asked.view.is_reading_routes && asked.request.wants_text())
    answer->body.append("\nThe routes are being read again, so this may be out of date.\n");
  return answer;
}

Result<Answer> answer_history(const Question& asked) {
  const diag::Chart& chart = *asked.view.chart;
  const auto places = find_places(chart, asked.request.parameter("node"));
  if (!places) return fail(places);
  if (!chart.topology.port(places->front()).peer) return fail("name a port that has a cable");
  return Answer{.body = history_json(asked.view, places->front())};
}

Result<Answer> answer_topology(const Question& asked) {
  return Answer{.body = topology_json(asked.view)};
}

Result<Answer> answer_load(const Question& asked) { return Answer{.body = load_json(asked.view)}; }

Result<Answer> answer_slurm(const Question& asked) {
  const auto adapters = expand_host_list(asked.request.parameter("adapters"));
  if (!adapters) return fail(adapters);
  return slurm_topology(asked.view.chart->topology, {asked.flag("block"), *adapters})
      .map([](std::string text) {
        return Answer{.content_type = kTextType, .body = Body(std::move(text))};
      });
}

struct Subject {
  std::string_view name;
  Result<Answer> (*answer)(const Question&);
  bool needs_fabric = false;
};

constexpr auto kSubjects =
    std::to_array<Subject>({{"status", answer_status},
                            {"events", answer_events},
                            {"topology", answer_topology},
                            {"load", answer_load},
                            {"ports", answer_ports, true},
                            {"explain", answer_from_routes<answer_explain>, true},
                            {"job", answer_from_routes<answer_job>, true},
                            {"history", answer_history, true},
                            {"slurm", answer_slurm, true}});

Answer message(const Request& request, Code code, std::string_view name, std::string_view text) {
  const std::string line = inert_line(text);
  if (request.wants_text()) return {code, kTextType, Body(line + "\n")};
  return {code, kJsonType, message_json(name, line)};
}

}  // namespace

Answer answer_question(const Board& board, const Request& request, double now, const Board* map) {
  std::shared_ptr<const View> view = board.await_view();
  if (request.path == "/metrics") {
    const PortSeries ports = request.parameter("ports") == "0"   ? PortSeries::none
                             : request.parameter("zeros") == "0" ? PortSeries::without_zeros
                                                                 : PortSeries::all;
    return {Code::ok, kMetricsType, metrics_text(*view, ports)};
  }
  if (map != nullptr && view->state == wire::SmState::standby)
    view = std::make_shared<const View>(with_fabric(*view, *map->view()));
  const std::string_view path = request.path;
  const auto* subject = std::ranges::find(
      kSubjects, path.starts_with(kApiPath) ? path.substr(kApiPath.size()) : "", &Subject::name);
  if (subject == kSubjects.end()) return refusal(request, Code::not_found, "there is no such page");
  if (const auto ready = require_fabric(*view); !ready && subject->needs_fabric) {
    return refusal(request, Code::unavailable, ready.error().message);
  }
  Result<Answer> answer = subject->answer({board, *view, request, now});
  return answer ? std::move(*answer) : refusal(request, Code::bad_request, answer.error().message);
}

Answer refusal(const Request& request, Code code, std::string_view why) {
  return message(request, code, "error", why);
}

Answer confirmation(const Request& request, std::string_view what) {
  return message(request, Code::ok, "result", what);
}

Answer objection(const Request& request, std::string_view why) {
  Answer answer = confirmation(request, why);
  answer.shows_fault = true;
  return answer;
}

Result<void> require_fabric(const View& view) {
  if (view.subnet) return {};
  if (view.is_watched) return fail("the fabric has not been read yet; see 'weft status'");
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
