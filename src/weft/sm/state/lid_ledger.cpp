#include "weft/sm/state/lid_ledger.hpp"

namespace weft::sm {

LidLedger::LidLedger(Store& store, fabric::KnownLids stored)
    : store_(store), known_(std::move(stored)), holders_(kLastUnicastLid.value + 1) {
  for (const auto& [guid, lid] : known_) holders_.at(lid.value) = guid;
}

void LidLedger::record(const fabric::Topology& topology,
                       const std::function<bool(fabric::PortRef)>& only) {
  for (const fabric::PortRef ref : topology.endports()) {
    const fabric::Port& port = topology.port(ref);
    if (!port.lid || (only && !only(ref))) continue;
    Guid& holder = holders_[port.lid.value];
    if (holder == port.guid) continue;
    known_.erase(holder);
    unsaved_.erase(holder);
    if (const auto old = known_.find(port.guid); old != known_.end())
      holders_[old->second.value] = {};
    holder = port.guid;
    known_[port.guid] = unsaved_[port.guid] = port.lid;
  }
}

Result<void> LidLedger::save() {
  if (unsaved_.empty()) return {};
  return store_.save_lids(unsaved_).map([this] { unsaved_.clear(); });
}

Lid own_lid(const discover::Snapshot& snapshot, const LidLedger& lids) {
  const fabric::Port& port = snapshot.topology.port(snapshot.inventory.local);
  const auto known = lids.known().find(port.guid);
  return port.lid || known == lids.known().end() ? port.lid : known->second;
}

}  // namespace weft::sm
