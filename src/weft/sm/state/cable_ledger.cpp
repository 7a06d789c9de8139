#include "weft/sm/state/cable_ledger.hpp"

#include <tsl/robin_set.h>

namespace weft::sm {

Result<void> CableLedger::load(state::Journal& journal) {
  has_news_ = !switches_.empty();
  return journal.read_shared(kKind, [this](const state::Record& each) {
    if (each.key[0] == 0 || each.value.empty() || each.value.size() % sizeof(Guid) != 0)
      return false;
    FarEnds& ends = switches_[Guid(each.key[0])] = {};
    for (std::string_view rest = each.value; !rest.empty();)
      ends.emplace_back(state::take_number(rest));
    return true;
  });
}

bool CableLedger::stage(state::Journal& journal) {
  if (!std::exchange(has_news_, false)) return false;
  journal.stage(kKind, [switches = switches_] {
    state::Records records;
    for (const auto& [guid, ends] : switches) {
      records.push_back({{guid.value}});
      for (const Guid end : ends) state::append_number(records.back().value, end.value);
    }
    return records;
  });
  return true;
}

Guid CableLedger::far_end(const Place& port) const {
  const auto found = switches_.find(port.first);
  return found != switches_.end() && port.second < found->second.size() ? found->second[port.second]
                                                                        : Guid();
}

void CableLedger::record(const Topology& topology) {
  bool has_news = false;
  for (const NodeIndex node : topology.switches()) {
    const auto ports = topology.ports(node);
    FarEnds& ends = switches_[topology.node(node).guid];
    ends.resize(ports.size());
    for (std::size_t number = 0; number < ports.size(); ++number) {
      const PortRef far = ports[number].peer;
      if (number != 0 && !far) continue;
      Guid seen = ports[0].guid;
      if (far)
        seen = topology.node(far.node).is_switch() ? topology.node(far.node).guid
                                                   : topology.port(far).guid;
      has_news = std::exchange(ends[number], seen) != seen || has_news;
    }
  }
  if (!has_news) return;
  has_news_ = true;
  forget_moved_and_replaced(topology);
}

void CableLedger::forget_moved_and_replaced(const Topology& topology) {
  tsl::robin_set<Guid> hosts;
  for (const PortRef endport : topology.endports()) {
    if (endport.number != 0) hosts.insert(topology.port(endport).guid);
  }
  std::vector<Guid> kept;
  tsl::robin_set<Guid> is_kept;
  for (const NodeIndex node : topology.switches()) kept.push_back(topology.node(node).guid);
  is_kept.insert(kept.begin(), kept.end());
  for (std::size_t next = 0; next < kept.size(); ++next) {
    const auto node = topology.find(kept[next]);
    FarEnds& ends = switches_.at(kept[next]);
    for (std::size_t number = 1; number < ends.size(); ++number) {
      // Behind a switch that is out of sight the host may still be running, and the other be a
      // twin.
      const bool is_empty =
          node && (number >= topology.ports(*node).size() || !topology.ports(*node)[number].peer);
      if (is_empty && hosts.contains(ends[number])) ends[number] = {};
      if (switches_.contains(ends[number]) && is_kept.insert(ends[number]).second)
        kept.push_back(ends[number]);
    }
  }
  std::erase_if(switches_, [&](const auto& entry) { return !is_kept.contains(entry.first); });
}

}  // namespace weft::sm
