#include "weft/routing/lanes/route_waits.hpp"

#include <algorithm>

namespace weft::routing {
namespace {

constexpr std::int32_t kRefused = -1;

}  // namespace

Exits read_exits(const SwitchGraph& graph, const ForwardingTables& tables, Lid lid) {
  Exits exits(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
    exits[vertex] = graph.link_for(tables, vertex, lid);
  return exits;
}

std::vector<Vertex> from_ends_outwards(const SwitchGraph& graph, const Exits& exits) {
  std::vector<std::uint32_t> entering(graph.size());
  for (const LinkIndex link : exits) {
    if (link != kNone) ++entering[graph.link(link).far];
  }
  std::vector<Vertex> sequence;
  sequence.reserve(graph.size());
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (entering[vertex] == 0) sequence.push_back(vertex);
  }
  for (std::size_t done = 0; done < sequence.size(); ++done) {
    const LinkIndex link = exits[sequence[done]];
    if (link != kNone && --entering[graph.link(link).far] == 0)
      sequence.push_back(graph.link(link).far);
  }
  std::ranges::reverse(sequence);
  return sequence;
}

RouteWaits::RouteWaits(const SwitchGraph& graph, const fabric::LaneMap& lanes)
    : graph_(graph),
      lanes_(lanes.lanes_used()),
      waits_(std::size_t{graph.link_count()} * lanes_),
      first_turn_(graph.link_count()),
      has_one_lane_(graph.link_count()) {
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    const SwitchIndex index = graph.switch_index(vertex);
    for (const Link& input : graph.links(vertex)) {
      has_one_lane_[graph.link(input.back).back] = lanes.lanes_used(index, input.port) == 1;
      first_turn_[input.back] = turn_lanes_.size() - graph.first_link(vertex);
      for (const Link& exit : graph.links(vertex)) {
        turn_lanes_.push_back(lanes.table(index, input.port, exit.port).entry(0));
      }
    }
  }
  uses_.resize(turn_lanes_.size() * lanes_);
}

// Where lane 0 is for packets from endports only, no link waits for it, so it is in no cycle.
std::optional<RouteWaits::Use> RouteWaits::entering(Hops hops) const {
  if (hops.second == kNone || !has_one_lane_[hops.first]) return std::nullopt;
  return use(0, hops.first, hops.second);
}

bool RouteWaits::add(Use use) {
  std::int32_t& count = uses_[use.index];
  if (count == 0 && !waits_.add(use.wait)) count = kRefused;
  return count != kRefused && ++count > 0;
}

void RouteWaits::remove(Use use) {
  if (--uses_[use.index] == 0) waits_.remove(use.wait);
}

bool RouteWaits::hold(Hops hops) {
  if (hops.third != kNone && !add(passing(hops))) return false;
  if (const auto use = entering(hops); !use || add(*use)) return true;
  if (hops.third != kNone) remove(passing(hops));
  return false;
}

void RouteWaits::release(Hops hops) {
  if (hops.third != kNone) remove(passing(hops));
  if (const auto use = entering(hops)) remove(*use);
}

bool RouteWaits::hold_all(const Exits& exits) {
  const auto is_refused = [&](LinkIndex link) { return link != kNone && !hold(hops(link, exits)); };
  return std::ranges::count_if(exits, is_refused) == 0;
}

bool RouteWaits::hold_routes_within(std::span<const LinkIndex> links) {
  std::vector<std::vector<LinkIndex>> leaving(graph_.size());
  for (const LinkIndex link : links) leaving[near_end(graph_, link)].push_back(link);
  bool fits = true;
  for (const LinkIndex first : links) {
    for (const LinkIndex second : leaving[graph_.link(first).far]) {
      if (second == graph_.link(first).back) continue;
      fits &= hold({first, second, kNone});
      for (const LinkIndex third : leaving[graph_.link(second).far]) {
        if (third != graph_.link(second).back) fits &= hold({first, second, third});
      }
    }
  }
  return fits;
}

bool RouteWaits::hold_move(const Exits& old, Hops route, std::vector<Hops>& held) {
  const LinkIndex link = route.first;
  const std::size_t held_before = held.size();
  bool fits = true;
  const auto take = [&](Hops each) {
    fits = fits && hold(each);
    if (fits) held.push_back(each);
  };
  // The switch that `link` leads to has left its old exit by then.
  const auto for_old_links_into = [&](Vertex vertex, const auto& action) {
    for (const Link& out : graph_.links(vertex)) {
      if (old[out.far] == out.back && out.far != graph_.link(link).far) action(out.back, out.far);
    }
  };
  take(route);
  if (const Vertex vertex = near_end(graph_, link); old[vertex] != link) {
    for_old_links_into(vertex, [&](LinkIndex before, Vertex from) {
      take({before, link, route.second});
      for_old_links_into(from, [&](LinkIndex first, Vertex) { take({first, before, link}); });
    });
  }
  for (; !fits && held.size() > held_before; held.pop_back()) release(held.back());
  return fits;
}

void RouteWaits::forget_refusals() { std::ranges::replace(uses_, kRefused, 0); }

}  // namespace weft::routing
