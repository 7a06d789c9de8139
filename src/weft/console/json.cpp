#include <algorithm>

#include "weft/console/finding_log.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/json_writer.hpp"

namespace weft::console {
namespace {

std::string_view json_name_of(wire::SmState state) {
  return state == wire::SmState::not_active ? "inactive" : name_of(state);
}

std::string_view json_type_of(const fabric::Node& node) {
  if (node.is_switch()) return "switch";
  if (node.type == wire::NodeType::router) return "router";
  return node.is_host() ? "host" : "aggregation";
}

/// A node without a description goes by its GUID. Unlike a place's name, this need not be unique.
std::string json_name_of(const diag::Chart& chart, NodeIndex node) {
  const std::string_view label = chart.topology.label(node);
  return label.empty() ? chart.topology.name(node) : std::string(label);
}

void write_counters(JsonWriter& json, const diag::PortCounters* counters) {
  if (counters == nullptr) return json.null();
  json.object([&] {
    for (std::size_t i = 0; i < diag::kCounters; ++i) {
      json.value(name_of(diag::Counter(i)));
      json.value(counters->value(diag::Counter(i)));
    }
  });
}

void write_error_totals(JsonWriter& json, const diag::PortCounters* counters) {
  json.object([&] {
    for (std::size_t i = 0; counters != nullptr && i < diag::kErrorCounters; ++i) {
      if (counters->total(diag::Counter(i)) == 0) continue;
      json.value(name_of(diag::Counter(i)));
      json.value(counters->total(diag::Counter(i)));
    }
  });
}

void write_guest(JsonWriter& json, const View& view, const policy::Party& party) {
  const VirtualPort& port = *party.guest;
  const Lid lid = diag::lid_of(view.chart->topology, party);
  json.object("index", port.index, "guid", port.guid, "state", name_of(diag::state_of(port)), "lid",
              json.when(static_cast<bool>(lid), lid.value), "shares_lid", !port.needs_lid,
              "description", port.description, "partitions",
              [&] { write_partitions(json, view, party); });
}

void write_port(JsonWriter& json, const View& view, PortRef ref) {
  const diag::Chart& chart = *view.chart;
  const fabric::Port& port = chart.topology.port(ref);
  const bool cabled = static_cast<bool>(port.peer);
  const auto rates = view.rates_of(ref);
  const std::vector<policy::Party> guests = view.guests_of(ref);
  // clang-format off
  json.object("port", ref.number,
              "guid", json.when(static_cast<bool>(port.guid), port.guid),
              "lid", json.when(static_cast<bool>(port.lid), port.lid.value),
              "state", name_of(chart.facts(ref).state),
              "link", json.when(cabled, name_of(chart.facts(ref).link)),
              "rate", json.when(cabled, to_string(port.rate)),
              "gbps", json.when(cabled, port.rate.nominal_gbps()),
              "peer", cabled ? name_place(chart, port.peer) : diag::NamedPlace(),
              "partitions", [&] { write_partitions(json, view, ref); },
              "virtual_ports", json.each(guests, [&](const auto& each) { write_guest(json, view, each); }),
              "sent", rates.sent,
              "received", rates.received,
              "errors_per_minute", rates.errors_per_minute,
              "recent_errors", view.recent_errors_of(ref),
              "waiting", rates.waiting,
              "counters", [&] { write_counters(json, view.counters_of(ref)); },
              "error_totals", [&] { write_error_totals(json, view.counters_of(ref)); });
  // clang-format on
}

std::uint64_t recent_errors_on(const View& view, PortRef end) {
  const std::uint64_t near = view.recent_errors_of(end);
  return near + std::min(view.recent_errors_of(view.chart->topology.port(end).peer), ~near);
}

}  // namespace

std::string_view partition_name(const View& view, PKey key) {
  const policy::Partition* partition = view.policy->policy().partitions.find(partition_of(key));
  return partition != nullptr ? partition->name : std::string_view();
}

void write_partitions(JsonWriter& json, const View& view, const policy::Party& port) {
  json.value(json.each(view.p_keys(port), [&](PKey key) {
    json.object("p_key", partition_of(key), "name", partition_name(view, key), "full",
                is_full_member(key));
  }));
}

void write_finding(JsonWriter& json, const diag::Finding& finding) {
  json.object("kind", name_of(finding.kind), "severity", name_of(finding.gravity), "since",
              std::floor(finding.since), "place", finding.where, "text", finding.text, "remedy",
              finding.remedy, "id", name_of_finding(finding.id), "acknowledged",
              finding.is_acknowledged);
}

Body status_json(const View& view, std::uint64_t last_event) {
  return json_document([&](JsonWriter& json) {
    const auto write_manager = [&](const ManagerEntry& manager) {
      const bool is_known = manager.fellow.has_value();
      const follow::Fellow fellow = manager.fellow.value_or(follow::Fellow());
      const std::string_view journal = !is_known ? "not following"
                                       : manager.state == wire::SmState::master
                                           ? "leading"
                                           : name_of(fellow.progress);
      json.object("guid", manager.port_guid, "name", manager.name, "priority", manager.priority,
                  "state", json_name_of(manager.state), "self", manager.is_self, "trusted",
                  manager.is_trusted, "journal", journal, "version",
                  json.when(is_known, fellow.badge.version), "policy_checksum",
                  json.when(is_known, fmt::format("{:08x}", fellow.badge.checksum)),
                  "policy_generation", json.when(is_known, fellow.badge.generation), "lag_seconds",
                  json.when(is_known, fellow.lag_ms / 1000.0));
    };
    const auto write_one = [&](const diag::Finding& finding) { write_finding(json, finding); };
    const auto write_partition = [&](const policy::Partition& partition) {
      json.object("p_key", partition_of(partition.key), "name", partition.name);
    };
    std::span<const policy::Partition> partitions;
    if (view.policy) partitions = view.policy->policy().partitions.partitions;
    const auto listed = view.listed_findings();
    const auto write_guests = [&] {
      const auto [active, waiting, refused] = diag::count_guests(*view.virtual_adapters);
      json.object("active", active, "waiting", waiting, "refused", refused);
    };
    // clang-format off
    json.object("healthy", view.is_healthy(),
                "state", view.role(),
                "started", std::floor(view.started),
                "topology_version", view.topology_version,
                "counters_version", view.counters->round,
                "last_event", last_event,
                "switches", view.census.switches,
                "hosts", view.census.hosts,
                "cables", view.census.cables,
                "virtual_ports", write_guests,
                "managers", json.each(view.managers, write_manager),
                "partitions", json.each(partitions, write_partition),
                "findings", json.each(listed, write_one),
                "findings_omitted", view.findings->size() - listed.size());
    // clang-format on
  });
}

Body events_json(EventPage page) {
  Body body(fmt::format(R"({{"last":{},"events":)", page.last));
  const std::size_t count = page.events.size();
  append_json_array(body, count, [events = std::move(page.events)](JsonWriter& json, auto i) {
    const Event& event = events[i];
    json.object("number", event.number, "time", event.time, "severity", name_of(event.gravity),
                "place", event.where, "text", event.text);
  });
  body.append("}\n");
  return body;
}

Body ports_json(const View& whole_view, PortList ports) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i <= ports.size(); ++i) {
    if (i == 0 || i == ports.size() || ports[i].node != ports[i - 1].node) starts.push_back(i);
  }
  Body body(R"({"nodes":)");
  const auto write_node = [view = whole_view.without_routes(), ports = std::move(ports), starts](
                              JsonWriter& json, std::size_t i) {
    const auto own = std::span(ports).subspan(starts[i], starts[i + 1] - starts[i]);
    const diag::Chart& chart = *view->chart;
    const NodeIndex index = own.front().node;
    const fabric::Node& node = chart.topology.node(index);
    json.object("guid", node.guid, "name", json_name_of(chart, index), "description",
                chart.own_description(index), "type", json_type_of(node), "state",
                name_of(chart.nodes[index].condition), "vendor_id", node.vendor_id, "device_id",
                node.device_id, "ports",
                json.each(own, [&](PortRef port) { write_port(json, *view, port); }));
  };
  append_json_array(body, starts.size() - 1, write_node);
  body.append("}\n");
  return body;
}

Body topology_json(const View& view) {
  const auto& chart = view.chart;
  Body body(fmt::format(R"({{"version":{},"nodes":)", view.topology_version));
  append_json_array(body, chart->nodes.size(), [chart](JsonWriter& json, NodeIndex index) {
    const fabric::Node& node = chart->topology.node(index);
    const auto ports = chart->topology.ports(index);
    const auto addressed = std::ranges::find_if(ports, [](const auto& port) { return !!port.lid; });
    const auto sockets = chart->topology.sockets(index, 0);
    const auto write_endport = [&](PortRef ref) {
      const fabric::Port& port = chart->topology.port(ref);
      if (chart->topology.is_endport(ref))
        json.row(ref.number, port.guid, port.lid.value, port.lmc);
    };
    json.row(node.guid, json_name_of(*chart, index), json_type_of(node),
             addressed != ports.end() ? addressed->lid.value : 0U,
             name_of(chart->nodes[index].condition), json.each(sockets, write_endport));
  });
  body.append(R"(,"links":)");
  append_json_array(body, chart->links.size(), [chart](JsonWriter& json, std::size_t index) {
    const PortRef end = chart->links[index];
    const fabric::Port& port = chart->topology.port(end);
    json.row(end.node, end.number, port.peer.node, port.peer.number, to_string(port.rate),
             port.rate.nominal_gbps(), name_of(chart->facts(end).link));
  });
  body.append("}\n");
  return body;
}

Body load_json(const View& whole_view) {
  constexpr float kSmallestFigure = 0.00005F;
  const auto view = whole_view.without_routes();
  std::vector<std::uint32_t> busy;
  for (std::uint32_t link = 0; link < view->chart->links.size(); ++link) {
    const PortRef end = view->chart->links[link];
    const auto [out, back, waiting, errors] = view->rates_of_cable(end);
    if (std::max({out, back, waiting, errors}) >= kSmallestFigure ||
        recent_errors_on(*view, end) != 0)
      busy.push_back(link);
  }
  Body body(fmt::format(R"({{"topology_version":{},"counters_version":{},"links":)",
                        view->topology_version, view->counters->round));
  append_json_array(body, busy.size(), [view, busy](JsonWriter& json, std::size_t i) {
    const PortRef end = view->chart->links[busy[i]];
    const auto [out, back, waiting, errors] = view->rates_of_cable(end);
    json.row(busy[i], out, back, errors, waiting, recent_errors_on(*view, end));
  });
  body.append("}\n");
  return body;
}

Body history_json(const View& view, PortRef end) {
  const PortRef first = view.chart->first_end(end);
  const auto samples = view.load_history->of_cable(view.chart->place_of(first));
  return json_document([&](JsonWriter& json) {
    json.object("samples", json.each(samples, [&](LoadHistory::Sample sample) {
      if (first != end) std::swap(sample.sent, sample.received);
      json.row(sample.time, sample.sent, sample.received, sample.errors, sample.waiting);
    }));
  });
}

Body command_json(const diag::Chart& chart, const CommandReport& report) {
  return json_document([&](JsonWriter& json) {
    const auto write_change = [&](const diag::KeyChange& change) {
      json.object("p_key", change.partition, "before", name_of(change.before), "after",
                  name_of(change.after), "ports", json.each(change.ports, [&](PortRef port) {
                    json.value(name_place(chart, port));
                  }));
    };
    json.object("result", report.result, "left",
                json.each(report.left, [&](const std::string& line) { json.value(line); }),
                "partition_changes", json.each(report.key_changes, write_change));
  });
}

Body message_json(std::string_view name, std::string_view text) {
  return json_document([&](JsonWriter& json) { json.object(name, text); });
}

}  // namespace weft::console
