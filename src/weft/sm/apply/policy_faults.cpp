#include "weft/sm/apply/policy_faults.hpp"

#include <algorithm>
#include <array>

#include "weft/base/text.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/sm/apply/port_tally.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {
namespace {

bool can_enforce(const fabric::NodeRecord& node, const policy::Options& options) {
  const auto& info = node.switch_info;
  return info && info->partition_enforcement_cap() != 0 &&
         (info->inbound_enforcement_cap() || !options.enforce_inbound) &&
         (info->outbound_enforcement_cap() || !options.enforce_outbound);
}

struct Refusal {
  fabric::Extra extra;
  std::string_view text;
  std::string_view remedy = "It runs with what it had.";
};

/// Only the last does harm.
constexpr std::array kRefusals = std::to_array<Refusal>(
    {{fabric::Extra::extended_modifier, "refuses the PortInfo modifier for extended speeds",
      "It keeps the extended speeds that it has enabled."},
     {fabric::Extra::rates, "refuses the widths and speeds to enable"},
     {fabric::Extra::lifetimes, "refuses its SubnetTimeOut, HOQLife or VLStallCount"},
     {fabric::Extra::error_thresholds, "refuses its error thresholds"},
     {fabric::Extra::high_limit, "refuses its VLHighLimit"},
     {fabric::Extra::port0_link, "refuses the MTU or the VLs of its port 0"},
     {fabric::Extra::new_link_settings, "does not keep the MTU and the VLs that its link needs",
      "Its link is not taken down for that again. Check the devices at both ends."},
     {fabric::Extra::fdr10, "refuses the setting for FDR10"},
     {fabric::Extra::multicast_top, "offers MulticastFDBTop but refuses it",
      "Multicast works without."},
     {fabric::Extra::switch_lifetime, "refuses its LifeTimeValue"},
     {fabric::Extra::port0_keys, "refuses the P_Keys of its port 0"},
     {fabric::Extra::end_of_adaptive_routing, "goes on routing adaptively, which may deadlock",
      "Run NVIDIA's manager once with routing_engine updn, or reboot those switches."}});

struct PolicyAudit {
  const Plan& plan;
  const Inventory& inventory;
  const policy::Policy& policy = plan.policy->policy();
  bool isolates = plan.policy->isolates();
  PortTally too_small;
  PortTally stale;
  PortTally unenforced;
  PortTally without_qos;

  Place place_of(PortRef ref) const { return fabric::place_of(*plan.topology, ref); }

  void check_size(PortRef ref) {
    const KeyHolder holder = key_holder(plan, inventory, ref);
    const std::vector<PKey>& table = inventory.port(ref).p_keys;
    if (table.empty() || holder.capacity == 0 || holder.keys.size() <= holder.capacity) return;
    const auto missing =
        std::ranges::find_if(holder.keys, [&](PKey key) { return !policy::allows(table, key); });
    if (missing == holder.keys.end()) return;
    too_small.add(place_of(ref), [&] {
      return fmt::format("{} has room for {} but needs {}, so it is cut off from partition {}",
                         plan.topology->name(ref), count_of(holder.capacity, "P_Key"),
                         holder.keys.size(), policy.partitions.name(*missing));
    });
  }

  void check_stale_keys(PortRef endport) {
    const std::vector<PKey> keys = stale_keys(plan, inventory, endport);
    if (keys.empty()) return;
    stale.add(place_of(endport), [&] {
      return fmt::format(
          "{} {} P_Key {}, which could not be taken from it", plan.topology->name(endport),
          inventory.port(endport).p_keys.empty() ? "may have" : "still has", keys.front());
    });
  }

  void check_enforcement(PortRef ref) {
    const fabric::PortRecord& port = inventory.port(ref);
    const bool lacks =
        (policy.options.enforce_inbound && !port.info.partition_enforcement_inbound()) ||
        (policy.options.enforce_outbound && !port.info.partition_enforcement_outbound());
    const PortRef host = host_behind(inventory, ref);
    if (!isolates || !lacks || !host || !port.is_active()) return;
    if (!can_enforce(inventory.nodes[ref.node], policy.options)) return;
    unenforced.add(place_of(ref), [&] {
      return fmt::format("{} does not enforce partitions, so only its own adapter confines {}",
                         plan.topology->name(ref), plan.topology->name(host));
    });
  }

  void check_qos(PortRef ref) {
    const bool wants_tables = policy.options.qos || policy.options.route_lanes > 1;
    if (!wants_tables || !inventory.port(ref).lane_tables_refused) return;
    without_qos.add(place_of(ref), [&] {
      return fmt::format("{} refused its QoS tables", plan.topology->name(ref));
    });
  }
};

}  // namespace

std::vector<Fault> policy_faults(const Plan& plan, const Inventory& inventory,
                                 const fabric::Extent& extent) {
  PolicyAudit audit{plan, inventory};
  for (const PortRef endport : extent.endports) audit.check_stale_keys(endport);
  for (const NodeIndex node : extent.nodes) {
    for (const PortRef ref : plan.topology->sockets(node, 0)) {
      if (!plan.managed[node] || (ref.number != 0 && !plan.topology->port(ref).peer)) continue;
      audit.check_size(ref);
      audit.check_enforcement(ref);
      audit.check_qos(ref);
    }
  }
  std::vector<Fault> faults;
  audit.too_small.report(faults, "Put it in fewer partitions; ALL_CAS leaves out the switches.");
  audit.stale.report(faults, "No port joins that partition until it answers or is unplugged.");
  audit.unenforced.report(faults, "It claims that it can. Check its firmware.");
  audit.without_qos.report(faults, "It runs with the lanes that it had. Check its firmware.");
  return faults;
}

std::optional<std::vector<Fault>> describe_refusals(const Plan& plan, const Inventory& inventory) {
  const auto has_refused = [&](NodeIndex node) {
    return std::ranges::any_of(inventory.nodes[node].ports, &fabric::PortRecord::refusals);
  };
  if (std::ranges::none_of(plan.changed.nodes, has_refused))
    return plan.lost_trunks ? std::nullopt : std::optional(std::vector<Fault>());
  std::vector<Fault> faults;
  std::array<PortTally, kRefusals.size()> tallies;
  for (NodeIndex node = 0; node < inventory.nodes.size(); ++node) {
    if (!has_refused(node)) continue;
    for (const PortRef ref : inventory.sockets(node, 0)) {
      for (std::size_t i = 0; i < kRefusals.size(); ++i) {
        if (!inventory.port(ref).refuses(kRefusals[i].extra)) continue;
        tallies[i].add(fabric::place_of(*plan.topology, ref), [&] {
          return fmt::format("{} {}", plan.topology->name(ref), kRefusals[i].text);
        });
      }
    }
  }
  for (std::size_t i = 0; i < kRefusals.size(); ++i) tallies[i].report(faults, kRefusals[i].remedy);
  for (Fault& fault : faults) {
    fault.is_error = fault.remedy == kRefusals.back().remedy;
    fault.is_note = !fault.is_error;
  }
  return faults;
}

std::string enforcement_gap(const Plan& plan, const Inventory& inventory) {
  const policy::Options& options = plan.policy->policy().options;
  if (!options.enforce_inbound && !options.enforce_outbound) return {};
  std::vector<NodeIndex> unable;
  for (const NodeIndex node : plan.changed.switches) {
    if (!plan.managed[node] || can_enforce(inventory.nodes[node], options)) continue;
    const auto leads_to_host = [&](const fabric::Port& port) {
      return port.peer && plan.topology->node(port.peer.node).is_host();
    };
    if (std::ranges::any_of(plan.topology->ports(node), leads_to_host)) unable.push_back(node);
  }
  if (unable.empty() || !plan.policy->isolates()) return {};
  return fmt::format(
      "{} cannot enforce partitions, among them {}. Only their own adapters confine the hosts "
      "there.",
      count_of(unable.size(), "switch", "switches"), plan.topology->name(unable.front()));
}

}  // namespace weft::sm
