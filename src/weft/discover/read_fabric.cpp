#include "weft/discover/read_fabric.hpp"

#include "weft/base/text.hpp"

namespace weft::discover {
namespace {

struct TableReading {
  const Snapshot& snapshot;
  FoundTables found;
  std::vector<std::size_t> tops;  // by SwitchIndex

  NodeIndex node_of(SwitchIndex index) const { return snapshot.topology.switches()[index]; }

  void give_up(SwitchIndex index, const mad::Failure& why) {
    if (!found.unread.insert(index).second) return;
    found.faults.push_back({fmt::format("The forwarding table of {} cannot be read: {}.",
                                        snapshot.topology.name(node_of(index)), to_string(why)),
                            "Check that switch.",
                            place_of(snapshot.topology, {node_of(index), 0})});
  }
};

// The snapshot's may be old: a manager moves every top when a host gets a new highest LID.
void read_table_top(Courier& courier, TableReading& reading, SwitchIndex index) {
  const PortRef agent{reading.node_of(index), 0};
  if (!reading.snapshot.inventory.answers(agent)) return void(reading.found.unread.insert(index));
  courier.get<wire::SwitchInfo>(agent_of(reading.snapshot.inventory, agent), 0,
                                [&reading, index](const mad::Reply<wire::SwitchInfo>& reply) {
                                  if (!reply) return reading.give_up(index, reply.error());
                                  reading.tops[index] = reply->linear_fdb_top().value;
                                });
}

void read_unicast_block(Courier& courier, TableReading& reading, SwitchIndex index,
                        std::size_t block) {
  using Block = wire::LinearForwardingTable;
  const std::size_t first = block * Block::kEntries;
  if (first > reading.tops[index] || reading.found.unread.contains(index)) return;

  const auto on_reply = [&reading, index, first](const mad::Reply<Block>& reply) {
    if (!reply) return reading.give_up(index, reply.error());
    // A switch ignores the entries above its top.
    const std::size_t used = std::min(Block::kEntries, reading.tops[index] + 1 - first);
    std::copy_n(reply->bytes.begin(), used, &reading.found.tables.mutable_row(index)[first]);
  };
  courier.get<Block>(agent_of(reading.snapshot.inventory, {reading.node_of(index), 0}), block,
                     on_reply);
}

}  // namespace

void read_unicast_tables(Courier& courier, const Snapshot& snapshot,
                         std::function<void(FoundTables)> done) {
  const std::size_t switches = snapshot.topology.switches().size();
  const auto reading = std::make_shared<TableReading>(TableReading{
      snapshot, {{switches, snapshot.topology.top_lid()}}, std::vector<std::size_t>(switches)});
  courier.for_each(switches, [&courier, reading](std::size_t index) {
    read_table_top(courier, *reading, static_cast<SwitchIndex>(index));
  });
  courier.then([&courier, reading, done = std::move(done)] {
    courier.for_each_step(reading->tops.size(), reading->found.tables.block_count(),
                          [&courier, reading](std::size_t index, std::size_t block) {
                            read_unicast_block(courier, *reading, static_cast<SwitchIndex>(index),
                                               block);
                          });
    courier.then([reading, done] { done(std::move(reading->found)); });
  });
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
