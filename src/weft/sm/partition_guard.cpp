#include "weft/sm/partition_guard.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

bool is_open(const wire::PKeyTable& block, std::size_t capacity) {
  bool is_full_member = false;
  for (std::size_t i = 0; i < std::clamp<std::size_t>(capacity, 1, wire::PKeyTable::kEntries);
       ++i) {
    const PKey partition = partition_of(block.entry(i));
    if (partition && partition != kDefaultPartition) return false;
    is_full_member = is_full_member || block.entry(i) == as_full_member(kDefaultPartition);
  }
  return is_full_member;
}

}  // namespace

void find_partitioned_ports(discover::Courier& courier, const discover::Snapshot& snapshot,
                            const std::function<void(fabric::PortRef)>& on_found) {
  const fabric::Inventory& inventory = snapshot.inventory;
  const auto endports = snapshot.topology.endports();
  courier.for_each(endports.size(), [&courier, &inventory, endports, on_found](std::size_t i) {
    const fabric::PortRef ref = endports[i];
    if (ref.number == 0 || !inventory.carries_traffic(ref) || !inventory.answers(ref)) return;
    const std::size_t capacity = inventory.nodes[ref.node].info.partition_cap();
    courier.get<wire::PKeyTable>(mad::SmpTarget(*inventory.path_to(ref), inventory.port(ref).m_key),
                                 0, [ref, capacity, on_found](const auto& reply) {
                                   if (reply && !is_open(*reply, capacity)) on_found(ref);
                                 });
  });
}

}  // namespace weft::sm
