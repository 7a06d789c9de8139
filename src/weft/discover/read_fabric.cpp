#include "weft/discover/read_fabric.hpp"

#include "weft/base/text.hpp"

namespace weft::discover {

FabricReader::FabricReader(mad::SmpClient& client, std::unique_ptr<KeySource> keys, Done done)
    : done_(std::move(done)),
      courier_(client),
      survey_(client, std::move(keys), nullptr, {}, [this](Result<Inventory> found) {
        if (!found) return std::exchange(done_, nullptr)(fail(found));
        fabric_.snapshot = assemble_snapshot(std::move(*found));
        read_tables();
      }) {}

void FabricReader::read_tables() {
  const std::size_t switches = fabric_.snapshot.topology.switches().size();
  fabric_.tables = ForwardingTables(switches, fabric_.snapshot.topology.top_lid());
  unreadable_.resize(switches);
  courier_.for_each(switches * fabric_.tables.block_count(), [this, switches](std::size_t i) {
    read_block(static_cast<SwitchIndex>(i % switches), i / switches);
  });
  courier_.then([this] { std::exchange(done_, nullptr)(std::move(fabric_)); });
}

void FabricReader::read_block(SwitchIndex index, std::size_t block) {
  using Block = wire::LinearForwardingTable;
  Snapshot& snapshot = fabric_.snapshot;
  const NodeIndex node = snapshot.topology.switches()[index];
  const fabric::NodeRecord& record = snapshot.inventory.nodes[node];
  const std::size_t first = block * Block::kEntries;
  const std::size_t top = record.switch_info->linear_fdb_top().value;
  if (first > top || unreadable_[index] || !snapshot.inventory.answers({node, 0})) return;

  courier_.get<Block>(agent_of(snapshot.inventory, {node, 0}), block,
                      [=, this, &snapshot](const mad::Reply<Block>& reply) {
                        if (reply) {
                          // A switch ignores the entries above its top.
                          const std::size_t used = std::min(Block::kEntries, top + 1 - first);
                          std::copy_n(reply->bytes.begin(), used,
                                      &fabric_.tables.mutable_row(index)[first]);
                        } else if (!unreadable_[index]) {
                          unreadable_[index] = true;
                          snapshot.faults.push_back(
                              {fmt::format("The forwarding table of {} cannot be read: {}.",
                                           snapshot.topology.name(node), to_string(reply.error())),
                               "Check that switch.", place_of(snapshot.topology, {node, 0})});
                        }
                      });
}

}  // namespace weft::discover
