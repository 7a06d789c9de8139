#include "weft/sm/apply/table_state.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

bool has_block(const fabric::TableRow& row, std::size_t block, std::span<const PortNumber> ports) {
  return block * SwitchTable::kBlockSize < row.size() &&
         std::ranges::equal(ports, row.block(block));
}

/// For an idle switch, those that the sweep is about to activate.
std::vector<std::uint32_t> digest_active_links(const discover::Snapshot& snapshot, NodeIndex node) {
  const bool is_idle = snapshot.inventory.is_idle(node);
  std::vector<std::uint32_t> digests(snapshot.topology.ports(node).size());
  for (std::size_t number = 1; number < digests.size(); ++number) {
    const fabric::PortRecord& port = snapshot.inventory.nodes[node].ports[number];
    if (is_idle ? port.is_up() : port.is_active())
      digests[number] = static_cast<std::uint32_t>(mix_bits(port.seen_guid.value)) | 1U;
  }
  return digests;
}

bool have_all_been_down(std::span<const std::uint32_t> before, std::span<const std::uint32_t> now) {
  for (std::size_t number = 0; number < std::min(before.size(), now.size()); ++number) {
    if (before[number] != 0 && before[number] == now[number]) return false;
  }
  return std::ranges::any_of(before, [](std::uint32_t digest) { return digest != 0; });
}

}  // namespace

void SwitchTable::set_top(Lid top) {
  top_ = top;
  const std::size_t blocks = top ? top.value / kBlockSize + 1 : 0;
  known_.resize(blocks);
  partly_known_.erase(partly_known_.lower_bound(blocks), partly_known_.end());
  unknown_count_ = std::count(known_.begin(), known_.end(), false);
}

void SwitchTable::note_sent(std::size_t block, std::span<const PortNumber> ports) {
  std::array<PortNumber, kBlockSize> unchanged{};
  std::ranges::transform(
      this->block(block), ports, unchanged.begin(),
      [](PortNumber old, PortNumber sent) { return old == sent ? old : fabric::kNoRoute; });
  const bool was_known = known_[block] || partly_known_.contains(block);
  forget(block);
  if (was_known) partly_known_[block] = unchanged;
}

void SwitchTable::forget(std::size_t block) {
  partly_known_.erase(block);
  if (!known_[block]) return;
  known_[block] = false;
  ++unknown_count_;
}

void SwitchTable::learn(std::size_t block, std::span<const PortNumber> ports) {
  if (!known_[block]) --unknown_count_;
  known_[block] = true;
  partly_known_.erase(block);
  if (has_block(entries_, block, ports)) return;
  if (entries_.size() < block_count() * kBlockSize)
    entries_ = fabric::TableRow(block_count() * kBlockSize, entries_.to_vector());
  std::ranges::copy(ports, entries_.mutable_block(block).begin());
}

bool SwitchTable::holds(const fabric::TableRow& row, Lid top) const {
  return is_wholly_known() && top <= top_ &&
         std::ranges::all_of(entries_.blocks_unlike(row), [&](std::size_t block) {
           return block * kBlockSize > top.value ||
                  same_routes(row.block(block), entries_.block(block), block, top);
         });
}

void SwitchTable::share(const fabric::TableRow& row) {
  const auto is_known_block = [&](std::size_t block) {
    return block < block_count() && known_[block];
  };
  if (row.size() >= block_count() * kBlockSize &&
      std::ranges::none_of(entries_.blocks_unlike(row), is_known_block))
    entries_ = row;
}

std::span<const PortNumber> SwitchTable::block(std::size_t block) const {
  static const fabric::TableRow kUnknown(kBlockSize);
  if (known_[block]) return entries_.block(block);
  const auto part = partly_known_.find(block);
  return part != partly_known_.end() ? fabric::TableRow::Block(part->second) : kUnknown.block(0);
}

fabric::TableRow SwitchTable::row_up_to(Lid top) const {
  const std::size_t size = (top.value / kBlockSize + 1) * kBlockSize;
  const std::size_t end = std::min(top, top_).value + std::size_t{1};
  const auto is_empty = [](PortNumber port) { return port == fabric::kNoRoute; };
  if (is_wholly_known() && entries_.size() == size && size == block_count() * kBlockSize &&
      is_empty(entries_[0]) &&
      std::ranges::all_of(entries_.block(block_count() - 1).last(size - end), is_empty)) {
    return entries_;
  }
  fabric::TableRow row(size);
  const std::span<PortNumber> ports = row.mutable_ports();
  for (std::size_t first = 0; top_ && first < end; first += kBlockSize) {
    std::copy_n(block(first / kBlockSize).begin(), std::min(kBlockSize, end - first),
                &ports[first]);
  }
  ports[0] = fabric::kNoRoute;
  return row;
}

bool same_routes(std::span<const PortNumber> wanted, std::span<const PortNumber> copy,
                 std::size_t block, Lid top) {
  const std::size_t first = block == 0 ? 1 : 0;
  const std::size_t end = std::min(wanted.size(), top.value + 1 - block * SwitchTable::kBlockSize);
  return std::equal(wanted.begin() + first, wanted.begin() + end, copy.begin() + first);
}

ForwardingTables TableState::arranged_for(const Topology& topology, Lid least_top) const {
  const Lid top = std::max(topology.top_lid(), least_top);
  std::vector<fabric::TableRow> rows;
  for (const NodeIndex node : topology.switches())
    rows.push_back(of(topology.node(node).guid).row_up_to(top));
  return {std::move(rows), top};
}

void TableState::reconcile(discover::Snapshot& snapshot) {
  if (!snapshot.lost_trunks) {
    for (auto each = switches_.begin(); each != switches_.end();) {
      const auto node = snapshot.topology.find(each->first);
      each = node && snapshot.topology.node(*node).is_switch() ? std::next(each)
                                                               : switches_.erase(each);
    }
  }
  for (const NodeIndex node : snapshot.changed.switches) {
    Switch& known = switches_[snapshot.topology.node(node).guid];
    const Lid top = snapshot.inventory.nodes[node].switch_info->linear_fdb_top();
    const bool answers = snapshot.inventory.answers({node, 0});
    // A switch that has lost its LID, or whose links have all been down, may have been reset,
    // whatever its top says. A sweep that missed the reset may have set the top, and activated a
    // link. Or it is another switch with the same GUID.
    const std::vector<std::uint32_t> before =
        std::exchange(known.active_links, digest_active_links(snapshot, node));
    const bool may_have_reset = answers && (!snapshot.inventory.port({node, 0}).info.lid() ||
                                            snapshot.inventory.is_idle(node) ||
                                            have_all_been_down(before, known.active_links));
    if (may_have_reset != snapshot.inventory.nodes[node].may_have_reset)
      snapshot.inventory.nodes.edit(node).may_have_reset = may_have_reset;
    // And one that was out of reach may have had another master.
    const bool was_silent = std::exchange(known.is_silent, !answers);
    if (known.table.top() == top && !may_have_reset && !(answers && was_silent)) continue;
    if (known.forwarding != Forwarding::lft) known.forwarding = Forwarding::unknown;
    known.table = {};
    known.table.set_top(top);
  }
}

void TableState::distrust(Guid node_guid) {
  if (!switches_.contains(node_guid)) return;
  of(node_guid) = {};
  forwarding(node_guid) = Forwarding::unknown;
}

void TableState::distrust_all() {
  for (const auto& [guid, known] : switches_) distrust(guid);
}

std::size_t TableState::count(Forwarding forwarding) const {
  return std::ranges::count(switches_, forwarding,
                            [](const auto& each) { return each.second.forwarding; });
}

}  // namespace weft::sm
