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
  const std::string& description = chart.topology.node(node).description;
  return description.empty() ? chart.topology.name(node) : description;
}

std::string_view partition_name(const View& view, PKey key) {
  const policy::Partition* partition = view.policy->policy().partitions.find(partition_of(key));
  return partition != nullptr ? partition->name : std::string_view();
}

void write_partitions(JsonWriter& json, const View& view, PortRef port) {
  json.value(json.each(view.p_keys(port), [&](PKey key) {
    json.object("p_key", partition_of(key), "name", partition_name(view, key), "full",
                is_full_member(key));
  }));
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

void write_port(JsonWriter& json, const View& view, PortRef ref) {
  const diag::Chart& chart = *view.chart;
  const fabric::Port& port = chart.topology.port(ref);
  const bool cabled = static_cast<bool>(port.peer);
  const auto rates = view.rates_of(ref);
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
              "sent", rates.sent,
              "received", rates.received,
              "errors_per_minute", rates.errors_per_minute,
              "waiting", rates.waiting,
              "counters", [&] { write_counters(json, view.counters_of(ref)); },
              "error_totals", [&] { write_error_totals(json, view.counters_of(ref)); });
  // clang-format on
}

void write_hops(JsonWriter& json, const View& view, const std::vector<PortRef>& hops) {
  json.value(json.each(hops, [&](PortRef hop) {
    const fabric::Port& port = view.chart->topology.port(hop);
    const auto findings = view.findings_on(hop);
    json.object("from", name_place(*view.chart, hop), "to", name_place(*view.chart, port.peer),
                "rate", to_string(port.rate), "gbps", port.rate.nominal_gbps(), "findings",
                json.each(findings, [&](const auto* finding) { json.value(finding->text); }));
  }));
}

std::array<float, 4> load_of(const View& view, PortRef end) {
  const auto near = view.rates_of(end);
  const auto far = view.rates_of(view.chart->topology.port(end).peer);
  return {std::max(near.sent, far.received), std::max(far.sent, near.received),
          near.errors_per_minute + far.errors_per_minute, std::max(near.waiting, far.waiting)};
}

}  // namespace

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
    const auto write_finding = [&](const diag::Finding& finding) {
      json.object("kind", name_of(finding.kind), "severity", name_of(finding.gravity), "since",
                  std::floor(finding.since), "place", finding.where, "text", finding.text, "remedy",
                  finding.remedy, "id", name_of_finding(finding.id), "acknowledged",
                  finding.is_acknowledged);
    };
    const auto write_partition = [&](const policy::Partition& partition) {
      json.object("p_key", partition_of(partition.key), "name", partition.name);
    };
    std::span<const policy::Partition> partitions;
    if (view.policy) partitions = view.policy->policy().partitions.partitions;
    const auto listed = view.listed_findings();
    // clang-format off
    json.object("healthy", view.is_healthy(),
                "state", json_name_of(view.state),
                "started", std::floor(view.started),
                "topology_version", view.topology_version,
                "counters_version", view.counters->round,
                "last_event", last_event,
                "switches", view.census.switches,
                "hosts", view.census.hosts,
                "cables", view.census.cables,
                "managers", json.each(view.managers, write_manager),
                "partitions", json.each(partitions, write_partition),
                "findings", json.each(listed, write_finding),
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

Body explanation_json(const View& view, const diag::Explanation& route) {
  return json_document([&](JsonWriter& json) {
    const auto write_end = [&](PortRef end) {
      json.object("place", name_place(*view.chart, end), "lid",
                  view.chart->topology.port(end).lid.value, "partitions",
                  [&] { write_partitions(json, view, end); });
    };
    const bool has_terms = route.terms.has_value();
    const auto terms = route.terms.value_or(diag::Explanation::Terms{});
    const auto write_partition = [&] {
      json.object("p_key", terms.partition, "name", partition_name(view, terms.partition));
    };
    // clang-format off
    json.object("can_talk", route.problems.empty(),
                "problems", json.each(route.problems, [&](const auto& text) { json.value(text); }),
                "from", [&] { write_end(route.from); },
                "to", [&] { write_end(route.to); },
                "partition", json.when(has_terms, write_partition),
                "sl", json.when(has_terms, terms.sl),
                "sl_rule", json.when(has_terms, terms.sl_rule),
                "lanes", json.each(route.lanes, [&](unsigned lane) { json.value(lane); }),
                "mtu", json.when(route.mtu != 0, route.mtu),
                "gbps", json.when(route.gbps != 0, route.gbps),
                "hops", [&] { write_hops(json, view, route.hops); },
                "return_hops", [&] { write_hops(json, view, route.return_hops); });
    // clang-format on
  });
}

Body topology_json(const View& view) {
  const auto& chart = view.chart;
  Body body(fmt::format(R"({{"version":{},"nodes":)", view.topology_version));
  append_json_array(body, chart->nodes.size(), [chart](JsonWriter& json, NodeIndex index) {
    const fabric::Node& node = chart->topology.node(index);
    const auto ports = chart->topology.ports(index);
    const auto addressed = std::ranges::find_if(ports, [](const auto& port) { return !!port.lid; });
    json.row(node.guid, json_name_of(*chart, index), json_type_of(node),
             addressed != ports.end() ? addressed->lid.value : 0U,
             name_of(chart->nodes[index].condition));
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
    if (std::ranges::max(load_of(*view, view->chart->links[link])) >= kSmallestFigure) {
      busy.push_back(link);
    }
  }
  Body body(fmt::format(R"({{"topology_version":{},"counters_version":{},"links":)",
                        view->topology_version, view->counters->round));
  append_json_array(body, busy.size(), [view, busy](JsonWriter& json, std::size_t i) {
    const auto [out, back, errors, waiting] = load_of(*view, view->chart->links[busy[i]]);
    json.row(busy[i], out, back, errors, waiting);
  });
  body.append("}\n");
  return body;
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
