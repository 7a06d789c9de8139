#include "weft/sm/state/lid_ledger.hpp"

namespace weft::sm {

Result<void> LidLedger::load(state::Journal& journal) {
  const bool knew_any = !known_.empty();
  auto read = journal.read_shared(kKind, [this](const state::Record& each) {
    if (each.key[1] == 0 || each.key[1] > kLastUnicastLid.value) return false;
    record(Guid(each.key[0]), Lid(each.key[1]));
    return true;
  });
  has_news_ = knew_any;
  return read;
}

bool LidLedger::stage(state::Journal& journal) {
  if (!std::exchange(has_news_, false)) return false;
  journal.stage(kKind, [known = known_] {
    state::Records records;
    for (const auto& [port, lid] : known) records.push_back({{port.value, lid.value}});
    return records;
  });
  return true;
}

void LidLedger::record(Guid port, Lid lid) {
  Guid& holder = holders_[lid.value];
  if (holder == port) return;
  known_.erase(holder);
  if (const auto old = known_.find(port); old != known_.end()) holders_[old->second.value] = {};
  holder = port;
  known_[port] = lid;
  has_news_ = true;
}

void LidLedger::record(const Topology& topology, const std::function<bool(PortRef)>& only) {
  for (const PortRef ref : topology.endports()) {
    const fabric::Port& port = topology.port(ref);
    if (port.lid && (!only || only(ref))) record(port.guid, port.lid);
  }
}

Lid own_lid(const discover::Snapshot& snapshot, const LidLedger& lids) {
  const fabric::Port& port = snapshot.topology.port(snapshot.inventory.local);
  const auto known = lids.known().find(port.guid);
  return port.lid || known == lids.known().end() ? port.lid : known->second;
}

}  // namespace weft::sm
