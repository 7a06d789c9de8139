#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "weft/base/text.hpp"
#include "weft/console/formats.hpp"

// Names are printable(), which leaves nothing in them that a label would have to escape.

namespace weft::console {
namespace {

std::string metric_header(std::string_view name, std::string_view help,
                          std::string_view type = "gauge") {
  return fmt::format("# HELP weft_{0} {1}\n# TYPE weft_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : type);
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
         plain_metric("watching", "Whether this is a monitor.", view.is_monitor()) +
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

std::string administrator_metrics(const sa::Counters& sa) {
  return plain_metric("sa_requests_total", "Requests that reached the SA.", sa.received) +
         plain_metric("sa_refusals_total", "Those answered with an error.", sa.refused) +
         plain_metric("sa_dropped_total", "Those dropped: under load, or as not allowed.",
                      sa.shed + sa.ignored) +
         plain_metric("sa_waiting", "Requests in the SA's queue.", sa.waiting);
}

std::string version_metrics(const View& view) {
  std::string text = metric_header("build_info", "The version of this program.") +
                     "weft_build_info{version=\"" WEFT_VERSION "\"} 1\n" +
                     metric_header("manager_info", "Each subnet manager on the fabric.");
  for (const ManagerEntry& manager : view.managers) {
    const std::string_view own = manager.is_self ? WEFT_VERSION : "";
    text +=
        fmt::format("weft_manager_info{{name=\"{}\",guid=\"{}\",state=\"{}\",version=\"{}\"}} 1\n",
                    manager.name, manager.port_guid, name_of(manager.state),
                    manager.fellow ? printable(manager.fellow->badge.version) : own);
  }
  return text;
}

std::string sweep_metrics(const Totals& totals) {
  std::string text =
      metric_header("sweep_duration_seconds", "Of the sweeps that wrote something.", "histogram");
  for (const auto& [kind, times] :
       {std::pair("repair", &totals.repair_times), {"full", &totals.full_sweep_times}}) {
    const auto add = [&, label = kind](std::string_view part, const std::string& more, auto value) {
      text += fmt::format("weft_sweep_duration_seconds_{}{{kind=\"{}\"{}}} {}\n", part, label, more,
                          value);
    };
    for (std::size_t i = 0; i < Histogram::kBounds.size(); ++i)
      add("bucket", fmt::format(R"(,le="{:g}")", Histogram::kBounds.at(i)), times->up_to.at(i));
    add("bucket", R"(,le="+Inf")", times->count);
    add("sum", "", times->sum);
    add("count", "", times->count);
  }
  return text;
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

std::string guest_metrics(const View& view) {
  const auto counts = diag::count_guests(*view.virtual_adapters);
  std::string text = metric_header("virtual_ports", "Virtual ports that are up, by their state.");
  for (std::size_t i = 0; i < counts.size(); ++i)
    text += fmt::format("weft_virtual_ports{{state=\"{}\"}} {}\n", name_of(diag::GuestState(i)),
                        counts.at(i));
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
    const Topology& topology = view->chart->topology;
    const std::string start = fmt::format(R"(weft_{}{{guid="{}",node="{}")", name,
                                          topology.node(index).guid, topology.label(index));
    for (const PortRef port : topology.sockets(index)) {
      const PortRef far = topology.port(port).peer;
      if (!far) continue;
      write(*view, port,
            fmt::format(R"({},port="{}",peer="{}",peer_port="{}")", start, port.number,
                        topology.label(far.node), far.number),
            out);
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

// Prometheus sees no increase in a series that begins with its first errors.
WriteSamples error_samples(bool with_zeros) {
  return [=](const View& view, PortRef port, std::string_view start, std::string& out) {
    const diag::PortCounters* counters = view.counters_of(port);
    for (std::size_t i = 0; counters != nullptr && i < diag::kErrorCounters; ++i) {
      const std::uint64_t value = counters->value(diag::Counter(i));
      if (value == 0 && !with_zeros) continue;
      out.append(start).append(",counter=\"").append(name_of(diag::Counter(i))).append("\"} ");
      out.append(fmt::format_int(value).c_str()).push_back('\n');
    }
  };
}

void write_capacity_sample(const View& view, PortRef port, std::string_view start,
                           std::string& out) {
  const double gbps =
      view.chart->is_in_use(port) ? view.chart->topology.port(port).rate.data_gbps() : 0;
  out += fmt::format("{}}} {}\n", start, static_cast<std::uint64_t>(gbps * 1e9 / 8));
}

}  // namespace

Body metrics_text(const View& whole_view, PortSeries ports) {
  using diag::Counter;
  const auto view = whole_view.without_routes();
  Body body(manager_metrics(*view) + version_metrics(*view) +
            administrator_metrics(view->totals.sa) + sweep_metrics(view->totals) +
            link_metrics(*view->chart) + guest_metrics(*view) + finding_metrics(*view));
  if (ports == PortSeries::none) return body;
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
  append_port_metric(body, view, "port_errors_total", "The error counters.",
                     error_samples(ports == PortSeries::all));
  return body;
}

}  // namespace weft::console
