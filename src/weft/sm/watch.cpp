#include "weft/sm/watch.hpp"

#include <algorithm>

#include "weft/sm/table_state.hpp"

namespace weft::sm {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;
using fabric::Trouble;

// Each look also reads this many ports and table blocks in turn, to find what others have changed.
constexpr std::size_t kAuditedPorts = 2048;
constexpr std::size_t kAuditedBlocks = 2048;

}  // namespace

Watch::Watch(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings,
             Alarms alarms)
    : client_(client), settings_(settings), alarms_(std::move(alarms)), timer_(scheduler) {}

void Watch::follow(std::shared_ptr<const fabric::Subnet> subnet) {
  latest_ = std::move(subnet);
  if (latest_) {
    if (!timer_.running()) schedule_look();
    return;
  }
  timer_.stop();
  courier_.reset();
  subnet_.reset();
}

void Watch::schedule_look() {
  if (settings_.sweep_interval == Duration::zero()) return;
  timer_.start(settings_.sweep_interval, [this] {
    schedule_look();
    look();
  });
}

void Watch::look() {
  if (courier_ || !latest_) return;
  subnet_ = latest_;
  courier_.emplace(client_, settings_.m_key);
  const fabric::Inventory& inventory = subnet_->inventory;
  courier_->for_each(inventory.nodes.size(), [this](std::size_t node) {
    check_switch(static_cast<NodeIndex>(node));
    retry_troubled_ports(static_cast<NodeIndex>(node));
  });
  audit_port(inventory.local);
  audit_ports();
  audit_tables();
  courier_->then([this] {
    subnet_.reset();
    courier_.reset();
  });
}

void Watch::alarm(PortRef ref) {
  alarms_.on_change({subnet_->topology->node(ref.node).guid, ref.number});
}

void Watch::check_switch(NodeIndex node) {
  const fabric::NodeRecord& record = subnet_->inventory.nodes[node];
  if (!record.is_switch() || !subnet_->inventory.answers({node, 0})) return;
  courier_->get<wire::SwitchInfo>(*record.path, 0, [this, node, &record](const auto& reply) {
    if (!reply || reply->port_state_change() ||
        reply->linear_fdb_top() != record.switch_info->linear_fdb_top()) {
      alarm({node, 0});
    }
  });
}

void Watch::retry_troubled_ports(NodeIndex node) {
  const fabric::Inventory& inventory = subnet_->inventory;
  for (PortNumber number = 0; number <= inventory.nodes[node].info.port_count(); ++number) {
    const PortRef ref{node, number};
    const fabric::PortRecord& port = inventory.port(ref);
    const bool beyond = port.link_trouble != Trouble::none;
    if (!beyond && port.own_trouble == Trouble::none) continue;
    const auto path = inventory.path_to(ref);
    if (!path || (beyond && path->hops() == wire::DirectedPath::kMaxHops)) continue;
    courier_->get<wire::NodeInfo>(beyond ? path->then(number) : *path, 0,
                                  [this, ref](const auto& reply) {
                                    if (reply) alarm(ref);
                                  });
  }
}

void Watch::audit_ports() {
  const fabric::Topology& topology = *subnet_->topology;
  std::size_t ports = 0;
  for (std::size_t nodes = 0; nodes < topology.nodes().size() && ports < kAuditedPorts; ++nodes) {
    const NodeIndex node = next_audited_node_++ % topology.nodes().size();
    for (PortNumber number = 0; number <= topology.node(node).port_count; ++number) {
      const PortRef ref{node, number};
      if (!subnet_->inventory.port(ref).read || !subnet_->inventory.answers(ref)) continue;
      audit_port(ref);
      ++ports;
    }
  }
}

void Watch::audit_port(PortRef ref) {
  const wire::PortInfo& known = subnet_->inventory.port(ref).info;
  courier_->get<wire::PortInfo>(
      *subnet_->inventory.path_to(ref), ref.number, [this, ref, &known](const auto& reply) {
        const auto essentials = [](const wire::PortInfo& info) {
          return std::tuple(info.state(), info.lid(), info.lmc(), info.master_sm_lid(),
                            info.gid_prefix(), info.capability_mask(),
                            info.partition_enforcement_inbound(),
                            info.partition_enforcement_outbound());
        };
        if (!reply || essentials(*reply) != essentials(known)) alarm({ref.node, 0});
      });
}

void Watch::audit_tables() {
  using Block = wire::LinearForwardingTable;
  const fabric::ForwardingTables& tables = *subnet_->tables;
  const std::size_t all_blocks = tables.switch_count() * tables.block_count();
  for (std::size_t count = 0; count < std::min(all_blocks, kAuditedBlocks); ++count) {
    const std::size_t turn = next_audited_block_++ % all_blocks;
    const auto index = static_cast<fabric::SwitchIndex>(turn % tables.switch_count());
    const std::size_t block = turn / tables.switch_count();
    const NodeIndex node = subnet_->topology->switches()[index];
    const Lid own_lid = subnet_->topology->port(subnet_->inventory.local).lid;
    const bool managed = tables.output_port(index, own_lid) != fabric::kNoRoute;
    if (!managed || !subnet_->inventory.answers({node, 0})) continue;
    courier_->get<Block>(
        *subnet_->inventory.nodes[node].path, block, [=, this, &tables](const auto& reply) {
          if (!reply ||
              same_routes(tables.block(index, block), reply->bytes, block, tables.top_lid()))
            return;
          alarms_.on_wrong_table(subnet_->topology->node(node).guid);
        });
  }
}

}  // namespace weft::sm
