#include <algorithm>
#include <limits>

#include "weft/app/live/commands.hpp"
#include "weft/diag/counter_poller.hpp"

namespace weft::app {
namespace {

using diag::Counter;

struct CounterScan {
  struct Reading {
    PortRef port;
    const diag::PortCounters* counters = nullptr;
  };

  std::vector<Reading> listed;
  std::size_t ports_read = 0;
  std::size_t ports_with_errors = 0;
  std::vector<std::string> faults;
};

Result<std::shared_ptr<const diag::Counters>> read_counters(SurveyedFabric& live) {
  const fabric::Subnet subnet{
      {live.snapshot(), &live.topology()}, nullptr, live.snapshot()->inventory};
  const auto chart = std::make_shared<const diag::Chart>(
      diag::draw_chart({subnet, std::vector(live.topology().nodes().size(), true), {}, {}}, {}));
  // Each device has one query at a time, which is all the pacing that a single round needs.
  const diag::PollOptions one_round{.interval = std::chrono::hours(1),
                                    .first_delay = {},
                                    .most_per_second = std::numeric_limits<unsigned>::max(),
                                    .most_devices = 64,
                                    .may_clear = false};
  return live.await<std::shared_ptr<const diag::Counters>>([&](auto done) {
    Connection& connection = live.connection();
    auto poller = std::make_unique<diag::CounterPoller>(connection.port(), connection.scheduler(),
                                                        one_round, done);
    poller->follow(chart);
    return poller;
  });
}

bool has_errors(const diag::PortCounters& counters) {
  for (std::size_t index = 0; index < diag::kErrorCounters; ++index) {
    if (counters.value(Counter(index)) != 0) return true;
  }
  return false;
}

CounterScan sort_readings(const discover::Snapshot& snapshot, const diag::Counters& counters,
                          bool lists_all) {
  const Topology& topology = snapshot.topology;
  CounterScan scan;
  for (const Fault& fault : snapshot.faults) scan.faults.push_back(fault.line());
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    std::size_t unread = 0;
    for (const PortRef port : topology.sockets(node)) {
      const diag::PortCounters* read = counters.find(topology.node(node).guid, port.number);
      if (read == nullptr) {
        unread += topology.port(port).peer ? 1U : 0U;
        continue;
      }
      const bool is_faulty = has_errors(*read);
      ++scan.ports_read;
      scan.ports_with_errors += is_faulty ? 1U : 0U;
      if (is_faulty || lists_all) scan.listed.push_back({port, read});
    }
    if (unread != 0 && !topology.node(node).is_built_in) {
      scan.faults.push_back(fmt::format("{} gave no counters for {}.", topology.name(node),
                                        count_of(unread, "cabled port")));
    }
  }
  return scan;
}

Table tabulate_counters(const CounterScan& scan, const Topology& topology) {
  Table table{{"name", "guid", "port", "peer", "peer_port"}, scan.listed.size()};
  for (std::size_t index = 0; index < diag::kCounters; ++index)
    table.columns.push_back(name_of(Counter(index)));
  table.row = [&](std::size_t row) {
    const auto& [port, counters] = scan.listed[row];
    const PortRef peer = topology.port(port).peer;
    Table::Row cells{
        topology.name(port.node), Table::Code{fmt::format("{}", topology.node(port.node).guid)},
        std::uint64_t{port.number}, topology.name(peer.node), std::uint64_t{peer.number}};
    for (std::size_t index = 0; index < diag::kCounters; ++index)
      cells.emplace_back(counters->value(Counter(index)));
    return cells;
  };
  return table;
}

std::string counters_as_text(const CounterScan& scan, const Topology& topology, bool lists_all) {
  std::string text;
  const auto out = std::back_inserter(text);
  for (const auto& [port, counters] : scan.listed) {
    fmt::format_to(out, "{}, to {}", topology.name(port), topology.name(topology.port(port).peer));
    std::string_view gap = ": ";
    for (std::size_t index = 0; index < (lists_all ? diag::kCounters : diag::kErrorCounters);
         ++index) {
      const auto counter = Counter(index);
      if (counters->value(counter) == 0) continue;
      fmt::format_to(out, "{}{} {}{}", std::exchange(gap, ", "), name_of(counter),
                     counters->value(counter), counters->is_stuck(counter) ? " or more" : "");
    }
    text += '\n';
  }
  for (const std::string& fault : scan.faults) text += fault + '\n';
  return text + fmt::format("{} read; {} errors.\n", count_of(scan.ports_read, "port"),
                            count_of(scan.ports_with_errors, "has", "have"));
}

}  // namespace

Outcome run_counters(const CountersOptions& options) {
  Result<SurveyedFabric> live = SurveyedFabric::survey(options.live);
  if (!live) return fail(live);
  if (live->connection().port().status().state != wire::PortState::active)
    return fail("counters are read by LID, and no subnet manager has brought the local port up");
  const auto counters = read_counters(*live);
  if (!counters) return fail(counters);

  const CounterScan scan = sort_readings(*live->snapshot(), **counters, options.lists_all);
  const bool is_fine = scan.ports_with_errors == 0 && scan.faults.empty();
  if (options.format == OutputFormat::text)
    return print_report_text(counters_as_text(scan, live->topology(), options.lists_all), is_fine);
  const Table table = tabulate_counters(scan, live->topology());
  if (options.format == OutputFormat::csv) {
    for (const std::string& fault : scan.faults) fmt::print(stderr, "{}\n", fault);
    return print_report_text(table.as_csv(), is_fine);
  }
  return print_report_text(
      json_object([&](console::JsonWriter& json) {
        json.members(
            "ok", is_fine, "ports_read", scan.ports_read, "ports_with_errors",
            scan.ports_with_errors, "ports", [&] { table.write(json); }, "faults",
            json.each(scan.faults, [&](const std::string& line) { json.value(line); }));
      }),
      is_fine);
}

}  // namespace weft::app
