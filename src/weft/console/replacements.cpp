#include "weft/console/replacements.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/policy/grant_index.hpp"

namespace weft::console {
namespace {

/// The port in `now` of a new node that has the cable which `was` had; or none.
PortRef find_successor(const Topology& before, const Topology& now, PortRef was) {
  const PortRef old_far = before.port(was).peer;
  const PortRef far = old_far ? now.find(place_of(before, old_far)) : PortRef();
  const PortRef near = far ? now.port(far).peer : PortRef();
  const bool is_new = near && !before.find(now.node(near.node).guid) &&
                      now.node(near.node).type == before.node(was.node).type;
  return is_new ? near : PortRef();
}

/// The partitions that the policy gives the old port, and not the new one.
void add_lost_partitions(const policy::GrantIndex& index, Guid old_port, PortRef successor,
                         const View& view, std::set<std::string>& lost) {
  const fabric::Node& node = view.chart->topology.node(successor.node);
  for (const PKey key : index.keys_of(old_port, policy::kind_of(node.type, 1)).all) {
    if (!view.charted_policy->p_key_in(successor, key))
      lost.insert(view.policy->policy().partitions.name(key));
  }
}

}  // namespace

std::vector<Event> list_replacements(const diag::Chart& before, const View& now) {
  const Topology& old = before.topology;
  const Topology& topology = now.chart->topology;
  std::optional<policy::GrantIndex> index;
  std::vector<Event> events;
  for (NodeIndex was = 0; was < old.nodes().size(); ++was) {
    const fabric::Node& gone = old.node(was);
    if (topology.find(gone.guid)) continue;
    if (!index) index.emplace(now.policy->policy().partitions.grants);
    PortRef successor;
    std::set<std::string> lost;
    for (const PortRef port : old.sockets(was)) {
      const PortRef found = find_successor(old, topology, port);
      if (!found) continue;
      successor = found;
      if (!gone.is_switch()) add_lost_partitions(*index, old.port(port).guid, found, now, lost);
    }
    if (!successor) continue;
    const bool was_drained = std::ranges::count(now.drained, gone.guid, &Place::first) != 0;
    std::string text =
        fmt::format("The {} {} ({}) has been replaced by {} ({}).",
                    gone.is_switch() ? "switch" : "adapter", old.name(was), gone.guid,
                    topology.name(successor.node), topology.node(successor.node).guid);
    if (!lost.empty()) {
      text += fmt::format(" The old one was in {}, and the new one is not: add its port GUID, {}.",
                          fmt::join(lost, " and "), topology.port(successor).guid);
    }
    if (was_drained) text += " The old one was drained, wholly or in part, and the new one is not.";
    events.push_back({lost.empty() && !was_drained ? diag::Gravity::note : diag::Gravity::warning,
                      name_place(*now.chart, PortRef{successor.node, 0}), std::move(text)});
  }
  return events;
}

}  // namespace weft::console
