#include "weft/wire/adaptive.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "weft/base/text.hpp"
#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using LftBlock = wire::LinearForwardingTable;

/// It lives as long as the callbacks of its SMPs.
class AdaptiveFinder : public std::enable_shared_from_this<AdaptiveFinder> {
 public:
  using OnFailure = std::function<void(NodeIndex, const mad::Failure&)>;

  AdaptiveFinder(discover::Courier& courier, const discover::Snapshot& snapshot, TableState& tables,
                 OnFailure on_failure)
      : courier_(courier),
        snapshot_(snapshot),
        tables_(tables),
        on_failure_(std::move(on_failure)) {}

  /// A switch that knows nothing of adaptive routing may not answer at all. If the first of a model
  /// does not, the others get little time.
  void ask_model(const std::vector<NodeIndex>& nodes) {
    ask(nodes.front(), false, [self = shared_from_this(), nodes](bool is_ignored) {
      self->courier_.for_each(nodes.size() - 1, [=](std::size_t i) {
        self->ask(nodes[i + 1], is_ignored, [](bool) {});
      });
    });
  }

 private:
  mad::SmpTarget agent_of(NodeIndex node) const {
    return discover::agent_of(snapshot_.inventory, {node, 0});
  }
  Forwarding& forwarding(NodeIndex node) {
    return tables_.forwarding(snapshot_.topology.node(node).guid);
  }

  /// Calls `on_answer` with zeros if the switch refuses. Silence fails it.
  template <class Attribute, class OnAnswer>
  void get(NodeIndex node, std::uint32_t modifier, OnAnswer on_answer) {
    courier_.get<Attribute>(agent_of(node), modifier,
                            [self = shared_from_this(), node, on_answer](const auto& reply) {
                              if (reply || reply.error().kind == mad::Failure::Kind::bad_status)
                                return on_answer(reply.value_or(Attribute()));
                              self->on_failure_(node, reply.error());
                            });
  }

  /// Silence means no only from a switch that answers NodeInfo, and then ignores the question
  /// again.
  void ask(NodeIndex node, bool is_hasty, const std::function<void(bool is_ignored)>& then,
           bool is_alive = false) {
    mad::SmpTarget agent = agent_of(node);
    agent.is_hasty = is_hasty;
    if (is_hasty) agent.port = {};
    const auto on_node_info = [=, this, self = shared_from_this()](const auto& reply) {
      if (reply) return ask(node, true, then, true);
      on_failure_(node, reply.error());
      then(false);
    };
    const auto on_reply = [=, this](const auto& reply) {
      using Kind = mad::Failure::Kind;
      // A timeout with a detail is that of a switch that is Busy, or is another one.
      const bool is_silent =
          !reply && reply.error().kind == Kind::timeout && reply.error().detail.empty();
      if (is_silent && !is_alive)
        return courier_.get<wire::NodeInfo>(agent_of(node), 0, on_node_info);
      then(is_silent);
      if (reply || is_silent || reply.error().kind == Kind::bad_status)
        return on_capabilities(node, reply.value_or(wire::VendorCapabilities()));
      on_failure_(node, reply.error());
    };
    courier_.get<wire::VendorCapabilities>(agent, wire::VendorCapabilities::kModifier, on_reply);
  }

  void on_capabilities(NodeIndex node, const wire::VendorCapabilities& can) {
    const auto look_for_groups = [this, node, can] {
      if (!can.adaptive_routing() && !can.adaptive_routing_1())
        return void(forwarding(node) = Forwarding::lft);
      get<wire::ArInfo>(node, 0, [this, node](const wire::ArInfo& info) {
        if (info.uses_groups()) return read_static_ports(node);
        forwarding(node) = Forwarding::lft;
      });
    };
    if (!can.private_lfts()) return look_for_groups();
    get<wire::PrivateLftInfo>(node, 0, [=, this](const wire::PrivateLftInfo& info) {
      if (info.active_mode() == 0) return look_for_groups();
      forwarding(node) = Forwarding::private_lfts;
      on_failure_(node,
                  {.kind = mad::Failure::Kind::malformed, .detail = "it forwards by private LFTs"});
    });
  }

  void read_static_ports(NodeIndex node) {
    using Table = wire::ArForwardingTable;
    const SwitchTable& table = tables_.of(snapshot_.topology.node(node).guid);
    if (snapshot_.inventory.is_idle(node)) return void(forwarding(node) = Forwarding::groups);
    const auto ports = std::make_shared<std::vector<PortNumber>>(
        table.block_count() * SwitchTable::kBlockSize, fabric::kNoRoute);
    const auto unread = std::make_shared<std::size_t>(table.top().value / Table::kEntries + 1);
    courier_.for_each(*unread, [=, this, self = shared_from_this()](std::size_t block) {
      get<Table>(node, block, [=, this](const Table& entries) {
        for (std::size_t i = 0; i < Table::kEntries; ++i)
          (*ports)[block * Table::kEntries + i] = entries.static_port(i);
        if (--*unread == 0) take_static_ports(node, *ports);
      });
    });
  }

  /// The layout has not been seen on hardware. If what was read is no routing table, the LFT is the
  /// better guess, and is read next.
  void take_static_ports(NodeIndex node, std::span<PortNumber> ports) {
    forwarding(node) = Forwarding::groups;
    SwitchTable& table = tables_.of(snapshot_.topology.node(node).guid);
    std::ranges::fill(ports.subspan(table.top().value + 1), fabric::kNoRoute);
    ports[0] = fabric::kNoRoute;
    const PortNumber last = snapshot_.topology.node(node).port_count;
    const Lid own = snapshot_.inventory.port({node, 0}).info.lid();
    const auto is_port = [&](PortNumber port) { return port <= last || port == fabric::kNoRoute; };
    const auto leads_out = [](PortNumber port) { return port != 0 && port != fabric::kNoRoute; };
    // A block that was refused reads as port 0 too.
    const unsigned own_lids = 1U << snapshot_.inventory.port({node, 0}).info.lmc();
    if (own > table.top() || ports[own.value] != 0 || std::ranges::count(ports, 0) > own_lids ||
        !std::ranges::all_of(ports, is_port) || std::ranges::none_of(ports, leads_out))
      return;
    for (std::size_t block = 0; block < table.block_count(); ++block)
      table.learn(block, ports.subspan(block * SwitchTable::kBlockSize, SwitchTable::kBlockSize));
  }

  discover::Courier& courier_;
  const discover::Snapshot& snapshot_;
  TableState& tables_;
  OnFailure on_failure_;
};

constexpr std::string_view kEndOfAdaptiveRouting = "its table in place of adaptive routing";

/// The first block may end adaptive routing for the whole switch, so the others follow at once.
void copy_static_ports(Programming& job, NodeIndex node) {
  const SwitchTable& table = job.tables.of(job.topology().node(node).guid);
  for (std::size_t block = 0; block < table.block_count(); ++block) {
    if (!table.is_known(block)) continue;
    job.courier.set(job.agent_of({node, 0}), block, wire::decode<LftBlock>(table.block(block)),
                    [&job, node](const auto& reply) {
                      if (!reply) job.fail({node, 0}, kEndOfAdaptiveRouting, reply.error());
                    });
  }
}

void turn_off_groups(Programming& job, NodeIndex node, bool may_write) {
  const auto is_off = [&job, node](const mad::Reply<wire::ArInfo>& reply) {
    if (!reply && reply.error().kind == mad::Failure::Kind::timeout)
      job.fail({node, 0}, kEndOfAdaptiveRouting, reply.error());
    return job.failures.contains({node, 0}) || (reply && !reply->uses_groups());
  };
  const auto give_up = [&job, node] {
    job.inventory.edit({node, 0}).note_refusal(fabric::Extra::end_of_adaptive_routing);
  };
  const mad::SmpTarget agent = job.agent_of({node, 0});
  job.courier.get<wire::ArInfo>(agent, 0, [=, &job](const auto& before) {
    if (is_off(before)) return;
    if (!before || !may_write) return give_up();
    job.courier.set(agent, 0, before->turned_off(), [=, &job](const auto&) {
      job.courier.get<wire::ArInfo>(agent, 0, [=](const auto& after) {
        if (!is_off(after)) give_up();
      });
    });
  });
}

void read_back(Programming& job, NodeIndex node, std::size_t block) {
  SwitchTable& table = job.tables.of(job.topology().node(node).guid);
  if (block >= table.block_count() || !table.is_known(block)) return;
  job.courier.get<LftBlock>(job.agent_of({node, 0}), block, [=, &job, &table](const auto& reply) {
    if (!reply) return job.fail({node, 0}, kEndOfAdaptiveRouting, reply.error());
    if (same_routes(table.block(block), reply->bytes, block, table.top())) return;
    table.learn(block, reply->bytes);
    job.changed.places.insert(fabric::place_of(job.topology(), {node, 0}));
    job.fail({node, 0}, kEndOfAdaptiveRouting, "the switch shows other routes");
  });
}

}  // namespace

void find_adaptive_switches(discover::Courier& courier, const discover::Snapshot& snapshot,
                            TableState& tables, const std::set<Place>& except,
                            const std::function<void(NodeIndex, const mad::Failure&)>& on_failure) {
  std::map<std::uint16_t, std::vector<NodeIndex>> by_model;
  for (const NodeIndex node : snapshot.changed.switches) {
    const fabric::Node& device = snapshot.topology.node(node);
    Forwarding& forwarding = tables.forwarding(device.guid);
    if (forwarding == Forwarding::lft || forwarding == Forwarding::groups ||
        snapshot.inventory.port({node, 0}).refuses(fabric::Extra::end_of_adaptive_routing) ||
        except.contains({device.guid, 0}) || !snapshot.inventory.answers({node, 0}))
      continue;
    if (device.vendor_id == wire::kMellanoxVendorId && tables.of(device.guid).top()) {
      by_model[device.device_id].push_back(node);
    } else {
      forwarding = Forwarding::lft;
    }
  }
  const auto finder = std::make_shared<AdaptiveFinder>(courier, snapshot, tables, on_failure);
  for (const auto& [model, nodes] : by_model) finder->ask_model(nodes);
}

std::vector<Stage> adaptive_stages(const Programming& job, Log& log) {
  const auto nodes = std::make_shared<std::vector<NodeIndex>>();
  std::size_t blocks = 0;
  for (const NodeIndex node : job.plan.changed.switches) {
    const Guid guid = job.topology().node(node).guid;
    if (job.tables.forwarding(guid) != Forwarding::groups || !job.can_write({node, 0})) continue;
    nodes->push_back(node);
    blocks = std::max(blocks, job.tables.of(guid).block_count());
  }
  if (nodes->empty()) return {};
  const auto is_stubborn = [&job](NodeIndex node) {
    return job.inventory.port({node, 0}).refuses(fabric::Extra::end_of_adaptive_routing);
  };
  // One switch goes first, since no outside software has confirmed the layout of ARInfo.
  return {[=, &log](Programming& own) {
            log.info(
                "Turning off adaptive routing, since its groups and new routes together may "
                "deadlock. Packets may be lost meanwhile.");
            copy_static_ports(own, nodes->front());
          },
          [=](Programming& own) { turn_off_groups(own, nodes->front(), true); },
          [=](Programming& own) {
            own.courier.for_each_of(std::span(*nodes).subspan(1), [&own, nodes](NodeIndex node) {
              copy_static_ports(own, node);
            });
          },
          [=](Programming& own) {
            own.courier.for_each_of(std::span(*nodes).subspan(1), [=, &own](NodeIndex node) {
              turn_off_groups(own, node, !is_stubborn(nodes->front()));
            });
          },
          [=](Programming& own) {
            own.courier.for_each_step(nodes->size(), blocks,
                                      [=, &own](std::size_t i, std::size_t block) {
                                        read_back(own, (*nodes)[i], block);
                                      });
          },
          [=, &log](Programming& own) {
            // A stubborn one is asked again if the inventory forgets its refusal.
            for (const NodeIndex node : *nodes) {
              own.tables.forwarding(own.topology().node(node).guid) =
                  is_stubborn(node) ? Forwarding::unknown : Forwarding::lft;
            }
            const std::size_t count = nodes->size() - std::ranges::count_if(*nodes, is_stubborn);
            if (count == 0) return;
            log.info("Turned off adaptive routing in {}. Their static routes are kept.",
                     count_of(count, "switch", "switches"));
          }};
}

}  // namespace weft::sm
