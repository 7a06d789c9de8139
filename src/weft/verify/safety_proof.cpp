#include "weft/verify/safety_proof.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "weft/base/parallel.hpp"

namespace weft::verify {
namespace {

/// LIDs in a slice. The slice of every switch's table is read many times, and must fit the cache.
constexpr std::size_t kSliceLids = 128;

using Ports = PortNumber __attribute__((vector_size(16)));

/// Collects the turns of one slice of the tables after another.
///
/// In its copy of a slice, 0 marks an entry that passes nothing on: that of an unused LID, or of a
/// LID's own switch. A wrong 0 or a port that does not exist becomes the switch's last channel. So
/// the hot loop has no branch, and a bad entry shows as a turn after a channel that leads nowhere.
class SliceReader {
 public:
  SliceReader(const SwitchGraph& graph, const ForwardingTables& tables,
              std::span<const Destination* const> owners)
      : graph_(graph),
        tables_(tables),
        owners_(owners),
        slice_(graph.switch_count() * kSliceLids),
        turns_(graph) {}

  void read(std::size_t first_lid, std::span<const std::uint32_t> far_offsets) {
    const auto owners = owners_.subspan(first_lid, kSliceLids);
    std::vector<std::uint32_t> islands;
    for (const Destination* owner : owners) {
      if (owner == nullptr) continue;
      const std::uint32_t island = graph_.island_of(owner->home);
      if (std::ranges::find(islands, island) == islands.end()) islands.push_back(island);
    }
    for (const std::uint32_t island : islands) copy(first_lid, island);
    for (std::size_t i = 0; i < kSliceLids; ++i) {
      if (owners[i] != nullptr) slice_[owners[i]->home * kSliceLids + i] = 0;
    }
    for (const std::uint32_t island : islands) {
      for (const SwitchIndex index : graph_.islands()[island]) add_turns(index, far_offsets.data());
    }
  }

  Turns& turns() { return turns_; }

 private:
  void copy(std::size_t first_lid, std::uint32_t island) {
    std::array<Ports, kSliceLids / sizeof(Ports)> used{};
    for (std::size_t i = 0; i < kSliceLids; ++i) {
      const Destination* owner = owners_[first_lid + i];
      const bool is_here = owner != nullptr && graph_.island_of(owner->home) == island;
      used[i / sizeof(Ports)][i % sizeof(Ports)] = is_here ? 0xFF : 0;
    }
    constexpr std::size_t kLookAhead = 8;
    constexpr std::size_t kBlock = fabric::TableRow::kBlockSize;
    const std::vector<SwitchIndex>& members = graph_.islands()[island];
    const std::size_t length = std::min(kSliceLids, tables_.row(0).size() - first_lid);
    for (std::size_t m = 0; m < members.size(); ++m) {
      const fabric::TableRow& soon =
          tables_.row(members[std::min(m + kLookAhead, members.size() - 1)]);
      std::array<const PortNumber*, kSliceLids / kBlock> from{};
      for (std::size_t i = 0; i < length; i += kBlock) {
        const fabric::TableRow::Block ahead = soon.block((first_lid + i) / kBlock);
        __builtin_prefetch(&ahead.front());
        __builtin_prefetch(&ahead.back());
        from[i / kBlock] = tables_.row(members[m]).block((first_lid + i) / kBlock).data();
      }
      PortNumber* to = &slice_[members[m] * kSliceLids];
      const Ports port_count = Ports{} + graph_.port_count(members[m]);
      for (std::size_t i = 0; i < kSliceLids; i += sizeof(Ports)) {
        Ports ports{};
        if (i < length) std::memcpy(&ports, from[i / kBlock] + i % kBlock, sizeof ports);
        ports -= 1;
        ports = ((ports < port_count ? ports : port_count) + 1) & used[i / sizeof(Ports)];
        std::memcpy(to + i, &ports, sizeof ports);
      }
    }
  }

  void add_turns(SwitchIndex index, const std::uint32_t* far_offsets) {
    const PortNumber* slice = slice_.data();
    const PortNumber* row = slice + index * kSliceLids;
    const std::uint32_t* far_row = far_offsets + graph_.first_channel(index);
    std::uint64_t* words = turns_.words_of(graph_.first_channel(index));
    const std::size_t words_each = turns_.words_each();
    // Neighbouring LIDs often share a port. Taking them apart lets their updates overlap.
    constexpr std::size_t kStride = kSliceLids / 4;
    for (std::size_t first = 0; first < kStride; ++first) {
#pragma GCC unroll 4
      for (std::size_t part = 0; part < 4; ++part) {
        const std::size_t i = first + part * kStride;
        const std::size_t port = row[i];
        const std::size_t next_port = slice[far_row[port] + i];
        words[port * words_each + next_port / 64] |= std::uint64_t{1} << (next_port % 64);
      }
    }
  }

  const SwitchGraph& graph_;
  const ForwardingTables& tables_;
  std::span<const Destination* const> owners_;  // by LID
  std::vector<PortNumber> slice_;
  Turns turns_;
};

bool has_no_dead_end(const SwitchGraph& graph, const Turns& turns) {
  for (SwitchIndex index = 0; index < graph.switch_count(); ++index) {
    for (unsigned port = 1; port <= graph.port_count(index) + 1U; ++port) {
      const Channel channel = graph.first_channel(index) + port;
      if (graph.far_switch(channel) == fabric::kNone && turns.has_any_after(channel)) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Turns> prove_passed_on(const SwitchGraph& graph, const ForwardingTables& tables) {
  if (graph.switch_count() == 0) return Turns(graph);
  const std::size_t slice_count = tables.top_lid().value / kSliceLids + 1;
  std::vector<const Destination*> owners(slice_count * kSliceLids);
  for (const Destination& destination : graph.destinations()) {
    for (std::size_t i = 0; i < destination.lid_count; ++i) {
      const Lid lid(destination.lid.value + i);
      if (tables.output_port(destination.home, lid) != destination.port) return std::nullopt;
      owners[lid.value] = &destination;
    }
  }
  std::vector<std::uint32_t> far_offsets(graph.channel_count());
  for (Channel channel = 0; channel < far_offsets.size(); ++channel) {
    const SwitchIndex far = graph.far_switch(channel);
    far_offsets[channel] = far == fabric::kNone ? 0 : far * kSliceLids;
  }

  std::vector<std::optional<SliceReader>> readers(worker_count());
  parallel_for(slice_count, [&](std::size_t slice, std::size_t worker) {
    if (!readers[worker]) readers[worker].emplace(graph, tables, owners);
    readers[worker]->read(slice * kSliceLids, far_offsets);
  });
  Turns turns(graph);
  for (std::optional<SliceReader>& reader : readers) {
    if (reader) turns.add_all(reader->turns());
  }
  return has_no_dead_end(graph, turns) ? std::optional(std::move(turns)) : std::nullopt;
}

}  // namespace weft::verify
