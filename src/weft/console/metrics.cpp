#include <algorithm>
#include <array>
#include <map>

#include "weft/base/text.hpp"
#include "weft/console/formats.hpp"

// Names are printable(), which leaves nothing in them that a label would have to escape.

namespace weft::console {
namespace {

std::string metric_header(std::string_view name, std::string_view help) {
  return fmt::format("# HELP weft_{0} {1}\n# TYPE weft_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

std::string plain_metric(std::string_view name, std::string_view help, std::uint64_t value) {
  return fmt::format("{}weft_{} {}\n", metric_header(name, help), name, value);
}

std::string manager_metrics(const View& view) {
  const auto standbys = std::ranges::count_if(view.managers, [](const ManagerEntry& manager) {
    return manager.state == wire::SmState::standby && manager.is_trusted;
  });
  const Totals& totals = view.totals;
  return plain_metric("healthy", "Whether weft status finds nothing wrong.", view.is_healthy()) +
         plain_metric("master", "Whether this manager is the master.",
                      view.state == wire::SmState::master) +
         plain_metric("standby_managers", "Managers that stand by.", standbys) +
         plain_metric("start_time_seconds", "When the manager started.",
                      static_cast<std::uint64_t>(view.started)) +
         plain_metric("switches", "Switches in the fabric.", view.census.switches) +
         plain_metric("host_ports", "Ports of hosts that are in use.", view.census.hosts) +
         plain_metric("sweeps_total", "Sweeps that have ended.", totals.sweeps) +
         plain_metric("rejected_repairs_total",
                      "Repairs that the verifier rejected; each is a bug.",
                      totals.rejected_repairs) +
         plain_metric("traps_total", "Traps received.", totals.traps) +
         plain_metric("smps_total", "SMPs sent.", totals.smps.gets + totals.smps.sets) +
         plain_metric("smp_retries_total", "SMPs sent again.", totals.smps.retries) +
         plain_metric("smp_timeouts_total", "SMPs never answered.", totals.smps.timeouts) +
         plain_metric("polling_rounds_total", "Rounds of polling all ports.", view.counters->round);
}

std::string link_metrics(const diag::Chart& chart) {
  std::array<std::size_t, diag::kConditions> counts{};
  for (const PortRef end : chart.links)
    ++counts.at(static_cast<std::size_t>(chart.facts(end).link));
  std::string text = metric_header("links", "Links, by their state.");
  for (std::size_t i = 0; i < counts.size(); ++i) {
    text += fmt::format("weft_links{{state=\"{}\"}} {}\n", name_of(diag::Condition(i)), counts[i]);
  }
  return text;
}

std::string finding_metrics(const View& view) {
  std::string text = metric_header("findings", "Open findings, by their severity.");
  for (const auto gravity : {diag::Gravity::note, diag::Gravity::warning, diag::Gravity::error}) {
    text += fmt::format("weft_findings{{severity=\"{}\"}} {}\n", name_of(gravity),
                        std::ranges::count(*view.findings, gravity, &diag::Finding::gravity));
  }
  std::map<std::string, std::size_t> series;
  for (const diag::Finding& finding : view.listed_findings()) {
    ++series[fmt::format(R"(kind="{}",severity="{}",place="{}")", name_of(finding.kind),
                         name_of(finding.gravity), finding.where.name)];
  }
  text += metric_header("finding", "Open findings of one kind at one place.");
  for (const auto& [labels, count] : series) {
    text += fmt::format("weft_finding{{{}}} {}\n", labels, count);
  }
  return text;
}

using WriteSamples =
    std::function<void(const View&, PortRef, std::string_view start, std::string&)>;

/// `write` gets the name and the labels of each cabled port, without the closing brace.
void append_port_metric(Body& body, const std::shared_ptr<const View>& view, std::string_view name,
                        std::string_view help, const WriteSamples& write) {
  body.append(metric_header(name, help));
  body.append(view->chart->nodes.size(), [=](NodeIndex index, std::string& out) {
    const fabric::Node& node = view->chart->topology.node(index);
    const std::string start =
        fmt::format(R"(weft_{}{{guid="{}",node="{}",port=")", name, node.guid, node.description);
    for (const PortRef port : view->chart->topology.sockets(index)) {
      if (!view->chart->topology.port(port).peer) continue;
      write(*view, port, start + std::to_string(port.number) + '"', out);
    }
  });
}

WriteSamples counter_samples(diag::Counter counter, unsigned scale = 1) {
  return [=](const View& view, PortRef port, std::string_view start, std::string& out) {
    const diag::PortCounters* counters = view.counters_of(port);
    if (counters != nullptr)
      out += fmt::format("{}}} {}\n", start, counters->value(counter) * scale);
  };
}

void write_error_samples(const View& view, PortRef port, std::string_view start, std::string& out) {
  const diag::PortCounters* counters = view.counters_of(port);
  if (counters == nullptr || !counters->has_history()) return;
  for (std::size_t i = 0; i < diag::kErrorCounters; ++i) {
    const std::uint64_t value = counters->value(diag::Counter(i));
    if (value == 0) continue;
    out += fmt::format("{},counter=\"{}\"}} {}\n", start, name_of(diag::Counter(i)), value);
  }
}

void write_capacity_sample(const View& view, PortRef port, std::string_view start,
                           std::string& out) {
  const double gbps =
      view.chart->is_in_use(port) ? view.chart->topology.port(port).rate.data_gbps() : 0;
  out += fmt::format("{}}} {}\n", start, static_cast<std::uint64_t>(gbps * 1e9 / 8));
}

}  // namespace

Body metrics_text(const View& whole_view, bool with_ports) {
  using diag::Counter;
  const auto view = whole_view.without_routes();
  Body body(manager_metrics(*view) + link_metrics(*view->chart) + finding_metrics(*view));
  if (!with_ports) return body;
  append_port_metric(body, view, "port_capacity_bytes_per_second",
                     "What the link carries each way; 0 unless it is in use.",
                     write_capacity_sample);
  append_port_metric(body, view, "port_transmit_bytes_total", "PortXmitData, in bytes.",
                     counter_samples(Counter::transmit_words, 4));
  append_port_metric(body, view, "port_receive_bytes_total", "PortRcvData, in bytes.",
                     counter_samples(Counter::receive_words, 4));
  append_port_metric(body, view, "port_transmit_packets_total", "PortXmitPkts.",
                     counter_samples(Counter::transmit_packets));
  append_port_metric(body, view, "port_receive_packets_total", "PortRcvPkts.",
                     counter_samples(Counter::receive_packets));
  append_port_metric(body, view, "port_transmit_wait_ticks_total", "PortXmitWait.",
                     counter_samples(Counter::transmit_waits));
  append_port_metric(body, view, "port_errors_total", "The error counters that are not zero.",
                     write_error_samples);
  return body;
}

}  // namespace weft::console
