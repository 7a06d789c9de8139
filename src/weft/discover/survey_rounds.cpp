// A survey runs in rounds. Within one, replies lead straight to further SMPs; between two, this
// file looks at the nodes that were touched for what is still wanted or in doubt.

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/discover/survey.hpp"

namespace weft::discover {
namespace {

using fabric::PortRecord;
using fabric::Trouble;

constexpr std::uint8_t kMostProbes = 3;
constexpr std::uint8_t kMostFreshStarts = 4;

}  // namespace

void Survey::mark_scope(const Scope& scope) {
  for (NodeIndex node = 0; everything_ && node < inventory_.nodes.size(); ++node) {
    for (const PortRef port : known_.sockets(node, 0)) marks(port).wanted = true;
  }
  // Anything may have happened behind a silent switch. It is read again once there is a way.
  for (const NodeIndex node : known_.switches()) {
    if (!inventory_.nodes[node].path && inventory_.port({node, 0}).own_trouble == Trouble::none)
      marks({node, 0}).wanted = true;
  }
  for (const Place& place : scope.stale_keys) {
    const PortRef port = known_.find(place);
    if (!port) continue;
    inventory_.edit(port).must_reread_p_keys = true;
    inventory_.nodes.edit(port.node).is_settled = false;
  }
  for (const auto& [guid, number] : scope.places) {
    const auto found = find_node(guid);
    if (!found) continue;
    for (const PortRef port : inventory_.sockets(*found, 0)) {
      if (number != 0 && port.number != number) continue;
      marks(inventory_.endport_of(port)).wanted = true;
      if (number != 0) marks(port).doubted = true;
    }
  }
}

void Survey::walk_again() {
  const auto sightings = std::make_shared<const Sightings>(inventory_);
  // Each walk of the largest subnet takes about 10 ms.
  courier_.pause();
  courier_.post([this, sightings] {
    forget_unjoined_nodes(find_joined(inventory_, *sightings));
    courier_.pause();
  });
  courier_.post([this, sightings] {
    update_paths(inventory_, *sightings);
    if (!everything_) walked_ = inventory_;
  });
}

void Survey::next_round() {
  if (everything_ || !keeps_paths(walked_, inventory_)) walk_again();
  checks_of_round_.clear();
  has_work_in_round_ = false;

  courier_.post([this] {
    std::ranges::sort(marked_);
    courier_.for_each(marked_.size(),
                      [this](std::size_t i) { has_work_in_round_ |= pursue_node(marked_[i]); });
    courier_.post([this] {
      for (const PortRef ref : checks_of_round_) {
        courier_.post([this, ref, path = *inventory_.path_to(ref)] { check_port(ref, path); });
      }
    });
  });
  courier_.then([this] {
    if (has_work_in_round_) return next_round();
    // A port has not left until the guesses have failed to find it.
    if (cross_check_claims() || try_guesses() || believe_claims())
      return courier_.then([this] { next_round(); });
    courier_.for_each(marked_.size(), [this](std::size_t i) {
      blame_unmatched_cables(marked_[i]);
      for (const PortRef near : inventory_.sockets(marked_[i])) leave_keys_to_try(near);
    });
    // Who is missing matters to the links that an earlier survey found silent too.
    courier_.post([this] {
      for (const auto& [near, keys] : guesses_) leave_keys_to_try(near);
    });
    courier_.then([this] { shunned_.empty() && shun_idle_twins() ? start_over() : finish(); });
  });
}

bool Survey::pursue_node(NodeIndex node) {
  bool has_work = false;
  for (const PortRef ref : inventory_.sockets(node, 0)) {
    if (inventory_.endport_of(ref) == ref) has_work |= pursue_visit(ref);
    if (inventory_.leads_out(ref)) has_work |= pursue_doubt(ref);
  }
  return has_work;
}

// A GUID that turns up elsewhere is then a node that was moved, and is read afresh.
void Survey::forget_unjoined_nodes(const std::vector<bool>& joined) {
  bool any_forgotten = false;
  for (NodeIndex node = 0; node < joined.size(); ++node) {
    if (joined[node]) continue;
    const Guid guid = inventory_.nodes[node].info.node_guid();
    if (find_node(guid) != node) continue;
    by_guid_[guid] = fabric::kNone;
    any_forgotten = true;
  }
  for (NodeIndex node = 0; any_forgotten && node < joined.size(); ++node) {
    for (const PortRef port : inventory_.sockets(node)) {
      const PortRef far = inventory_.port(port).seen;
      if (!joined[node] || !far || joined[far.node]) continue;
      Marks& near = marks(port);
      // A node whose own port denies the cable is found and forgotten in every round.
      if (near.fresh_starts == kMostFreshStarts) continue;
      ++near.fresh_starts;
      near.probes = 0;
    }
  }
}

bool Survey::pursue_visit(PortRef endport) {
  if (!marks(endport).wanted || marks(endport).visits != 0) return false;
  const auto path = inventory_.path_to(endport);
  if (!path) return false;
  if (check_way_to(endport)) visit(endport, *path);
  return true;
}

bool Survey::is_unmatched(PortRef near) const {
  return inventory_.port(near).seen && !inventory_.peer(near);
}

bool Survey::can_recheck(PortRef near) {
  return near && inventory_.leads_out(near) && marks(near).probes < kMostProbes &&
         inventory_.answers(near);
}

bool Survey::pursue_doubt(PortRef near) {
  const PortRecord& port = inventory_.port(near);
  const bool unmatched = is_unmatched(near);
  const bool was_too_far = port.link_trouble == Trouble::too_far && marks(near).checked;
  if (!(unmatched || was_too_far || marks(near).doubted) || !can_recheck(near)) return false;

  // The witness is whoever contradicts this port: the far switch, or the holder of the far adapter.
  PortRef witness;
  if (unmatched) witness = inventory_.leads_out(port.seen) ? port.seen : inventory_.peer(port.seen);
  if (!can_recheck(witness)) witness = {};

  const bool near_ready = check_way_to(near);
  const bool witness_ready = !witness || check_way_to(witness);
  if (!near_ready || !witness_ready) return true;
  for (const PortRef ref : {near, witness}) {
    if (!ref) continue;
    marks(ref).doubted = true;
    checks_of_round_.insert(ref);
  }
  return true;
}

PortRef Survey::first_unchecked_hop(PortRef ref) {
  PortRef first;
  PortRef hop = inventory_.nodes[ref.node].last_hop;
  if (!inventory_.nodes[ref.node].is_switch() && ref != inventory_.local)
    hop = inventory_.peer(ref);
  for (; hop; hop = inventory_.nodes[hop.node].last_hop) {
    if (!marks(hop).checked && !marks(hop).sighted) first = hop;
  }
  return first;
}

// An SMP sent along a path that has just broken costs a timeout, so each hop is looked at first.
bool Survey::check_way_to(PortRef ref) {
  const PortRef hop = first_unchecked_hop(ref);
  if (hop) checks_of_round_.insert(hop);
  return !hop;
}

void Survey::blame_unmatched_cables(NodeIndex node) {
  for (const PortRef near : inventory_.sockets(node)) {
    if (!marks(near).sighted || !inventory_.leads_out(near) || !is_unmatched(near)) continue;
    const PortRef far = inventory_.port(near).seen;
    const Trouble far_trouble = inventory_.port(far).link_trouble;
    Trouble& trouble = inventory_.edit(near).link_trouble;
    trouble = far_trouble != Trouble::none ? far_trouble
              : inventory_.answers(far)    ? Trouble::duplicate
                                           : Trouble::no_answer;
  }
}

bool Survey::is_remembered(PortRef port, Guid far) const {
  return port && memory_ &&
         memory_({inventory_.nodes[port.node].info.node_guid(), port.number}) == far;
}

// Of two switches with one GUID, the first to be found is believed. If that one is idle, and the
// other carries traffic or is alone in its remembered place, it is the wrong one, even if the
// manager is then cut off: another manager may be running the rest, out of this one's sight.
bool Survey::shun_idle_twins() {
  for (const NodeIndex node : marked_) {
    for (const PortRef near : inventory_.sockets(node)) {
      const PortRecord& port = inventory_.port(near);
      if (port.link_trouble != Trouble::duplicate || claims_.contains(near)) continue;
      const auto twin = find_node(port.seen_guid);
      if (!twin || *twin == inventory_.local.node || !inventory_.nodes[*twin].is_switch() ||
          !inventory_.is_idle(*twin))
        continue;
      const bool is_newcomer =
          is_remembered(near, port.seen_guid) &&
          std::ranges::none_of(inventory_.nodes[*twin].ports, [&](const PortRecord& own) {
            return is_remembered(own.seen, port.seen_guid);
          });
      if (!port.is_active() && !is_newcomer) continue;

      for (const PortRecord& own : inventory_.nodes[*twin].ports) {
        if (own.seen)
          shunned_.emplace(inventory_.nodes[own.seen.node].info.node_guid(), own.seen.number);
      }
    }
  }
  return !shunned_.empty();
}

void Survey::start_over() {
  inventory_ = {};
  everything_ = true;
  by_guid_.clear();
  known_ = {};
  port_count_ = 0;
  marked_.clear();
  marks_.clear();
  sighted_from_.clear();
  silent_links_.clear();
  guesses_.clear();
  claims_.clear();
  believed_.clear();
  find_local_port();
}

void Survey::finish() {
  const Done done = std::move(done_);
  if (!inventory_.port(inventory_.local).read)
    return done(fail("the local port does not report its state. Check its firmware."));
  done(std::move(inventory_));
}

}  // namespace weft::discover
