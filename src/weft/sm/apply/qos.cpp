#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using wire::SlToVlTable;
using wire::VlArbitrationTable;

/// A switch takes long over a Set of the SL-to-VL tables of many ports.
template <class Table>
mad::SmpTarget agent_for_set(const Programming& job, PortRef ref, std::uint32_t modifier) {
  mad::SmpTarget agent = job.agent_of(ref);
  if (Table::kId == SlToVlTable::kId && (modifier & SlToVlTable::kEveryInputPort) != 0)
    agent.timeout = std::max(agent.timeout, job.settings.smps.long_timeout);
  return agent;
}

const policy::Lanes& lanes_for(const Programming& job, PortRef ref) {
  return job.plan.policy->policy().options.lanes_of(kind_of(job.topology(), ref));
}

std::uint64_t digest_of(const policy::Lanes& lanes) {
  std::uint64_t digest = lanes.high.size();
  for (const std::uint8_t lane : lanes.lane_of_sl) digest = mix_bits(digest + 1) ^ lane;
  for (const auto* table : {&lanes.high, &lanes.low}) {
    for (const auto [lane, weight] : *table) digest = mix_bits(digest + 1) ^ (lane << 8U | weight);
  }
  return digest;
}

/// Brings the tables of one port up to date. It lives as long as the callbacks of its SMPs.
class LaneWriter : public std::enable_shared_from_this<LaneWriter> {
 public:
  LaneWriter(Programming& job, PortRef ref, std::uint64_t digest)
      : job_(job), ref_(ref), port_(job.inventory.edit(ref)), digest_(digest) {}

  /// `already` is the SL-to-VL table that all ports of the switch have just been given.
  void start(const policy::Lanes& lanes, const std::optional<SlToVlTable>& already) {
    port_.lane_tables = 0;
    // Plans must go on doing without the lanes of a port that has refused them.
    if (route_lanes().empty()) port_.lane_tables_refused = false;
    ++pending_;
    const bool is_switch = job_.topology().node(ref_.node).is_switch();
    for (std::uint16_t block = 1; block <= 4; ++block) {
      if (policy::arbitration_entries(port_.info, block) == 0) continue;
      const auto modifier = VlArbitrationTable::modifier(is_switch ? ref_.number : 0, block);
      ensure(modifier, modifier, policy::arbitration_block(lanes, port_.info, block));
    }
    const SlToVlTable table = policy::sl_to_vl_table(lanes, port_.info);
    if (is_relied_on()) {
      map_route_lanes();
    } else if (job_.inventory.port(job_.inventory.endport_of(ref_))
                   .info.has(wire::capability::kSlMapping)) {
      if (!is_switch) ensure(0, 0, table);
      if (is_switch && table != already) map_every_input(table);
    }
    finish_one();
  }

 private:
  const fabric::LaneMap& route_lanes() const { return job_.plan.routes->lanes; }
  SwitchIndex switch_index() const { return job_.topology().node(ref_.node).switch_index; }
  bool is_relied_on() const {
    return !route_lanes().empty() && route_lanes().lanes_used(switch_index(), ref_.number) > 1;
  }

  /// Routes from a switch that is not in the plan may still come in at `input`, and rely on the
  /// lane that they have.
  bool must_keep_lane_of(PortRef input) const {
    return !route_lanes().empty() && port_.is_active() && job_.topology().is_trunk(ref_) &&
           std::ranges::binary_search(job_.plan.unplanned_links, input);
  }

  void map_route_lanes() {
    if (route_lanes().lanes_used(switch_index(), ref_.number) >
        wire::count_of_lanes(port_.info.operational_vls())) {
      return job_.fail(ref_, "its lanes", "it has fewer than it offered");
    }
    for (const PortRef input : job_.topology().sockets(ref_.node, 0)) {
      if (must_keep_lane_of(input)) continue;
      const std::uint32_t modifier = SlToVlTable::modifier(input.number, ref_.number);
      const SlToVlTable& table = route_lanes().table(switch_index(), input.number, ref_.number);
      if (job_.plan.inherits_lanes && port_.is_active() && job_.inventory.port(input).is_active()) {
        expect(modifier, table);
      } else {
        ensure(modifier, modifier, table);
      }
    }
  }

  /// A mix of two sets of lanes can deadlock, even if the routes are safe on either.
  void expect(std::uint32_t modifier, const SlToVlTable& table) {
    ++pending_;
    job_.courier.get<SlToVlTable>(job_.agent_of(ref_), modifier,
                                  [self = shared_from_this(), table](const auto& reply) {
                                    if (!reply || *reply == table) return self->on_reply(reply);
                                    self->job_.has_met_other_lanes = true;
                                    self->halt();
                                  });
  }

  void map_every_input(const SlToVlTable& table) {
    const fabric::NodeRecord& node = job_.inventory.nodes[ref_.node];
    const PortNumber last = node.info.port_count();
    const auto inputs = job_.topology().sockets(ref_.node, 0);
    const bool keeps_some =
        std::ranges::any_of(inputs, [this](PortRef input) { return must_keep_lane_of(input); });
    if ((node.switch_info->optimized_sl_to_vl() & 1U) != 0 && !keeps_some) {
      // One Set covers all inputs. Only the highest is read to see whether it is needed: a manager
      // that writes them one by one does that one last.
      return ensure(SlToVlTable::modifier(last, ref_.number),
                    SlToVlTable::kEveryInputPort | ref_.number, table);
    }
    for (const PortRef input : inputs) {
      const std::uint32_t modifier = SlToVlTable::modifier(input.number, ref_.number);
      if (!must_keep_lane_of(input)) ensure(modifier, modifier, table);
    }
  }

  /// A port that is not running is written to unread, which takes half the SMPs.
  template <class Table>
  void ensure(std::uint32_t to_read, std::uint32_t to_write, const Table& table) {
    ++pending_;
    if (!port_.is_active()) return write(to_write, table);
    job_.courier.get<Table>(job_.agent_of(ref_), to_read,
                            [self = shared_from_this(), to_write, table](const auto& reply) {
                              if (reply && *reply != table) return self->write(to_write, table);
                              self->on_reply(reply);
                            });
  }

  template <class Table>
  void write(std::uint32_t modifier, const Table& table) {
    job_.courier.set(agent_for_set<Table>(job_, ref_, modifier), modifier, table,
                     [self = shared_from_this(), table](const auto& reply) {
                       if (reply && *reply != table && self->is_relied_on()) return self->give_up();
                       self->on_reply(reply);
                     });
  }

  /// A link is better off without QoS than down, so a refusal is only reported.
  template <class Reply>
  void on_reply(const Reply& reply) {
    if (!reply && reply.error().kind != mad::Failure::Kind::bad_status) {
      return job_.fail(ref_, "its QoS tables", reply.error());
    }
    if (!reply && is_relied_on()) return give_up();
    if (!reply) port_.lane_tables_refused = true;
    finish_one();
  }

  /// These routes must not be written. The next plan takes the link to have one lane.
  void give_up() {
    port_.lane_tables_refused = true;
    halt();
  }

  void halt() {
    job_.changed.places.emplace(job_.topology().node(ref_.node).guid, 0);
    job_.halted = true;
  }

  void finish_one() {
    if (--pending_ == 0) port_.lane_tables = digest_;
  }

  Programming& job_;
  PortRef ref_;
  fabric::PortRecord& port_;
  std::uint64_t digest_;
  std::size_t pending_ = 0;
};

using LaneDigests = std::array<std::uint64_t, policy::kPortKinds>;

void program_lanes(Programming& job, NodeIndex index, const LaneDigests& digests,
                   const std::optional<SlToVlTable>& already) {
  const fabric::Node& node = job.topology().node(index);
  for (const PortRef ref : job.topology().sockets(index, 0)) {
    const bool in_use = ref.number == 0 ? node.enhanced_port0 : !!job.topology().port(ref).peer;
    const fabric::PortRecord& port = job.inventory.port(ref);
    const std::uint64_t digest =
        mix_bits(digests[static_cast<std::size_t>(policy::kind_of(node.type, ref.number))] +
                 static_cast<unsigned>(port.info.operational_vls())) |
        1U;
    // Only a port that has stayed up is sure to have kept its tables.
    const bool is_current = port.lane_tables == digest && port.is_active() && !already;
    const bool must_wait = job.plan.awaits_lanes && port.is_active();
    if (in_use && !is_current && !must_wait && job.can_write(ref)) {
      std::make_shared<LaneWriter>(job, ref, digest)->start(lanes_for(job, ref), already);
    }
  }
}

void program_route_lanes(Programming& job, NodeIndex index) {
  const fabric::Node& node = job.topology().node(index);
  for (const PortRef ref : job.topology().sockets(index)) {
    if (!job.topology().port(ref).peer || !job.can_write(ref)) continue;
    const fabric::PortRecord& port = job.inventory.port(ref);
    auto digest = static_cast<std::uint64_t>(port.info.operational_vls());
    for (const PortRef input : job.topology().sockets(index, 0)) {
      const SlToVlTable& table =
          job.plan.routes->lanes.table(node.switch_index, input.number, ref.number);
      // The table of an unplanned input may be left as it is, and must be written once that ends.
      const bool is_unplanned = std::ranges::binary_search(job.plan.unplanned_links, input);
      digest = mix_bits(digest + (is_unplanned ? wire::kMaxPorts : table.entry(0))) | 1U;
    }
    if (port.lane_tables == digest && port.is_active()) continue;
    std::make_shared<LaneWriter>(job, ref, digest)->start(policy::equal_lanes(port.info), {});
  }
}

/// A port keeps the tables of earlier routes over several lanes, whatever is plugged into it. They
/// would drop packets on a link that lacks one of those lanes.
void fit_tables_to_new_links(Programming& job, unsigned lanes) {
  job.for_each_port([&job, lanes](PortRef ref) {
    const fabric::PortRecord& port = job.inventory.port(ref);
    if (job.inventory.endport_of(ref) == ref || port.is_active() ||
        wire::count_of_lanes(port.info.operational_vls()) >= lanes)
      return;
    std::make_shared<LaneWriter>(job, ref, 0)->start(policy::equal_lanes(port.info), {});
  });
}

/// A port whose SL-to-VL table can go to the whole of its switch at once, or none.
PortRef model_port(const Programming& job, NodeIndex index) {
  const fabric::NodeRecord& node = job.inventory.nodes[index];
  if (!node.is_switch() || !job.can_write({index, 0}) ||
      !node.ports[0].info.has(wire::capability::kSlMapping) ||
      (node.switch_info->optimized_sl_to_vl() & 1U) == 0 ||
      std::ranges::any_of(std::span(node.ports).subspan(1), &fabric::PortRecord::is_active)) {
    return {};
  }
  for (PortNumber number = node.info.port_count(); number > 0; --number) {
    if (job.topology().port({index, number}).peer) return {index, number};
  }
  return {};
}

}  // namespace

void program_qos(Programming& job) {
  if (!job.plan.routes->lanes.empty()) {
    return job.courier.for_each_of(job.topology().switches(),
                                   [&job](NodeIndex node) { program_route_lanes(job, node); });
  }
  const policy::Options& options = job.plan.policy->policy().options;
  if (options.route_lanes > 1) fit_tables_to_new_links(job, options.route_lanes);
  if (!options.qos) return;
  LaneDigests digests{};
  std::ranges::transform(options.lanes, digests.begin(), digest_of);
  job.courier.for_each_of(job.plan.changed.nodes, [&job, digests](NodeIndex node) {
    const PortRef model = model_port(job, node);
    if (!model) return program_lanes(job, node, digests, std::nullopt);
    const SlToVlTable table =
        policy::sl_to_vl_table(lanes_for(job, model), job.inventory.port(model).info);
    constexpr std::uint32_t kAll = SlToVlTable::kEveryInputPort | SlToVlTable::kEveryOutputPort;
    job.courier.set(agent_for_set<SlToVlTable>(job, model, kAll), kAll, table,
                    [&job, node, digests, table](const auto& reply) {
                      program_lanes(job, node, digests,
                                    reply ? std::optional(table) : std::nullopt);
                    });
  });
}

}  // namespace weft::sm
