#include "weft/verify/fault_search.hpp"

#include <tsl/robin_map.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <tuple>

#include "weft/base/parallel.hpp"
#include "weft/verify/route_tree.hpp"
#include "weft/verify/turns.hpp"

namespace weft::verify {
namespace {

/// What one worker has found so far.
class FaultSearch {
 public:
  FaultSearch(const Topology& topology, const SwitchGraph& graph, const ForwardingTables& tables)
      : topology_(topology),
        graph_(graph),
        tables_(tables),
        tree_(graph, tables),
        all_turns_(graph),
        host_turns_(graph),
        carries_hosts_(graph.switch_count()),
        last_lost_(graph.switch_count()),
        losses_(graph.switch_count()) {}

  void examine(const Destination& destination) {
    if (destination.lid_count == 0) {
      for (const SwitchIndex index : graph_.islands()[graph_.island_of(destination.home)]) {
        ++totals_.lost_switch_routes;
        totals_.lost_idle_routes += is_idle(index, destination) ? 1 : 0;
        totals_.lost_host_pairs += senders(index, destination);
      }
    }
    for (std::size_t i = 0; i < destination.lid_count; ++i) {
      const Lid lid(destination.lid.value + i);
      tree_.follow(destination, lid);
      trace(destination, lid);
    }
  }

  void absorb(const FaultSearch& other) {
    all_turns_.add_all(other.all_turns_);
    host_turns_.add_all(other.host_turns_);
    totals_.lost_host_pairs += other.totals_.lost_host_pairs;
    totals_.lost_switch_routes += other.totals_.lost_switch_routes;
    totals_.lost_idle_routes += other.totals_.lost_idle_routes;
    for (const auto& [place, broken] : other.breaks_) record(broken);
  }

  Verdict verdict() const {
    Verdict verdict = totals_;
    verdict.break_count = breaks_.size();
    for (const auto& [place, broken] : breaks_) verdict.worst_breaks.push_back(broken);
    std::ranges::sort(verdict.worst_breaks, [](const RouteBreak& a, const RouteBreak& b) {
      return std::tuple(b.host_pairs, b.switch_routes - b.idle_routes, a.at, a.why) <
             std::tuple(a.host_pairs, a.switch_routes - a.idle_routes, b.at, b.why);
    });
    verdict.worst_breaks.resize(std::min(breaks_.size(), kMaxExamples));

    std::vector<Channel> loop = host_turns_.find_cycle();
    verdict.host_credit_loop = !loop.empty();
    if (loop.empty()) loop = all_turns_.find_cycle();
    verdict.any_credit_loop = !loop.empty();
    for (std::size_t i = 0; i < loop.size(); ++i) {
      verdict.credit_loop.push_back(loop_hop(loop[i], loop[(i + 1) % loop.size()]));
    }
    return verdict;
  }

 private:
  struct Lost {
    std::uint64_t host_pairs = 0;
    std::uint64_t switch_routes = 0;
    std::uint64_t idle_routes = 0;
  };

  bool is_idle(SwitchIndex index, const Destination& to) const {
    return graph_.hosts_on(index) == 0 && graph_.hosts_on(to.home) == 0;
  }

  std::uint32_t senders(SwitchIndex index, const Destination& to) const {
    return to.is_host ? graph_.hosts_on(index) - (index == to.home ? 1 : 0) : 0;
  }

  /// Takes the farthest switches first, so that each knows all that flows through it.
  void trace(const Destination& destination, Lid lid) {
    for (const SwitchIndex index : tree_.order() | std::views::reverse) {
      const RouteTree::Step& step = tree_.from(index);
      const bool carries_hosts =
          std::exchange(carries_hosts_[index], 0) != 0 || senders(index, destination) > 0;
      if (!tree_.arrives_from(index)) {
        lose(index, destination, lid);
      } else if (step.hops > 1) {
        all_turns_.add(step.channel, tree_.port_of(step.next));
        if (!carries_hosts) continue;
        host_turns_.add(step.channel, tree_.port_of(step.next));
        carries_hosts_[step.next] = 1;
      }
    }
  }

  void lose(SwitchIndex index, const Destination& destination, Lid lid) {
    const bool is_new_pair = std::exchange(last_lost_[index], &destination) != &destination;
    const SwitchIndex end = tree_.from(index).end;
    losses_[end].host_pairs += is_new_pair ? senders(index, destination) : 0;
    ++losses_[end].switch_routes;
    losses_[end].idle_routes += is_idle(index, destination) ? 1 : 0;
    if (index != end) return;

    const Lost lost = std::exchange(losses_[end], {});
    totals_.lost_host_pairs += lost.host_pairs;
    totals_.lost_switch_routes += lost.switch_routes;
    const Loss why = why_lost_at(end);
    // One packet that goes round is harm enough.
    const std::uint64_t idle_routes = why == Loss::forwarding_loop ? 0 : lost.idle_routes;
    totals_.lost_idle_routes += idle_routes;
    record({.why = why,
            .at = {topology_.switches()[end],
                   why == Loss::no_entry ? PortNumber{0} : tree_.port_of(end)},
            .lids = 1,
            .first_lid = lid,
            .first_destination = destination.endport,
            .host_pairs = lost.host_pairs,
            .switch_routes = lost.switch_routes,
            .idle_routes = idle_routes});
  }

  Loss why_lost_at(SwitchIndex end) const {
    const PortNumber port = tree_.port_of(end);
    if (port == fabric::kNoRoute) return Loss::no_entry;
    if (tree_.from(end).next != fabric::kNone) return Loss::forwarding_loop;
    if (port > graph_.port_count(end)) return Loss::dead_port;
    const bool is_endport = port == 0 || topology_.port({topology_.switches()[end], port}).peer;
    return is_endport ? Loss::wrong_endport : Loss::dead_port;
  }

  void record(const RouteBreak& broken) {
    const std::uint64_t place = (std::uint64_t{broken.at.node} << 16U) + (broken.at.number << 8U) +
                                static_cast<unsigned>(broken.why);
    const auto [known, is_new] = breaks_.try_emplace(mix_bits(place), broken);
    if (is_new) return;
    RouteBreak& sum = known.value();
    sum.lids += broken.lids;
    sum.host_pairs += broken.host_pairs;
    sum.switch_routes += broken.switch_routes;
    sum.idle_routes += broken.idle_routes;
    if (std::tie(broken.first_lid, broken.first_destination) <
        std::tie(sum.first_lid, sum.first_destination)) {
      sum.first_lid = broken.first_lid;
      sum.first_destination = broken.first_destination;
    }
  }

  /// Names a LID that takes the turn from `channel` to `next`: a host's, if any does.
  LoopHop loop_hop(Channel channel, Channel next) const {
    LoopHop hop{.exit = graph_.exit_of(channel, topology_)};
    const SwitchIndex near = topology_.node(hop.exit.node).switch_index;
    const SwitchIndex far = graph_.far_switch(channel);
    for (const Destination& destination : graph_.destinations()) {
      for (std::size_t i = 0; i < destination.lid_count; ++i) {
        const Lid lid(destination.lid.value + i);
        if (tables_.output_port(near, lid) != hop.exit.number) continue;
        if (graph_.channel(far, tables_.output_port(far, lid)) != next) continue;
        hop.lid = lid;
        if (destination.is_host) return hop;
      }
    }
    return hop;
  }

  const Topology& topology_;
  const SwitchGraph& graph_;
  const ForwardingTables& tables_;
  RouteTree tree_;
  Turns all_turns_;
  Turns host_turns_;
  Verdict totals_;
  tsl::robin_map<std::uint64_t, RouteBreak> breaks_;

  // By switch.
  std::vector<std::uint8_t> carries_hosts_;
  std::vector<const Destination*> last_lost_;
  std::vector<Lost> losses_;  // of the routes to the present LID that end there
};

}  // namespace

Verdict search_for_faults(const Topology& topology, const SwitchGraph& graph,
                          const ForwardingTables& tables) {
  std::vector<std::optional<FaultSearch>> searches(worker_count());
  for_each_destination(graph, [&](const Destination& destination, std::size_t worker) {
    if (!searches[worker]) searches[worker].emplace(topology, graph, tables);
    searches[worker]->examine(destination);
  });
  FaultSearch whole(topology, graph, tables);
  for (const std::optional<FaultSearch>& search : searches) {
    if (search) whole.absorb(*search);
  }
  return whole.verdict();
}

}  // namespace weft::verify
