#include "weft/sm/keys/neighbor_ledger.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

constexpr std::string_view kNeighborKind = "neighbor";

state::Records encode_neighbors(const Neighbors& neighbors) {
  state::Records records;
  records.reserve(neighbors.size());
  for (const auto& [near, far] : neighbors) {
    records.push_back({{near.port_guid.value, near.number}});
    state::append_number(records.back().value, far.port_guid.value);
    state::append_number(records.back().value, far.number);
  }
  return records;
}

/// How many displaced ends lead from `end` to a cable. Each is older than the next.
std::size_t count_displacements(const Neighbors& neighbors, CableEnd end) {
  constexpr std::size_t kMost = 64;  // a file can hold a ring of them
  std::size_t count = 0;
  for (; count < kMost && neighbors.contains(end) && !far_end(neighbors, end); ++count)
    end = neighbors.at(end);
  return count;
}

}  // namespace

Result<void> NeighborLedger::load(state::Journal& journal) {
  journal_ = &journal;
  Neighbors stored;
  auto read = journal.read(kNeighborKind, [&](const state::Record& each) {
    std::string_view value = each.value;
    if (value.size() != 2 * sizeof(std::uint64_t)) return false;
    const Guid far(state::take_number(value));
    const std::uint64_t far_number = state::take_number(value);
    stored[{Guid(each.key[0]), static_cast<PortNumber>(each.key[1])}] = {
        far, static_cast<PortNumber>(far_number)};
    return std::max(each.key[1], far_number) <= wire::kMaxPorts;
  });
  history_ = list_cables(stored);
  known_ = std::make_shared<const Neighbors>(std::move(stored));
  return read;
}

bool NeighborLedger::learn(std::span<const Cable> cables) {
  std::shared_ptr<Neighbors> next;
  for (const auto& [a, b] : cables) {
    if (far_end(next ? *next : *known_, a) == b) continue;
    if (!next) next = std::make_shared<Neighbors>(*known_);
    (*next)[a] = b;
    (*next)[b] = a;
    hearsay_.erase(a);
    hearsay_.erase(b);
    history_.emplace_back(a, b);
  }
  if (!next) return false;
  known_ = std::move(next);
  journal_->stage(kNeighborKind, [known = known_] { return encode_neighbors(*known); });
  return true;
}

bool NeighborLedger::hear(std::span<const Cable> cables) {
  std::vector<Cable> gaps;
  bool has_news = false;
  for (const auto& [a, b] : cables) {
    if (!known_->contains(a) && !known_->contains(b)) {
      gaps.emplace_back(a, b);
    } else if (far_end(*known_, a) != b && far_end(hearsay_, a) != b) {
      hearsay_[a] = b;
      hearsay_[b] = a;
      has_news = true;
    }
  }
  return learn(gaps) || has_news;
}

std::vector<Cable> list_cables(const Neighbors& neighbors) {
  std::vector<Cable> displaced;
  std::vector<Cable> whole;
  for (const auto& [near, far] : neighbors) {
    if (!far_end(neighbors, near)) {
      displaced.emplace_back(near, far);
    } else if (near < far) {
      whole.emplace_back(near, far);
    }
  }
  std::ranges::stable_sort(displaced, std::greater(), [&](const Cable& cable) {
    return count_displacements(neighbors, cable.first);
  });
  displaced.insert(displaced.end(), whole.begin(), whole.end());
  return displaced;
}

std::vector<Cable> find_new_cables(const Neighbors& known, const discover::Snapshot& snapshot) {
  std::vector<Cable> cables;
  for (const NodeIndex node : snapshot.changed.nodes) {
    for (const PortRef ref : snapshot.topology.sockets(node)) {
      const PortRef peer = snapshot.inventory.peer(ref);
      if (!peer || peer < ref) continue;
      const Cable cable(cable_end(snapshot.inventory, ref), cable_end(snapshot.inventory, peer));
      if (far_end(known, cable.first) != cable.second) cables.push_back(cable);
    }
  }
  return cables;
}

}  // namespace weft::sm
