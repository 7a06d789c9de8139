#include "weft/sm/state/cable_ledger.hpp"

#include <tsl/robin_set.h>

#include "weft/sm/state/stored_numbers.hpp"

namespace weft::sm {
namespace {

// For each switch: its node GUID, the number of its entries, and those.
constexpr std::string_view kCablesItem = "cables";

}  // namespace

Result<CableLedger> CableLedger::load(Store& store) {
  const auto numbers = load_numbers(store, kCablesItem);
  if (!numbers) return fail(numbers);
  CableLedger ledger;
  for (std::span rest(*numbers); !rest.empty(); rest = rest.subspan(2 + rest[1])) {
    if (rest.size() < 3 || rest[1] == 0 || rest[1] > rest.size() - 2)
      return damaged_item(kCablesItem);
    FarEnds& ends = ledger.switches_[Guid(rest[0])];
    for (const std::uint64_t guid : rest.subspan(2, rest[1])) ends.emplace_back(guid);
  }
  return ledger;
}

Result<void> CableLedger::save(Store& store) {
  if (is_saved_) return {};
  std::vector<std::uint64_t> numbers;
  for (const auto& [guid, ends] : switches_) {
    numbers.insert(numbers.end(), {guid.value, ends.size()});
    for (const Guid end : ends) numbers.push_back(end.value);
  }
  return save_numbers(store, kCablesItem, numbers).map([this] { is_saved_ = true; });
}

Guid CableLedger::far_end(const fabric::Place& port) const {
  const auto found = switches_.find(port.first);
  return found != switches_.end() && port.second < found->second.size() ? found->second[port.second]
                                                                        : Guid();
}

void CableLedger::record(const fabric::Topology& topology) {
  bool has_news = false;
  for (const fabric::NodeIndex node : topology.switches()) {
    const auto ports = topology.ports(node);
    FarEnds& ends = switches_[topology.node(node).guid];
    ends.resize(ports.size());
    for (std::size_t number = 0; number < ports.size(); ++number) {
      const fabric::PortRef far = ports[number].peer;
      if (number != 0 && !far) continue;
      Guid seen = ports[0].guid;
      if (far)
        seen = topology.node(far.node).is_switch() ? topology.node(far.node).guid
                                                   : topology.port(far).guid;
      has_news = std::exchange(ends[number], seen) != seen || has_news;
    }
  }
  if (!has_news) return;
  is_saved_ = false;
  forget_moved_and_replaced(topology);
}

void CableLedger::forget_moved_and_replaced(const fabric::Topology& topology) {
  tsl::robin_set<Guid> hosts;
  for (const fabric::PortRef endport : topology.endports()) {
    if (endport.number != 0) hosts.insert(topology.port(endport).guid);
  }
  std::vector<Guid> kept;
  tsl::robin_set<Guid> is_kept;
  for (const fabric::NodeIndex node : topology.switches()) kept.push_back(topology.node(node).guid);
  is_kept.insert(kept.begin(), kept.end());
  for (std::size_t next = 0; next < kept.size(); ++next) {
    const auto node = topology.find(kept[next]);
    FarEnds& ends = switches_.at(kept[next]);
    for (std::size_t number = 1; number < ends.size(); ++number) {
      const bool is_cabled =
          node && number < topology.ports(*node).size() && topology.ports(*node)[number].peer;
      if (!is_cabled && hosts.contains(ends[number])) ends[number] = {};
      if (switches_.contains(ends[number]) && is_kept.insert(ends[number]).second)
        kept.push_back(ends[number]);
    }
  }
  std::erase_if(switches_, [&](const auto& entry) { return !is_kept.contains(entry.first); });
}

}  // namespace weft::sm
