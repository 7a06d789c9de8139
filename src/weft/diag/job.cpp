#include "weft/diag/job.hpp"

#include <algorithm>
#include <map>

#include "weft/base/text.hpp"

namespace weft::diag {
namespace {

/// Follows the routes of all senders to one port together. Those that meet at a switch go on as
/// one, so that a large job costs its leaves times its ports, and not its ports squared.
class RailTracer {
 public:
  RailTracer(const fabric::Subnet& subnet, std::span<const PortRef> ports)
      : topology_(*subnet.topology),
        tables_(*subnet.tables),
        pairs_(topology_.port_count()),
        arriving_(topology_.switches().size()) {
    for (const NodeIndex node : topology_.switches()) {
      first_ports_.push_back(topology_.node(node).first_port);
      port_counts_.push_back(topology_.node(node).port_count);
    }
    next_switch_.resize(topology_.port_count(), fabric::kNone);
    for (const PortRef exit : topology_.switch_sockets()) {
      if (const PortRef far = topology_.port(exit).peer)
        next_switch_[topology_.index_of(exit)] = topology_.node(far.node).switch_index;
    }
    std::map<SwitchIndex, std::uint64_t> on_leaf;
    for (const PortRef port : ports) {
      const PortRef socket = topology_.attachment(port);
      pairs_[topology_.index_of(port)] = ports.size() - 1;
      if (socket) ++on_leaf[topology_.node(socket.node).switch_index];
    }
    senders_.assign(on_leaf.begin(), on_leaf.end());
  }

  /// Returns how many senders do not arrive.
  std::uint64_t trace_to(PortRef port) {
    const PortRef socket = topology_.attachment(port);
    if (!socket) return 0;
    const SwitchIndex home = topology_.node(socket.node).switch_index;
    const Lid lid = topology_.port(port).lid;
    std::uint64_t lost = 0;
    front_ = senders_;
    --std::ranges::lower_bound(front_, home, {}, &Flow::first)->second;
    for (std::size_t hops = 0; hops <= arriving_.size() && !front_.empty(); ++hops) {
      for (const auto& [index, flows] : front_) {
        const PortNumber out = tables_.output_port(index, lid);
        const fabric::PortIndex exit = first_ports_[index] + (out <= port_counts_[index] ? out : 0);
        const SwitchIndex next = next_switch_[exit];
        const bool goes_on = next != fabric::kNone || (index == home && out == socket.number);
        (goes_on ? pairs_[exit] : lost) += flows;
        if (next == fabric::kNone || flows == 0) continue;
        if (arriving_[next] == 0) reached_.push_back(next);
        arriving_[next] += flows;
      }
      front_.clear();
      for (const SwitchIndex index : reached_)
        front_.emplace_back(index, std::exchange(arriving_[index], 0));
      reached_.clear();
    }
    for (const auto& [index, circling] : front_) lost += circling;
    return lost;
  }

  const std::vector<std::uint64_t>& pairs() const { return pairs_; }

 private:
  using Flow = std::pair<SwitchIndex, std::uint64_t>;

  const Topology& topology_;
  const ForwardingTables& tables_;
  std::vector<std::uint64_t> pairs_;            // by PortIndex
  std::vector<SwitchIndex> next_switch_;        // the same
  std::vector<fabric::PortIndex> first_ports_;  // by switch
  std::vector<PortNumber> port_counts_;
  std::vector<std::uint64_t> arriving_;
  std::vector<Flow> senders_;
  std::vector<Flow> front_;
  std::vector<SwitchIndex> reached_;
};

/// Ports with the same P_Keys stand for each other, and so does a second one for itself.
void note_strangers(const KnownFabric& known, std::span<const PortRef> ports,
                    std::vector<std::string>& problems) {
  constexpr std::size_t kMostKinds = 256;
  std::map<std::vector<PKey>, std::size_t> seen;
  std::vector<PortRef> examples;
  for (const PortRef port : ports) {
    const std::span<const PKey> keys = known.policy.p_keys(port);
    if (++seen[{keys.begin(), keys.end()}] > 2) continue;
    for (const PortRef other : examples) {
      if (known.policy.may_see(port, other)) continue;
      problems.push_back(fmt::format("{} and {} share no partition in which one is a full member.",
                                     known.chart.topology.name(other),
                                     known.chart.topology.name(port)));
      return;
    }
    if (examples.size() < kMostKinds) examples.push_back(port);
  }
}

void involve(Job& job, const Topology& topology, PortRef end) {
  for (const PortRef port : {end, topology.port(end).peer}) {
    if (!port) continue;
    job.is_involved[topology.index_of(port)] = true;
    job.is_involved[topology.index_of({port.node, 0})] = true;
  }
}

void survey_rail(const KnownFabric& known, Job::RailState& rail, Job& job) {
  const Topology& topology = known.chart.topology;
  std::vector<PortRef> running;
  for (const PortRef port : rail.ports) {
    involve(job, topology, port);
    std::string outage = describe_outage(known.chart, port);
    outage.empty() ? running.push_back(port) : rail.problems.push_back(std::move(outage));
  }
  note_strangers(known, running, rail.problems);

  // In this order the tables are read along their rows.
  std::ranges::sort(running, {}, [&](PortRef port) { return topology.port(port).lid; });
  RailTracer tracer(known.subnet, running);
  std::uint64_t lost = 0;
  for (const PortRef port : running) lost += tracer.trace_to(port);
  if (lost != 0)
    rail.problems.push_back(fmt::format("{} no route.", count_of(lost, "pair has", "pairs have")));

  for (NodeIndex node = 0; node < known.chart.present_nodes; ++node) {
    for (const PortRef exit : topology.sockets(node)) {
      const std::uint64_t pairs = tracer.pairs()[topology.index_of(exit)];
      if (pairs == 0) continue;
      job.pairs[topology.index_of(exit)] += pairs;
      involve(job, topology, exit);
      const double gbps = topology.port(exit).rate.nominal_gbps();
      if (gbps != 0 && (rail.slowest_gbps == 0 || gbps < rail.slowest_gbps))
        rail.slowest_gbps = gbps;
      rail.fastest_gbps = std::max(rail.fastest_gbps, gbps);
    }
  }
}

}  // namespace

bool Job::is_touched_by(const Finding& finding, const Chart& chart) const {
  // A credit loop stops far more than its own links.
  if (finding.kind == FindingKind::credit_loop) return true;
  const PortRef place = chart.find(finding.where.place);
  if (!place || finding.is_of_many) return false;
  // The routes avoid a trunk that is down, and crowd on the others of its switches.
  const bool is_lost_trunk = chart.topology.is_trunk(place) && !chart.is_in_use(place);
  const auto has = [&](PortRef port) { return is_involved[chart.topology.index_of(port)]; };
  return has(place) ||
         (is_lost_trunk && has({place.node, 0}) && has({chart.topology.port(place).peer.node, 0}));
}

std::vector<PortRef> Job::most_shared(const Chart& chart, std::size_t count) const {
  const Topology& topology = chart.topology;
  const auto pairs_at = [&](PortRef exit) { return pairs[topology.index_of(exit)]; };
  std::vector<PortRef> exits;
  for (const PortRef exit : topology.switch_sockets()) {
    if (pairs_at(exit) > 1 && topology.is_trunk(exit)) exits.push_back(exit);
  }
  const auto last = exits.begin() + static_cast<std::ptrdiff_t>(std::min(count, exits.size()));
  std::ranges::partial_sort(exits, last, {}, [&](PortRef exit) {
    return std::pair(~pairs_at(exit), chart.place_of(exit));
  });
  exits.erase(last, exits.end());
  return exits;
}

Job survey_job(const KnownFabric& known, std::span<const Machine> machines) {
  const std::size_t ports = known.chart.topology.port_count();
  Job job{.machines = machines.size(),
          .pairs = std::vector<std::uint64_t>(ports),
          .is_involved = std::vector<bool>(ports)};
  for (Rail& rail : group_rails(known.chart.topology, machines))
    survey_rail(known, job.rails.emplace_back(Job::RailState{std::move(rail)}), job);
  return job;
}

}  // namespace weft::diag
