#include "weft/routing/lanes/trees.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <tuple>

namespace weft::routing {
namespace {

constexpr float kUnsettled = -1;
constexpr std::pair<float, LinkIndex> kNoOffer{std::numeric_limits<float>::max(), kNone};
/// The load that costs as much as a hop, in what each link would carry if all routes had one hop.
constexpr float kLoadWorthAHop = 12;
/// Nearly every longer search ends in a cycle. Running routes get a full search all the same.
constexpr std::size_t kSearchLimitForFreshRoutes = 32;
constexpr std::uint64_t kStepsPerSearchStep = 4;

}  // namespace

LaneTrees::LaneTrees(const SwitchGraph& graph, const fabric::LaneMap& lanes,
                     const Backbone& backbone,
                     const std::optional<std::vector<LinkIndex>>& multicast_links)
    : graph_(graph),
      backbone_(backbone),
      waits_(graph, lanes),
      load_(graph.link_count()),
      hop_costs_(graph.link_count()) {
  const auto hosts = static_cast<float>(std::max(graph.host_count(), 1U));
  hops_per_route_ = static_cast<float>(graph.link_count()) / (hosts * hosts * kLoadWorthAHop);
  for (LinkIndex link = 0; link < graph.link_count(); ++link) set_load(link, 0);
  // None of these is refused: a cycle of waits would be a ring of cables.
  waits_.hold_routes_within(backbone.links());
  if (multicast_links) {
    move_.emplace(graph, lanes).hold_routes_within(*multicast_links);
    new_in_backbone_ = backbone.links();
    std::erase_if(new_in_backbone_,
                  [&](LinkIndex link) { return std::ranges::count(*multicast_links, link) != 0; });
  } else {
    waits_.limit_search(kSearchLimitForFreshRoutes);
  }
}

std::uint64_t LaneTrees::steps() const {
  return steps_ + (waits_.steps() + (move_ ? move_->steps() : 0)) * kStepsPerSearchStep;
}

void LaneTrees::begin_pass(float price_of_new_wait) {
  price_of_new_wait_ = price_of_new_wait;
  waits_.forget_refusals();
  if (move_) move_->forget_refusals();
}

void LaneTrees::release(const Exits& exits) {
  for (const LinkIndex link : exits) {
    if (link != kNone) waits_.release(waits_.hops(link, exits));
  }
}

void LaneTrees::discard() {
  release(exits_);
  for (const RouteWaits::Hops hops : held_for_move_) move_->release(hops);
}

void LaneTrees::set_load(LinkIndex link, std::uint32_t load) {
  load_[link] = load;
  hop_costs_[link] =
      1 + link_cost(graph_.link(link).slowness, load, graph_.host_count()) * hops_per_route_;
}

/// By Vertex: the hosts whose packets pass there.
std::vector<std::uint32_t> LaneTrees::flows(const Exits& exits) const {
  std::vector<std::uint32_t> hosts = graph_.hosts();
  const std::vector<Vertex> sequence = from_ends_outwards(graph_, exits);
  for (const Vertex vertex : sequence | std::views::reverse) {
    if (exits[vertex] != kNone) hosts[graph_.link(exits[vertex]).far] += hosts[vertex];
  }
  return hosts;
}

double LaneTrees::cost(const Exits& exits) const {
  const std::vector<std::uint32_t> hosts = flows(exits);
  double total = 0;
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    if (exits[vertex] != kNone)
      total += hop_costs_[exits[vertex]] * static_cast<float>(hosts[vertex]);
  }
  return total;
}

void LaneTrees::add_load(const Exits& exits, int times) {
  const std::vector<std::uint32_t> hosts = flows(exits);
  for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
    if (const LinkIndex link = exits[vertex]; link != kNone)
      set_load(link, load_[link] + hosts[vertex] * times);
  }
}

bool LaneTrees::hold(LinkIndex link) {
  const RouteWaits::Hops hops = waits_.hops(link, exits_);
  if (!waits_.hold(hops)) return false;
  if (running_.empty() || move_->hold_move(running_, hops, held_for_move_)) return true;
  waits_.release(hops);
  return false;
}

/// Makes `link`, which leads to a settled switch, the exit of its own, if it fits.
bool LaneTrees::settle(LinkIndex link) {
  if (!hold(link)) return false;
  const Vertex vertex = near_end(graph_, link);
  exits_[vertex] = link;
  onward_[vertex] = onward_[graph_.link(link).far] + hop_costs_[link];
  settled_.push_back(vertex);
  return true;
}

void LaneTrees::start(Vertex home, const Exits& given) {
  exits_.assign(graph_.size(), kNone);
  onward_.assign(graph_.size(), kUnsettled);
  best_offers_.assign(graph_.size(), kNoOffer);
  onward_[home] = 0;
  settled_.assign(1, home);
  offered_ = 0;
  for (std::vector<Vertex>& each : by_distance_) each.clear();
  steps_ += graph_.link_count();
  held_for_move_.clear();
  // NOLINTNEXTLINE(modernize-loop-convert): settle() adds to the list.
  for (std::size_t done = 0; done < settled_.size(); ++done) {
    for (const Link& link : graph_.links(settled_[done])) {
      if (given[link.far] == link.back) settle(link.back);
    }
  }
}

/// Offers the far switch of `out` the way back. It has already tried all offers up to `last`.
void LaneTrees::offer(Vertex near, const Link& out, Offer last) {
  Offer made{onward_[near] + hop_costs_[out.back], out.back};
  Offer& best = best_offers_[out.far];
  if (made >= best) return;
  if (waits_.is_new(waits_.hops(out.back, exits_))) made.first += price_of_new_wait_;
  if (made >= best || made <= last) return;
  best = made;
  const auto distance = static_cast<std::size_t>(made.first);
  if (distance >= by_distance_.size()) by_distance_.resize(distance + 1);
  by_distance_[distance].push_back(out.far);
  distance_ = std::min(distance_, distance);
}

// Dijkstra's search, backwards from the settled switches. No hop costs less than 1, so those whose
// distances have the same whole part need no sorting.
void LaneTrees::spread() {
  while (settled_.size() < graph_.size()) {
    for (; offered_ < settled_.size(); ++offered_) {
      const Vertex near = settled_[offered_];
      for (const Link& out : graph_.links(near)) {
        if (onward_[out.far] == kUnsettled) offer(near, out, {});
      }
    }
    while (distance_ < by_distance_.size() && by_distance_[distance_].empty()) ++distance_;
    if (distance_ == by_distance_.size()) return;
    nearest_.clear();
    nearest_.swap(by_distance_[distance_]);
    for (const Vertex vertex : nearest_) {
      const Offer best = best_offers_[vertex];
      if (onward_[vertex] != kUnsettled || best.first >= static_cast<float>(distance_ + 1) ||
          settle(best.second))
        continue;
      best_offers_[vertex] = kNoOffer;
      for (const Link& link : graph_.links(vertex)) {
        if (onward_[link.far] != kUnsettled) offer(link.far, graph_.link(link.back), best);
      }
    }
  }
}

/// Settles a switch by `link` after giving one that is settled the exit `turned`, if all that fits.
bool LaneTrees::settle_by_turning(LinkIndex link, LinkIndex turned) {
  const Vertex vertex = near_end(graph_, turned);
  Vertex beyond = graph_.link(turned).far;
  if (onward_[beyond] == kUnsettled || exits_[vertex] == turned) return false;
  while (beyond != vertex && exits_[beyond] != kNone) beyond = graph_.link(exits_[beyond]).far;
  if (beyond == vertex) return false;
  // The waits of a route change up to two hops before the turn.
  std::vector<LinkIndex> links{exits_[vertex]};
  for (const Link& second : graph_.links(vertex)) {
    if (exits_[second.far] != second.back) continue;
    links.push_back(second.back);
    for (const Link& first : graph_.links(second.far)) {
      if (exits_[first.far] == first.back) links.push_back(first.back);
    }
  }
  steps_ += links.size() * graph_.links(vertex).size();
  std::vector<RouteWaits::Hops> unused;
  unused.reserve(links.size());
  for (const LinkIndex each : links) unused.push_back(waits_.hops(each, exits_));
  const LinkIndex before = std::exchange(exits_[vertex], turned);
  links[0] = turned;
  const auto refused = std::ranges::find_if_not(links, [&](LinkIndex each) { return hold(each); });
  const bool fits = refused == links.end() && settle(link);
  if (!fits) {
    unused.clear();
    for (const LinkIndex each : std::span(links.begin(), refused))
      unused.push_back(waits_.hops(each, exits_));
    exits_[vertex] = before;
  }
  for (const RouteWaits::Hops hops : unused) waits_.release(hops);
  return fits;
}

/// Finds a way for one switch that is left without, by turning one of the next two on that way.
bool LaneTrees::settle_stranded() {
  std::vector<std::tuple<float, LinkIndex, LinkIndex>> options;
  for (Vertex vertex = 0; settled_.size() < graph_.size() && vertex < graph_.size(); ++vertex) {
    if (onward_[vertex] != kUnsettled) continue;
    options.clear();
    for (const LinkIndex link : graph_.link_indices(vertex)) {
      const Vertex next = graph_.link(link).far;
      if (exits_[next] == kNone) continue;
      for (const Vertex turning : {next, graph_.link(exits_[next]).far}) {
        if (exits_[turning] == kNone) continue;
        for (const LinkIndex turned : graph_.link_indices(turning)) {
          const float detour =
              hop_costs_[turned] + onward_[graph_.link(turned).far] - onward_[turning];
          options.emplace_back(onward_[next] + 2 * detour, link, turned);
        }
      }
    }
    std::ranges::sort(options);
    for (const auto& [cost, link, turned] : options) {
      if (settle_by_turning(link, turned)) return true;
    }
  }
  return false;
}

// A new cable of the backbone closes cycles with the running routes. Their waits are held from afar
// inwards, so that each cycle is cut beside that cable, where one cut serves many.
void LaneTrees::make_room(std::span<const Exits> spared) {
  for (const Exits& exits : spared) waits_.hold_all(exits);
  Listing nearest_first(graph_.size());
  for (const LinkIndex link : new_in_backbone_) nearest_first.add(graph_.link(link).far);
  nearest_first.spread([&](Vertex vertex) { return graph_.links(vertex); });
  for (const Vertex vertex : nearest_first.listed() | std::views::reverse) {
    for (const Link& from : graph_.links(vertex)) {
      for (const Link& onward : graph_.links(vertex)) {
        for (const LinkIndex third : graph_.link_indices(onward.far)) {
          const RouteWaits::Hops hops{from.back, graph_.link(onward.back).back, third};
          if (!move_->is_new(hops)) waits_.hold(hops);
        }
      }
    }
  }
}

Exits LaneTrees::keep(Vertex home, const Exits& running) {
  start(home, running);
  return exits_;
}

// A switch that is left without a way has its whole fallback route laid first in the next attempt.
Exits LaneTrees::grow(Vertex home, const Exits& preferred, Exits fallback, const Exits& running) {
  // Re-pointing switches that already have a way is slow. It is worth it if the only fallback is
  // the backbone, a long way round, or if running routes must be moved to the new ones.
  const bool may_turn = fallback.empty() || move_;
  if (fallback.empty()) fallback = backbone_.exits_to(home);
  running_ = running;
  Exits given = preferred;
  std::vector<bool> falls_back(graph_.size());
  while (true) {
    given.resize(graph_.size(), kNone);
    start(home, given);
    spread();
    while (may_turn && settle_stranded()) spread();
    bool complete = true;
    bool is_stuck = true;
    for (Vertex stranded = 0; stranded < graph_.size(); ++stranded) {
      if (onward_[stranded] != kUnsettled || fallback[stranded] == kNone) continue;
      complete = false;
      for (Vertex at = stranded; at != home && !falls_back[at];
           at = graph_.link(fallback[at]).far) {
        falls_back[at] = true;
        is_stuck = false;
      }
    }
    if (complete) return exits_;
    discard();
    if (is_stuck) {
      running_.clear();
      may_need_pause_ = true;
      given = preferred;
      falls_back.assign(graph_.size(), false);
      continue;
    }
    for (Vertex vertex = 0; vertex < graph_.size(); ++vertex) {
      given[vertex] = falls_back[vertex] ? fallback[vertex] : exits_[vertex];
      if (move_ || falls_back[vertex] || exits_[vertex] == kNone) continue;
      // A fresh route does not follow the next switch into a detour.
      const Vertex far = graph_.link(exits_[vertex]).far;
      if (falls_back[far] && fallback[far] != exits_[far]) given[vertex] = kNone;
    }
  }
}

}  // namespace weft::routing
