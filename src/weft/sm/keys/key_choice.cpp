#include "weft/sm/keys/key_choice.hpp"

#include <algorithm>

namespace weft::sm {

KeyScheme choose_scheme(const KeyRing& ring, const discover::Snapshot& snapshot,
                        std::span<const KeyFingerprint> others) {
  if (others.empty()) return ring.present();
  std::vector<std::size_t> holders(ring.schemes().size());
  for (const PortRef ref : snapshot.topology.endports()) {
    const fabric::PortRecord& port = snapshot.inventory.port(ref);
    const auto rank = ring.rank_of(port.guid, port.info.m_key());
    if (rank && *rank < holders.size()) ++holders[*rank];
  }
  // A change that has begun is seen through, so that no manager can take it back by returning.
  if (holders.front() != 0) return ring.present();
  const auto most = std::ranges::max_element(holders);
  if (*most != 0) return ring.schemes()[most - holders.begin()];

  // No port has a key. A manager whose scheme is unknown here has been restarted more recently,
  // and so knows this one's.
  for (const KeyFingerprint other : others) {
    if (const auto known = ring.find(other); known && ring.present().has_keys()) return *known;
  }
  return ring.present();
}

void expect_present_keys(const KeyRing& ring, discover::Snapshot& snapshot) {
  if (!ring.present().has_keys()) return;
  for (const PortRef ref : snapshot.topology.endports()) {
    const fabric::PortRecord& port = snapshot.inventory.port(ref);
    if (!port.m_key) snapshot.inventory.edit(ref).m_key = ring.present().key_of(port.guid);
  }
}

std::optional<Secret> key_along(const KeyRing& ring, const Inventory& inventory,
                                const wire::DirectedPath& path) {
  if (!ring.has_former_keys() && !ring.present().is_per_port) return ring.present().secret;
  if (inventory.nodes.empty()) return std::nullopt;
  PortRef at = inventory.local;
  for (const PortNumber exit : path.ports()) {
    if (exit >= inventory.nodes[at.node].ports.size()) return std::nullopt;
    at = inventory.peer({at.node, exit});
    if (!at) return std::nullopt;
  }
  return inventory.port(inventory.endport_of(at)).m_key;
}

}  // namespace weft::sm
