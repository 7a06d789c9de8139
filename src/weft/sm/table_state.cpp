#include "weft/sm/table_state.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

bool has_block(const fabric::TableRow& row, std::size_t block, std::span<const PortNumber> ports) {
  const std::size_t first = block * SwitchTable::kBlockSize;
  return first < row.ports().size() && std::equal(ports.begin(), ports.end(), &row.ports()[first]);
}

std::vector<std::uint32_t> digest_active_links(const discover::Snapshot& snapshot,
                                               fabric::NodeIndex node) {
  std::vector<std::uint32_t> digests(snapshot.topology.ports(node).size());
  for (std::size_t number = 1; number < digests.size(); ++number) {
    const fabric::PortRecord& port = snapshot.inventory.nodes[node].ports[number];
    if (port.is_active())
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
  if (entries_.ports().size() < block_count() * kBlockSize) {
    entries_ = fabric::TableRow(block_count() * kBlockSize, entries_.ports());
  }
  std::copy(ports.begin(), ports.end(), &entries_.mutable_ports()[block * kBlockSize]);
}

bool SwitchTable::holds(const fabric::TableRow& row, Lid top) const {
  return is_wholly_known() && top <= top_ &&
         (entries_.shares_with(row) || same_routes(row.ports(), entries_.ports(), 0, top));
}

void SwitchTable::share(const fabric::TableRow& row) {
  if (entries_.shares_with(row)) return;
  for (std::size_t each = 0; each < block_count(); ++each) {
    if (known_[each] && !has_block(row, each, block(each))) return;
  }
  entries_ = row;
}

std::span<const PortNumber> SwitchTable::block(std::size_t block) const {
  static const fabric::TableRow kUnknown(kBlockSize);
  if (known_[block]) return entries_.ports().subspan(block * kBlockSize, kBlockSize);
  const auto part = partly_known_.find(block);
  return part != partly_known_.end() ? part->second : kUnknown.ports();
}

fabric::TableRow SwitchTable::row_up_to(Lid top) const {
  const std::size_t size = (top.value / kBlockSize + 1) * kBlockSize;
  const std::size_t end = std::min(top, top_).value + std::size_t{1};
  const auto is_empty = [](PortNumber port) { return port == fabric::kNoRoute; };
  const std::span<const PortNumber> own = entries_.ports();
  if (is_wholly_known() && own.size() == size && size == block_count() * kBlockSize &&
      is_empty(own[0]) && std::ranges::all_of(own.subspan(end), is_empty)) {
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

fabric::ForwardingTables TableState::arranged_for(const fabric::Topology& topology,
                                                  Lid least_top) const {
  const Lid top = std::max(topology.top_lid(), least_top);
  std::vector<fabric::TableRow> rows;
  for (const fabric::NodeIndex node : topology.switches())
    rows.push_back(of(topology.node(node).guid).row_up_to(top));
  return {std::move(rows), top};
}

void TableState::reconcile(discover::Snapshot& snapshot) {
  tsl::robin_map<Guid, std::vector<std::uint32_t>> active_links;
  tsl::robin_map<Guid, SwitchTable> kept;
  std::set<Guid> silent;
  for (const fabric::NodeIndex node : snapshot.topology.switches()) {
    const Guid guid = snapshot.topology.node(node).guid;
    const Lid top = snapshot.inventory.nodes[node].switch_info->linear_fdb_top();
    SwitchTable& table = kept[guid];
    const bool answers = snapshot.inventory.answers({node, 0});
    if (!answers) silent.insert(guid);
    // A switch whose links have all been down may have been reset, whatever its top says. The last
    // sweep may have activated one of them without noticing that.
    fabric::NodeRecord& record = snapshot.inventory.nodes[node];
    const std::vector<std::uint32_t>& links = active_links[guid] =
        digest_active_links(snapshot, node);
    record.may_have_reset = answers && (snapshot.inventory.is_idle(node) ||
                                        have_all_been_down(active_links_[guid], links));
    // And one that was out of reach may have had another master.
    const bool is_suspect = record.may_have_reset || (answers && silent_.contains(guid));
    const auto old = tables_.find(guid);
    if (old != tables_.end() && old->second.top() == top && !is_suspect) {
      table = std::move(old.value());
    } else {
      table.set_top(top);
    }
  }
  tables_ = std::move(kept);
  silent_ = std::move(silent);
  active_links_ = std::move(active_links);
}

}  // namespace weft::sm
