#include "weft/discover/read_fabric.hpp"

#include "weft/base/text.hpp"

namespace weft::discover {
namespace {

void read_unicast_block(Courier& courier, const Snapshot& snapshot, SwitchIndex index,
                        std::size_t block, FoundTables& found) {
  using Block = wire::LinearForwardingTable;
  const NodeIndex node = snapshot.topology.switches()[index];
  if (!snapshot.inventory.answers({node, 0})) found.unread.insert(index);
  const std::size_t first = block * Block::kEntries;
  const std::size_t top = snapshot.inventory.nodes[node].switch_info->linear_fdb_top().value;
  if (first > top || found.unread.contains(index)) return;

  const auto on_reply = [=, &snapshot, &found](const mad::Reply<Block>& reply) {
    if (reply) {
      // A switch ignores the entries above its top.
      const std::size_t used = std::min(Block::kEntries, top + 1 - first);
      std::copy_n(reply->bytes.begin(), used, &found.tables.mutable_row(index)[first]);
    } else if (found.unread.insert(index).second) {
      found.faults.push_back({fmt::format("The forwarding table of {} cannot be read: {}.",
                                          snapshot.topology.name(node), to_string(reply.error())),
                              "Check that switch.", place_of(snapshot.topology, {node, 0})});
    }
  };
  courier.get<Block>(agent_of(snapshot.inventory, {node, 0}), block, on_reply);
}

}  // namespace

void read_unicast_tables(Courier& courier, const Snapshot& snapshot,
                         std::function<void(FoundTables)> done) {
  const std::size_t switches = snapshot.topology.switches().size();
  const auto found =
      std::make_shared<FoundTables>(FoundTables{{switches, snapshot.topology.top_lid()}});
  courier.for_each_step(switches, found->tables.block_count(),
                        [&courier, &snapshot, found](std::size_t index, std::size_t block) {
                          read_unicast_block(courier, snapshot, static_cast<SwitchIndex>(index),
                                             block, *found);
                        });
  courier.then([found, done = std::move(done)] { done(std::move(*found)); });
}

FabricReader::FabricReader(mad::SmpClient& client, std::unique_ptr<KeySource> keys, Done done)
    : done_(std::move(done)),
      courier_(client),
      survey_(client, std::move(keys), nullptr, {}, [this](Result<Inventory> found) {
        if (!found) return std::exchange(done_, nullptr)(fail(found));
        snapshot_ = assemble_snapshot(std::move(*found));
        read_tables();
      }) {}

void FabricReader::read_tables() {
  read_unicast_tables(courier_, snapshot_, [this](FoundTables found) {
    std::ranges::move(found.faults, std::back_inserter(snapshot_.faults));
    std::exchange(done_, nullptr)(LiveFabric{std::move(snapshot_), std::move(found.tables)});
  });
}

}  // namespace weft::discover
