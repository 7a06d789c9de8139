#include "weft/routing/lanes/trees.hpp"

#include <algorithm>
#include <functional>

namespace weft::routing {
namespace {

constexpr float kUnsettled = -1;
/// The load that costs as much as a hop, in what each link would carry if all routes had one hop.
constexpr float kLoadWorthAHop = 12;
constexpr std::size_t kTreesBetweenRetries = 64;
/// Looking at a link takes about as long as this many steps of a search for a cycle.
constexpr std::uint64_t kStepsPerLink = 6;

}  // namespace

LaneTrees::LaneTrees(const SwitchGraph& graph, const fabric::LaneMap& lanes,
                     const Backbone& backbone)
    : graph_(graph),
      backbone_(backbone),
      waits_(std::size_t{graph.link_count()} * fabric::kMostLanes),
      load_(graph.link_count()) {
  const auto hosts = static_cast<float>(std::max(graph.host_count(), 1U));
  hops_per_route_ = static_cast<float>(graph.link_count()) / (hosts * hosts * kLoadWorthAHop);
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Link& link : graph.links(vertex)) {
      has_one_lane_.push_back(lanes.lanes_used(graph.switch_index(vertex), link.port) == 1);
      first_turn_.push_back(turn_lanes_.size() - graph.first_link(link.far));
      const PortNumber input = graph.link(link.back).port;
      for (const Link& exit : graph.links(link.far)) {
        turn_lanes_.push_back(lanes.table(graph.switch_index(link.far), input, exit.port).entry(0));
      }
    }
  }
  hold_backbone();
}

Buffer LaneTrees::buffer(LinkIndex arrival, LinkIndex exit) const {
  return exit * fabric::kMostLanes + turn_lanes_[first_turn_[arrival] + exit];
}

// Where lane 0 is for packets from endports only, no link waits for it, so it is in no cycle.
LaneTrees::NewWaits LaneTrees::waits_of(LinkIndex link, LinkIndex second, LinkIndex third) const {
  NewWaits added;
  if (second == kNone) return added;
  if (has_one_lane_[link]) added.entering = {link * fabric::kMostLanes, buffer(link, second)};
  if (third != kNone) added.passing = {buffer(link, second), buffer(second, third)};
  return added;
}

LaneTrees::NewWaits LaneTrees::waits_of(LinkIndex link, const Exits& exits) const {
  const LinkIndex second = exits[graph_.link(link).far];
  return waits_of(link, second, second == kNone ? kNone : exits[graph_.link(second).far]);
}

bool LaneTrees::hold(const NewWaits& added) {
  if (added.passing && !waits_.hold(*added.passing)) return false;
  if (!added.entering || waits_.hold(*added.entering)) return true;
  if (added.passing) waits_.release(*added.passing);
  return false;
}

// None of these is refused: a cycle of waits would be a ring of cables.
void LaneTrees::hold_backbone() {
  const auto for_each_after = [&](LinkIndex link, const auto& action) {
    const Vertex far = graph_.link(link).far;
    for (LinkIndex next = graph_.first_link(far); next < graph_.end_link(far); ++next) {
      if (backbone_.has(next) && next != graph_.link(link).back) action(next);
    }
  };
  for (LinkIndex link = 0; link < graph_.link_count(); ++link) {
    if (!backbone_.has(link)) continue;
    for_each_after(link, [&](LinkIndex second) {
      hold(waits_of(link, second, kNone));
      for_each_after(second, [&](LinkIndex third) { hold(waits_of(link, second, third)); });
    });
  }
}

void LaneTrees::release(const Exits& exits) {
  for (const LinkIndex link : exits) {
    if (link == kNone) continue;
    const NewWaits added = waits_of(link, exits);
    if (added.entering) waits_.release(*added.entering);
    if (added.passing) waits_.release(*added.passing);
  }
}

float LaneTrees::hop_cost(LinkIndex link) const {
  const float crowding = link_cost(graph_.link(link).slowness, load_[link], graph_.host_count());
  return 1 + crowding * hops_per_route_;
}

double LaneTrees::cost(const Exits& exits) const {
  double total = 0;
  for (Vertex source = 0; source < graph_.size(); ++source) {
    for (LinkIndex link = exits[source]; link != kNone; link = exits[graph_.link(link).far]) {
      total += hop_cost(link) * static_cast<float>(graph_.hosts(source));
    }
  }
  return total;
}

void LaneTrees::add_load(const Exits& exits, int times) {
  for (Vertex source = 0; source < graph_.size(); ++source) {
    for (LinkIndex link = exits[source]; link != kNone; link = exits[graph_.link(link).far]) {
      load_[link] += graph_.hosts(source) * times;
    }
  }
}

/// Makes `link`, which leads to a settled switch, the exit of its own, if that is free and it fits.
bool LaneTrees::settle(LinkIndex link) {
  const Vertex vertex = graph_.link(graph_.link(link).back).far;
  if (onward_[vertex] != kUnsettled || !hold(waits_of(link, exits_))) return false;
  exits_[vertex] = link;
  onward_[vertex] = onward_[graph_.link(link).far] + hop_cost(link);
  settled_.push_back(vertex);
  return true;
}

void LaneTrees::start(Vertex home, const Exits& given) {
  exits_.assign(graph_.size(), kNone);
  onward_.assign(graph_.size(), kUnsettled);
  onward_[home] = 0;
  settled_.assign(1, home);
  // NOLINTNEXTLINE(modernize-loop-convert): settle() adds to the list.
  for (std::size_t done = 0; done < settled_.size(); ++done) {
    for (const Link& link : graph_.links(settled_[done])) {
      if (given[link.far] == link.back) settle(link.back);
    }
  }
}

// Dijkstra's search, backwards from the settled switches.
void LaneTrees::spread() {
  offers_.clear();
  for (std::size_t offered = 0; settled_.size() < graph_.size();) {
    for (; offered < settled_.size(); ++offered) {
      const Vertex near = settled_[offered];
      steps_ += graph_.links(near).size() * kStepsPerLink;
      for (const Link& link : graph_.links(near)) {
        if (onward_[link.far] != kUnsettled) continue;
        const std::optional<Wait> wait = waits_of(link.back, exits_).passing;
        const float price = wait && !waits_.has(*wait) ? price_of_new_wait_ : 0;
        offers_.emplace_back(onward_[near] + hop_cost(link.back) + price, link.back);
        std::ranges::push_heap(offers_, std::greater{});
      }
    }
    if (offers_.empty()) return;
    std::ranges::pop_heap(offers_, std::greater{});
    settle(offers_.back().second);
    offers_.pop_back();
  }
}

Exits LaneTrees::keep(Vertex home, const Exits& exits) {
  start(home, exits);
  return exits_;
}

// A switch that is left without a way has its whole fallback route laid first in the next attempt.
Exits LaneTrees::grow(Vertex home, const Exits& preferred, const Exits& fallback) {
  if (++trees_grown_ % kTreesBetweenRetries == 0) waits_.forget_refusals();
  Exits given = preferred;
  given.resize(graph_.size(), kNone);
  while (true) {
    start(home, given);
    spread();
    bool complete = true;
    for (Vertex stranded = 0; stranded < graph_.size(); ++stranded) {
      if (onward_[stranded] != kUnsettled || fallback[stranded] == kNone) continue;
      complete = false;
      for (Vertex vertex = stranded; vertex != home; vertex = graph_.link(given[vertex]).far) {
        given[vertex] = fallback[vertex];
      }
    }
    if (complete) return exits_;
    release(exits_);
  }
}

}  // namespace weft::routing
