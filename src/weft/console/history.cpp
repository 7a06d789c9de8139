#include "weft/console/history.hpp"

#include <algorithm>
#include <cmath>

#include "weft/base/text.hpp"
#include "weft/console/questions.hpp"
#include "weft/state/packing.hpp"

namespace weft::console {
namespace {

constexpr std::string_view kNodeKind = "node";
constexpr std::string_view kFindingKind = "finding";
constexpr std::string_view kCutOffKind = "cut-off host";
constexpr std::string_view kEventKind = "event";
constexpr std::string_view kErrorsKind = "port errors";
constexpr double kLatestCalendarTime = 1e11;

struct StoredPort {
  Guid guid;
  Lid lid;
  Place peer;
  wire::LinkWidth width{};
  wire::LinkSpeed speed{};
};

struct StoredNode {
  wire::NodeType type{};
  std::uint16_t device_id = 0;
  std::uint32_t vendor_id = 0;
  std::string name;
  std::optional<std::string> own_description;  // if it is shown by another name
  std::vector<StoredPort> ports;               // from number 0
};

/// Of a finding only the time and the gravity are stored: the rest is found again.
struct StoredEvent {
  double time = 0;
  diag::Gravity gravity{};
  Place place;
  std::string place_name;
  std::string text;

  bool is_sound() const {
    return gravity <= diag::Gravity::error && time >= 0 && time < kLatestCalendarTime;
  }
  diag::NamedPlace where() const { return {place, printable(place_name)}; }
};

struct StoredCounter {
  std::uint64_t value = 0;
  std::uint64_t total = 0;
  std::uint64_t in_spell = 0;
  std::uint32_t polls = 0;
  bool with_link_down = false;
  std::uint32_t last = 0;  // seconds since 1970
};
using StoredErrors = std::array<StoredCounter, diag::kErrorCounters>;

auto fields_of(StoredPort& x) { return std::tie(x.guid, x.lid, x.peer, x.width, x.speed); }
auto fields_of(StoredNode& x) {
  return std::tie(x.type, x.device_id, x.vendor_id, x.name, x.own_description, x.ports);
}
auto fields_of(StoredEvent& x) {
  return std::tie(x.time, x.gravity, x.place, x.place_name, x.text);
}
auto fields_of(StoredCounter& x) {
  return std::tie(x.value, x.total, x.in_spell, x.polls, x.with_link_down, x.last);
}

state::Records records_of_chart(const diag::Chart& chart) {
  state::Records records;
  for (NodeIndex index = 0; index < chart.topology.nodes().size(); ++index) {
    const fabric::Node& node = chart.topology.node(index);
    StoredNode stored{node.type, node.device_id, node.vendor_id, node.description};
    if (chart.own_descriptions.contains(node.guid))
      stored.own_description = chart.own_description(index);
    for (const fabric::Port& port : chart.topology.ports(index)) {
      stored.ports.push_back({port.guid, port.lid, port.peer ? chart.place_of(port.peer) : Place(),
                              port.rate.width, port.rate.speed});
    }
    records.push_back({{node.guid.value}, state::pack(stored)});
  }
  return records;
}

/// Only its topology and its descriptions are filled in.
class ChartReader {
 public:
  bool take(const state::Record& record) {
    const auto stored = state::unpack<StoredNode>(record.value);
    const Guid guid(record.key[0]);
    if (!stored || !guid || builder_.draft().find(guid) || stored->ports.empty() ||
        stored->ports.size() > wire::kMaxPorts + 1U || stored->type < wire::NodeType::adapter ||
        stored->type > wire::NodeType::router)
      return false;
    const NodeIndex node =
        builder_.add_node({.type = stored->type,
                           .port_count = static_cast<PortNumber>(stored->ports.size() - 1),
                           .device_id = stored->device_id,
                           .vendor_id = stored->vendor_id,
                           .guid = guid,
                           .description = stored->name});
    if (stored->own_description)
      chart_.own_descriptions[guid] = printable(*stored->own_description);
    for (PortNumber number = 0; const StoredPort& port : stored->ports) add({node, number++}, port);
    return true;
  }

  diag::Chart finish() && {
    chart_.topology = std::move(builder_).build();
    return std::move(chart_);
  }

 private:
  // A cable is connected with the second of its nodes.
  void add(PortRef near, const StoredPort& stored) {
    builder_.port(near).guid = stored.guid;
    builder_.port(near).lid = is_unicast(stored.lid) ? stored.lid : Lid();
    const Topology& draft = builder_.draft();
    const PortRef far = draft.find(stored.peer);
    if (!far || far == near || near.number == 0 || far.number == 0 || draft.port(near).peer ||
        draft.port(far).peer)
      return;
    const bool has_rate = lanes_in(stored.width) != 0 && stored.speed <= wire::LinkSpeed::xdr;
    builder_.connect(near, far,
                     has_rate ? wire::LinkRate{stored.width, stored.speed} : wire::LinkRate());
  }

  fabric::TopologyBuilder builder_;
  diag::Chart chart_;
};

bool take_event(std::vector<Event>& events, const state::Record& record) {
  const auto stored = state::unpack<StoredEvent>(record.value);
  if (!stored || !stored->is_sound()) return false;
  events.push_back(
      {stored->gravity, stored->where(), inert_line(stored->text), stored->time, record.key[0]});
  return true;
}

}  // namespace

void History::read(std::string_view kind, Log* log, const state::Journal::Taker& take) const {
  const Result<void> outcome = journal_->read_shared(kind, take);
  if (!outcome && log != nullptr)
    log->warning("Some of the fabric's past is lost: {}", outcome.error().message);
}

History::Past History::read_past(Log* log) const {
  Past past;
  ChartReader chart;
  read(kNodeKind, log, std::bind_front(&ChartReader::take, &chart));
  past.chart = std::make_shared<const diag::Chart>(std::move(chart).finish());
  read(kFindingKind, log, [&](const state::Record& each) {
    const auto stored = state::unpack<StoredEvent>(each.value);
    if (!stored || !stored->is_sound()) return false;
    past.findings.push_back({.gravity = stored->gravity,
                             .since = stored->time,
                             .id = static_cast<std::uint32_t>(each.key[0])});
    return true;
  });
  read(kCutOffKind, log, [&](const state::Record& each) {
    return each.value.empty() && past.cut_off_hosts.emplace(each.key[0]).second;
  });
  return past;
}

std::vector<Event> History::read_events(Log* log) const {
  std::vector<Event> events;
  read(kEventKind, log, std::bind_front(take_event, std::ref(events)));
  return events;
}

std::shared_ptr<const diag::Counters> History::read_errors(Log* log) const {
  auto counters = std::make_shared<diag::Counters>();
  read(kErrorsKind, log, [&](const state::Record& each) {
    const auto stored = state::unpack<StoredErrors>(each.value);
    if (!stored || each.key[1] > wire::kMaxPorts) return false;
    diag::PortCounters::History history;
    for (std::size_t i = 0; const StoredCounter& counter : *stored) {
      const TimePoint last(std::chrono::seconds(counter.last - std::llround(epoch_)));
      history.values[i] = counter.value;
      history.totals[i] = counter.total;
      if (counter.in_spell != 0)
        history.spells[i] = {counter.in_spell, counter.polls, counter.with_link_down, last};
      ++i;
    }
    std::vector<diag::PortCounters>& ports = counters->nodes[Guid(each.key[0])].ports;
    ports.resize(std::max<std::size_t>(ports.size(), each.key[1] + 1));
    ports[each.key[1]] = diag::PortCounters(history);
    return true;
  });
  return counters;
}

state::Shelves History::worth_telling(const state::Shelves& own) {
  state::Shelves told = own;
  std::erase_if(told, [](const auto& shelf) {
    return shelf.first != kNodeKind && shelf.first != kEventKind;
  });
  return told;
}

std::shared_ptr<const diag::Chart> History::merge_charts(const diag::Chart& own,
                                                         const state::Shelves& told) {
  ChartReader chart;
  for (const state::Record& record : records_of_chart(own)) chart.take(record);
  for (const state::Record& record : records_of(told, kNodeKind)) chart.take(record);
  return std::make_shared<const diag::Chart>(std::move(chart).finish());
}

std::vector<Event> History::list_unknown_events(const Board& own, const state::Shelves& told) {
  const std::vector<Event> known = own.events(0, Board::kMostEvents).events;
  std::set<std::pair<double, std::string_view>> identities;
  for (const Event& event : known) identities.emplace(event.time, event.text);
  const double dropped_before = known.size() == Board::kMostEvents ? known.front().time : 0;
  std::vector<Event> events;
  for (const state::Record& record : records_of(told, kEventKind)) take_event(events, record);
  std::erase_if(events, [&](const Event& event) {
    return event.time < dropped_before || identities.contains({event.time, event.text});
  });
  return events;
}

bool History::has_masters_past() const {
  return journal_->is_mirrored(kNodeKind) || journal_->is_mirrored(kFindingKind) ||
         journal_->is_mirrored(kCutOffKind);
}

bool History::has_masters_events() const { return journal_->is_mirrored(kEventKind); }

bool History::has_masters_errors() const { return journal_->is_mirrored(kErrorsKind); }

void History::stage(std::shared_ptr<const diag::Chart> chart) const {
  journal_->stage(kNodeKind, [chart = std::move(chart)] { return records_of_chart(*chart); });
}

void History::stage(std::shared_ptr<const View::Findings> findings) const {
  journal_->stage(kFindingKind, [findings = std::move(findings)] {
    std::map<state::Key, std::string> by_id;
    for (const diag::Finding& each : *findings)
      by_id.try_emplace({each.id}, state::pack(StoredEvent{each.since, each.gravity}));
    state::Records records;
    for (auto& [id, value] : by_id) records.push_back({id, std::move(value)});
    return records;
  });
}

void History::stage(const std::set<Guid>& cut_off_hosts) const {
  state::Records records;
  for (const Guid port : cut_off_hosts) records.push_back({{port.value}});
  journal_->stage(kCutOffKind, std::move(records));
}

void History::stage(std::shared_ptr<const Board> events) const {
  journal_->stage(kEventKind, [board = std::move(events)] {
    state::Records records;
    for (Event& each : board->events(0, Board::kMostEvents).events) {
      records.push_back(
          {{each.number},
           state::pack(StoredEvent{each.time, each.gravity, each.where.place,
                                   std::move(each.where.name), std::move(each.text)})});
    }
    return records;
  });
}

void History::stage(std::shared_ptr<const diag::Counters> errors) const {
  journal_->stage(kErrorsKind, [counters = std::move(errors), epoch = std::llround(epoch_)] {
    state::Records records;
    for (const auto& [guid, node] : counters->nodes) {
      for (std::size_t number = 0; number < node.ports.size(); ++number) {
        if (!node.ports[number].has_history()) continue;
        const diag::PortCounters::History& history = node.ports[number].history();
        if (history.totals == decltype(history.totals)()) continue;
        StoredErrors stored;
        for (std::size_t i = 0; i < stored.size(); ++i) {
          const diag::PortCounters::Spell& spell = history.spells[i];
          const auto last = epoch + spell.last.time_since_epoch() / std::chrono::seconds(1);
          stored[i] = {history.values[i], history.totals[i],    spell.count,
                       spell.polls,       spell.with_link_down, static_cast<std::uint32_t>(last)};
        }
        records.push_back({{guid.value, number}, state::pack(stored)});
      }
    }
    return records;
  });
}

}  // namespace weft::console
