#include <algorithm>
#include <array>
#include <cassert>
#include <map>
#include <memory>

#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using Block = wire::LinearForwardingTable;

/// Queues `job(node, block)` for all blocks of all `nodes`.
template <class Job>
void for_each_block(discover::Courier& courier, std::vector<NodeIndex> nodes, std::size_t blocks,
                    Job job) {
  const std::size_t count = nodes.size();
  courier.for_each_step(
      count, blocks,
      [nodes = std::move(nodes), job](std::size_t i, std::size_t block) { job(nodes[i], block); });
}

/// A directed SMP cannot tell that its path now leads elsewhere. Calls `on_doubt(why, other)`
/// unless the switch answers; `other` is the GUID of the node that does, if any.
template <class OnDoubt>
void identify_switch(discover::Courier& courier, const Inventory& inventory, NodeIndex node,
                     OnDoubt on_doubt) {
  const Guid expected = inventory.nodes[node].info.node_guid();
  courier.get<wire::NodeInfo>(discover::agent_of(inventory, {node, 0}), 0, [=](const auto& reply) {
    if (!reply) return on_doubt(reply.error(), Guid());
    if (reply->node_guid() == expected) return;
    on_doubt({.kind = mad::Failure::Kind::malformed, .detail = "another node answers in its place"},
             reply->node_guid());
  });
}

/// A change between the survey and the clearing of PortStateChange leaves no trace. Armed ports
/// are about to be written, which shows any change; the others must be read again.
void list_ports_to_recheck(Programming& job, NodeIndex node) {
  for (const PortRef ref : job.topology().sockets(node, 0)) {
    const bool is_armed = job.inventory.port(ref).info.state() == wire::PortState::armed;
    if (!is_armed || !job.topology().port(ref).peer) job.to_recheck.push_back(ref);
  }
}

/// The settings of SwitchInfo that one try leaves as the switch has them.
struct Omissions {
  bool multicast_top = false;
  bool lifetime = false;
};

constexpr std::array<Omissions, 4> kSwitchInfoTries{
    {{false, false}, {true, false}, {false, true}, {true, true}}};

void accept_switch_info(Programming& job, NodeIndex node, const wire::SwitchInfo& sent,
                        const wire::SwitchInfo& now, Omissions omitted) {
  if (now.linear_fdb_top() != sent.linear_fdb_top())
    return job.fail({node, 0}, "the top of its table", "the switch ignored it");
  job.inventory.nodes.edit(node).switch_info = now;
  job.tables.of(job.topology().node(node).guid).set_top(sent.linear_fdb_top());
  if (sent.port_state_change()) list_ports_to_recheck(job, node);

  fabric::PortRecord& port0 = job.inventory.edit({node, 0});
  if (omitted.lifetime) port0.note_refusal(fabric::Extra::switch_lifetime);
  if (!omitted.multicast_top || port0.refuses(fabric::Extra::multicast_top)) return;
  // Multicast has counted on the top to keep the blocks that it has not read from forwarding.
  port0.note_refusal(fabric::Extra::multicast_top);
  job.must_prepare_again = true;
  // A repair activates no trunk, so it leaves that to the next sweep.
  if (job.plan.lost_trunks) job.changed.places.insert(fabric::place_of(job.topology(), {node, 0}));
}

/// `held` is what the switch said that it has, after it had refused `wanted`.
void try_switch_info(Programming& job, NodeIndex node, const wire::SwitchInfo& wanted,
                     const wire::SwitchInfo& held, std::size_t attempt) {
  Omissions omitted = kSwitchInfoTries[attempt];
  wire::SwitchInfo sent = wanted;
  if (omitted.multicast_top) sent.set_multicast_fdb_top(held.multicast_fdb_top());
  if (omitted.lifetime) sent.set_life_time(held.life_time());
  omitted = {sent.multicast_fdb_top() != wanted.multicast_fdb_top(),
             sent.life_time() != wanted.life_time()};
  job.courier.set(job.agent_of({node, 0}), 0, sent, [=, &job](const auto& reply) {
    if (reply) return accept_switch_info(job, node, sent, *reply, omitted);
    if (reply.error().kind != mad::Failure::Kind::bad_status ||
        attempt + 1 == kSwitchInfoTries.size())
      return job.fail({node, 0}, "its SwitchInfo", reply.error());
    job.courier.get<wire::SwitchInfo>(job.agent_of({node, 0}), 0, [=, &job](const auto& now) {
      if (!now) return job.fail({node, 0}, "its SwitchInfo", now.error());
      try_switch_info(job, node, wanted, *now, attempt + 1);
    });
  });
}

void write_switch_info(Programming& job, NodeIndex node) {
  const wire::SwitchInfo present = *job.inventory.nodes[node].switch_info;
  wire::SwitchInfo wanted = present;
  wanted.set_linear_fdb_top(job.plan.written->tables.top_lid());
  if (!job.inventory.port({node, 0}).refuses(fabric::Extra::switch_lifetime))
    wanted.set_life_time(job.settings.switch_lifetime);
  // The survey may have read it just before a reset.
  if (wanted == present && !present.port_state_change() &&
      !job.inventory.nodes[node].may_have_reset)
    return;
  if (job.can_write({node, 0})) try_switch_info(job, node, wanted, present, 0);
}

void write_block(Programming& job, NodeIndex node, std::size_t block,
                 std::span<const PortNumber> ports) {
  if (!job.can_write({node, 0})) return job.fail({node, 0}, "its table", "no answer");
  assert(!job.plan.is_frozen[job.topology().node(node).switch_index]);
  SwitchTable& table = job.tables.of(job.topology().node(node).guid);
  table.note_sent(block, ports);
  const auto sent = wire::decode<Block>(ports);
  job.courier.set(job.agent_of({node, 0}), block, sent,
                  [&job, &table, node, block, sent](const auto& reply) {
                    if (!reply) return job.fail({node, 0}, "its table", reply.error());
                    if (!same_routes(sent.bytes, reply->bytes, block, table.top())) {
                      return job.fail({node, 0}, "its table", "the switch kept other routes");
                    }
                    table.learn(block, sent.bytes);
                  });
}

void clear_above_top(Programming& job, NodeIndex node) {
  const SwitchTable& table = job.tables.of(job.topology().node(node).guid);
  const std::size_t first = table.top().value + std::size_t{1};
  for (std::size_t block = first / SwitchTable::kBlockSize;
       block < job.plan.written->tables.block_count(); ++block) {
    Block cleared;
    cleared.bytes.fill(fabric::kNoRoute);
    if (block < table.block_count()) {
      std::ranges::copy(table.block(block).first(first % SwitchTable::kBlockSize),
                        cleared.bytes.begin());
      if (!std::ranges::equal(cleared.bytes, table.block(block)))
        write_block(job, node, block, cleared.bytes);
      continue;
    }
    // A switch may refuse a block above its top. Nothing more can be done for it then.
    job.courier.set(job.agent_of({node, 0}), block, cleared, [&job, node](const auto& reply) {
      if (!reply && reply.error().kind != mad::Failure::Kind::bad_status)
        job.fail({node, 0}, "its table", reply.error());
    });
  }
}

void write_block_if_it_differs(Programming& job, NodeIndex node, std::size_t block) {
  const fabric::Node& device = job.topology().node(node);
  const SwitchTable& table = job.tables.of(device.guid);
  const auto ports = job.plan.written->tables.block(device.switch_index, block);
  if (table.is_known(block) && same_routes(ports, table.block(block), block, table.top())) return;
  write_block(job, node, block, ports);
}

template <class Choose>
void write_differences(Programming& job, std::span<const NodeIndex> switches, Choose is_chosen) {
  const ForwardingTables& wanted = job.plan.written->tables;
  const auto differing = std::make_shared<std::vector<NodeIndex>>();
  job.courier.for_each_of(switches, [=, &job, &wanted](NodeIndex node) {
    const SwitchIndex index = job.topology().node(node).switch_index;
    if (!job.plan.managed[node] || job.plan.is_frozen[index] || !is_chosen(node)) return;
    SwitchTable& table = job.tables.of(job.topology().node(node).guid);
    table.share(wanted.row(index));
    if (!table.holds(wanted.row(index), wanted.top_lid())) differing->push_back(node);
  });
  job.courier.post([differing, &job, &wanted] {
    for_each_block(
        job.courier, std::move(*differing), wanted.block_count(),
        [&job](NodeIndex node, std::size_t block) { write_block_if_it_differs(job, node, block); });
  });
}

}  // namespace

void read_unknown_blocks(discover::Courier& courier, const discover::Snapshot& snapshot,
                         TableState& tables, const std::set<Place>& except,
                         const std::function<void(NodeIndex, const mad::Failure&)>& on_failure) {
  std::vector<NodeIndex> nodes;
  std::size_t blocks = 0;
  for (const NodeIndex node : snapshot.changed.switches) {
    const SwitchTable& table = tables.of(snapshot.topology.node(node).guid);
    if (table.is_wholly_known() ||
        except.contains(fabric::place_of(snapshot.topology, {node, 0})) ||
        snapshot.inventory.is_idle(node) || !snapshot.inventory.answers({node, 0}))
      continue;
    nodes.push_back(node);
    blocks = std::max(blocks, table.block_count());
  }
  const auto unread = std::make_shared<std::map<NodeIndex, std::size_t>>();
  for (const NodeIndex node : nodes)
    (*unread)[node] = tables.of(snapshot.topology.node(node).guid).unknown_count();
  for_each_block(
      courier, nodes, blocks, [&, unread, on_failure](NodeIndex node, std::size_t block) {
        SwitchTable& table = tables.of(snapshot.topology.node(node).guid);
        if (block >= table.block_count() || table.is_known(block)) return;
        const auto on_reply = [&, unread, node, block, on_failure](const auto& reply) {
          reply ? table.learn(block, reply->bytes) : on_failure(node, reply.error());
          if (--unread->at(node) != 0) return;
          identify_switch(courier, snapshot.inventory, node,
                          [&table, node, on_failure](const mad::Failure& failure, Guid) {
                            for (std::size_t each = 0; each < table.block_count(); ++each)
                              table.forget(each);
                            on_failure(node, failure);
                          });
        };
        courier.get<Block>(discover::agent_of(snapshot.inventory, {node, 0}), block, on_reply);
      });
}

void confirm_switches(Programming& job) {
  job.courier.for_each_of(job.topology().switches(), [&job](NodeIndex node) {
    if (!job.can_write({node, 0})) return;
    identify_switch(job.courier, job.inventory, node,
                    [&job, node](const mad::Failure& failure, Guid other) {
                      if (!other) return job.fail({node, 0}, "its table", failure);
                      // What was acknowledged for the one may have been written to the other.
                      for (const Guid guid : {other, job.topology().node(node).guid})
                        job.tables.distrust(guid);
                      job.changed.everything = true;
                      // The GUID may be a new one each time, so it counts against the cable.
                      const PortRef hop = job.inventory.nodes[node].last_hop;
                      job.fail(hop && hop != job.inventory.local ? hop : PortRef{node, 0},
                               "the table beyond it", failure);
                    });
    // It counts against the switch, or one that never says the same twice would halt every sweep.
    const auto halt_unless = [&job, node](bool is_as_surveyed) {
      if (is_as_surveyed) return;
      job.changed.everything = true;
      job.fail({node, 0}, "its table", "its MasterSMLID or its LinearFDBTop keeps changing");
    };
    const mad::SmpTarget agent = discover::agent_of(job.inventory, {node, 0});
    const Lid master = job.inventory.port({node, 0}).info.master_sm_lid();
    job.courier.get<wire::PortInfo>(agent, 0, [=](const auto& reply) {
      halt_unless(!reply || reply->master_sm_lid() == master);
    });
    const Lid top = job.inventory.nodes[node].switch_info->linear_fdb_top();
    job.courier.get<wire::SwitchInfo>(agent, 0, [=](const auto& reply) {
      halt_unless(!reply || reply->linear_fdb_top() == top ||
                  reply->linear_fdb_top() > kLastUnicastLid);
    });
  });
}

void confirm_lost_trunks(Programming& job, const CableLedger& cables) {
  for (const PortRef end : job.topology().switch_sockets()) {
    const fabric::PortRecord& port = job.inventory.port(end);
    if (!port.read || port.is_up() || !job.can_write({end.node, 0})) continue;
    const Place place = fabric::place_of(job.topology(), end);
    if (!cables.switches().contains(cables.far_end(place))) continue;
    job.courier.get<wire::PortInfo>(job.agent_of(end), end.number, [&job, end](const auto& reply) {
      if (!reply || reply->state() < wire::PortState::armed ||
          reply->state() > wire::PortState::active)
        return;
      job.changed.everything = true;
      job.fail(end, "its link", "another manager keeps activating it");
    });
  }
}

void confirm_last_hops(Programming& job, const routing::WriteSchedule& schedule) {
  std::map<NodeIndex, std::set<Guid>> beyond;
  for (const auto& step : schedule.steps) {
    for (const routing::BlockWrite& write : step) {
      const NodeIndex node = job.topology().switches()[write.switch_index];
      const PortRef hop = job.inventory.nodes[node].last_hop;
      if (hop && job.inventory.nodes[hop.node].is_switch())
        beyond[hop.node].insert(job.inventory.port({node, 0}).guid);
    }
  }
  for (auto& [node, ports] : beyond) {
    if (ports.size() <= 2 || !job.can_write({node, 0})) continue;
    const auto on_reply = [&job, ports = std::move(ports)](const auto& reply) {
      if (!reply || reply->port_state_change()) return;
      for (const Guid port : ports) job.courier.trust_path_to(port);
    };
    job.courier.get<wire::SwitchInfo>(job.agent_of({node, 0}), 0, on_reply);
  }
}

void clear_above_tops(Programming& job) {
  job.courier.for_each_of(job.plan.changed.switches, [&job](NodeIndex node) {
    const Lid top = job.tables.of(job.topology().node(node).guid).top();
    if (top < job.plan.written->tables.top_lid() && job.can_write({node, 0}) && !job.is_idle(node))
      clear_above_top(job, node);
  });
}

void program_switch_info(Programming& job) {
  job.courier.for_each_of(job.plan.changed.switches, [&job](NodeIndex node) {
    if (job.plan.managed[node]) write_switch_info(job, node);
  });
}

void write_blocks(Programming& job, std::span<const routing::BlockWrite> writes) {
  job.courier.for_each_of(writes, [&job](const routing::BlockWrite& each) {
    write_block(job, job.topology().switches()[each.switch_index], each.block, each.ports);
  });
}

void program_idle_tables(Programming& job) {
  write_differences(job, job.plan.changed.switches,
                    [&job](NodeIndex node) { return job.is_idle(node); });
}

void program_remaining_blocks(Programming& job) {
  write_differences(job, job.topology().switches(), [](NodeIndex) { return true; });
}

}  // namespace weft::sm
