#include "weft/sim/script/reports.hpp"

#include <algorithm>
#include <iterator>

#include "weft/base/text.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t kMostHostsNamed = 10;

template <class... Args>
void add_line(Report& report, fmt::format_string<Args...> format, Args&&... args) {
  report.text.append(fmt::format(format, std::forward<Args>(args)...)).push_back('\n');
}

std::string why_dropped(const Network& network, const Probe& probe, const ProbeResult::End& end) {
  const DevicePort& port = network.port(end.port, end.vport);
  const PKey partition = partition_of(probe.partition);
  switch (end.fate) {
    case Fate::link_down: return "the link is down";
    case Fate::link_not_active:
      return fmt::format("the port is {}, not Active", name_of(port.info.state()));
    case Fate::no_route: return fmt::format("the switch has no route to LID {}", probe.to);
    case Fate::loop:
      return fmt::format("the routes to LID {} form a loop, and it has been here before", probe.to);
    case Fate::wrong_lid:
      return fmt::format("the route ends here, but LID {} is elsewhere", probe.to);
    case Fate::no_lane: return fmt::format("SL {} maps to a lane that is not in use", probe.sl);
    case Fate::too_large:
      return fmt::format("{} bytes exceed the link's MTU of {}", probe.payload_bytes,
                         name_of(port.info.neighbor_mtu()));
    case Fate::sender_not_in_partition:
      return fmt::format("the sender is not in partition {}", partition);
    case Fate::wrong_q_key: return fmt::format("Q_Key {:#x} is not that of QP1", probe.q_key);
    case Fate::partition_inbound:
      return fmt::format("the switch port does not let this P_Key of partition {} in", partition);
    case Fate::partition_outbound:
    case Fate::partition_at_endport:
      if (port.p_key_admitting(as_full_member(partition))) {
        return fmt::format("both ends are limited members of partition {}", partition);
      }
      return fmt::format("the port is not in partition {}", partition);
    default: return "its headers name another port";
  }
}

}  // namespace

std::string name_of_port(const Network& network, HostPort port) {
  const std::string name = network.initial_topology().name(port);
  return port.vport == 0 ? name : fmt::format("virtual port {} of {}", port.vport, name);
}

Report report_probe(const Network& network, const Probe& probe, const ProbeResult& result) {
  const Topology& names = network.initial_topology();
  Report report;
  if (!is_multicast(probe.to)) {
    for (const PortRef out : result.trail) {
      add_line(report, "{} -> {}", names.name(out), names.name(network.port(out).peer->ref()));
    }
  }
  std::vector<ProbeResult::End> ends = result.ends;
  std::ranges::sort(ends, {}, [](const auto& end) { return std::pair(end.fate, end.port); });
  std::uint64_t delivered = 0;
  for (const ProbeResult::End& end : ends) {
    if (end.fate == Fate::delivered) {
      const bool is_switch = names.node(end.port.node).is_switch();
      add_line(
          report, "Delivered to {}.",
          is_switch ? names.name(end.port.node) : name_of_port(network, {end.port, end.vport}));
      ++delivered;
    } else {
      add_line(report, "Dropped at {}: {}.", name_of_port(network, {end.port, end.vport}),
               why_dropped(network, probe, end));
    }
  }
  if (is_multicast(probe.to)) {
    add_line(report, "{} delivered and {} dropped, over {}.", count_of(delivered, "copy", "copies"),
             ends.size() - delivered, count_of(result.trail.size(), "link"));
  }
  report.is_fault = delivered == 0 || delivered != ends.size();
  return report;
}

Report report_hosts(const Network& network, const LinuxHosts& hosts) {
  const LinuxHosts::Summary sum = hosts.summary();
  Report report{.is_fault = !sum.is_settled()};
  add_line(report, "{} of {} ports up, {} of {} groups joined, {} of {} paths resolved.",
           sum.ports_up, sum.ports, sum.groups_joined, sum.groups_wanted, sum.paths_resolved,
           sum.paths_wanted);
  const std::size_t named = std::min(sum.troubled.size(), kMostHostsNamed);
  for (const HostPort port : std::span(sum.troubled).first(named)) {
    const LinuxHost& host = hosts.running().at(port);
    const auto failed = std::ranges::find_if(
        host.groups(), [](const auto& entry) { return entry.second.failure.has_value(); });
    const std::string name = name_of_port(network, port);
    if (host.is_up()) {
      add_line(report, "{} cannot join {}: {}.", name, failed->first,
               failed->second.failure->message);
    } else {
      add_line(report, "{} waits for a manager; its port is {}.", name,
               name_of(network.port(port, port.vport).info.state()));
    }
  }
  if (sum.troubled.size() > named) add_line(report, "And {} more.", sum.troubled.size() - named);
  return report;
}

Report report_statistics(const Network& network) {
  const Statistics now = network.statistics();
  Report report;
  for (const auto& [name, value] : {std::pair{"MADs sent", now.mads_sent},
                                    {"MADs lost", now.mads_lost},
                                    {"Gets answered", now.gets},
                                    {"Sets applied", now.sets_applied},
                                    {"Sets of virtual ports", now.vport_sets},
                                    {"Sets refused", now.sets_refused},
                                    {"unsupported attributes", now.unsupported},
                                    {"M_Key violations", now.m_key_violations},
                                    {"Busy answers", now.busy_answers},
                                    {"SMP queue drops", now.queue_drops},
                                    {"agents", now.agents},
                                    {"transactions", now.transactions}}) {
    add_line(report, "{}: {}", name, value);
  }
  add_line(report, "busiest device, milliseconds: {}",
           now.most_smp_work / std::chrono::milliseconds(1));
  return report;
}

}  // namespace weft::sim
