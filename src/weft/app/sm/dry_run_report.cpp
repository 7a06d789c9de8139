#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "weft/app/sm/dry_run.hpp"
#include "weft/base/text.hpp"
#include "weft/diag/census.hpp"
#include "weft/diag/guests.hpp"
#include "weft/sm/apply/port_settings.hpp"
#include "weft/sm/apply/stages.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::app {
namespace {

std::string ports_or_none(std::size_t count) {
  return count == 0 ? "no port" : count_of(count, "port");
}

ChangeSection describe_size(const Topology& topology) {
  const diag::Census census = diag::take_census(topology);
  return {
      .heading = "Fabric",
      .summary = fmt::format("{}, {}, {}", count_of(census.switches, "switch", "switches"),
                             count_of(census.hosts, "host port"), count_of(census.cables, "link")),
      .counts = {{"switches", census.switches}, {"hosts", census.hosts}, {"links", census.cables}}};
}

ChangeSection describe_managers(const Rehearsal& rehearsal) {
  const std::size_t count = rehearsal.managers.size();
  ChangeSection section{.heading = "Managers",
                        .summary = fmt::format("{} running; weft would have priority {}", count,
                                               rehearsal.settings.priority),
                        .counts = {{"running", count}}};
  for (const auto& [port, info] : rehearsal.managers) {
    section.details.push_back(fmt::format(
        "{}: {}{}", rehearsal.snapshot.topology.name(port),
        info ? fmt::format("{}, priority {}", name_of(info->state()), info->priority())
             : "does not answer",
        port == rehearsal.snapshot.inventory.local ? ". It holds this port, so stop it first"
                                                   : ""));
  }
  return section;
}

ChangeSection describe_lid_changes(const Rehearsal& rehearsal) {
  const Topology& planned = *rehearsal.plan.topology;
  ChangeSection section{.heading = "LIDs"};
  std::size_t first_lids = 0;
  for (const PortRef ref : planned.endports()) {
    const fabric::Port& was = rehearsal.snapshot.topology.port(ref);
    const fabric::Port& now = planned.port(ref);
    if (!rehearsal.plan.manages(ref) || (was.lid == now.lid && was.lmc == now.lmc)) continue;
    if (!was.lid) {
      ++first_lids;
      continue;
    }
    section.details.push_back(fmt::format(
        "{}: LID {} -> {}{}{}", planned.name(ref), was.lid, now.lid,
        was.lmc != now.lmc ? fmt::format(", LMC {} -> {}", was.lmc, now.lmc) : "",
        rehearsal.snapshot.inventory.carries_traffic(ref) ? ", while it is running" : ""));
  }
  section.summary = "the LID would change on " + ports_or_none(section.details.size());
  if (first_lids != 0) section.summary += fmt::format("; {} would get a first one", first_lids);
  section.counts = {{"changed", section.details.size()}, {"new", first_lids}};
  return section;
}

/// "loses 0x8010, gains 0x0020"; empty if the tables are alike. `wanted` is the longer.
std::string describe_key_change(std::span<const PKey> present, std::span<const PKey> wanted,
                                bool& moves) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < present.size(); ++i) {
    if (!present[i] || present[i] == wanted[i]) continue;
    const auto place = std::ranges::find(wanted, present[i]);
    moves = moves || place != wanted.end();
    parts.push_back(place == wanted.end() ? fmt::format("loses {}", present[i])
                                          : fmt::format("{} moves from index {} to {}", present[i],
                                                        i, place - wanted.begin()));
  }
  for (const PKey key : wanted) {
    if (key && std::ranges::count(present, key) == 0) parts.push_back(fmt::format("gains {}", key));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

ChangeSection describe_partition_changes(const Rehearsal& rehearsal) {
  const Inventory& inventory = rehearsal.snapshot.inventory;
  ChangeSection section{.heading = "Partitions"};
  std::size_t moved = 0;
  for (const PortRef ref : rehearsal.plan.topology->endports()) {
    const std::vector<PKey>& present = inventory.port(ref).p_keys;
    if (present.empty()) continue;
    const sm::KeyHolder holder = sm::key_holder(rehearsal.plan, inventory, ref);
    const auto change = sm::plan_key_change(inventory, ref, holder);
    bool moves = false;
    const std::string text = describe_key_change(present, change.wanted, moves);
    if (text.empty()) continue;
    section.details.push_back(fmt::format("{}: {}", rehearsal.plan.topology->name(ref), text));
    if (moves) ++moved;
  }
  section.summary = "P_Keys would change on " + ports_or_none(section.details.size());
  if (moved != 0) section.summary += fmt::format("; on {}, a key would change its index", moved);
  section.counts = {{"changed", section.details.size()}, {"index_changed", moved}};
  return section;
}

/// The ports of an adapter whose virtualization is off cannot be read.
ChangeSection describe_guest_changes(const Rehearsal& rehearsal) {
  using policy::Virtualization;
  const Topology& topology = *rehearsal.plan.topology;
  const sm::VirtualPlan& planned = *rehearsal.plan.virtual_ports;
  const Virtualization mode = planned.policy->options.virtualization;
  ChangeSection section{.heading = "Virtual"};
  std::size_t switched = 0;
  for (const auto& adapter : *planned.adapters) {
    const PortRef host = find_host(topology, *adapter);
    if (host && adapter->status == VirtualAdapter::Status::misread)
      section.details.push_back(fmt::format(
          "{}: does not answer as weft expects, so {}", topology.name(host),
          adapter->has_unread_traffic ? "its running virtual ports would get no answers from the SA"
                                      : "its virtual ports would not come up"));
    if (mode == (adapter->status == VirtualAdapter::Status::off ? Virtualization::manage
                                                                : Virtualization::disable))
      ++switched;
  }
  std::size_t changed = 0;
  for (const policy::Party& each : diag::list_guests(topology, *planned.adapters)) {
    const VirtualPort& port = *each.guest;
    if (!port.is_active()) continue;
    const policy::PortKeys keys = planned.keys_of(port);
    bool moves = false;
    std::string text = describe_key_change(
        port.table,
        policy::change_key_table(port.table, keys.all, keys.first, port.key_capacity).wanted,
        moves);
    if (const Lid lid = planned.lids->of(port); port.needs_lid && lid != port.lid)
      text += fmt::format("{}LID {} -> {}", text.empty() ? "" : ", ", port.lid, lid);
    if (!text.empty() && !planned.manages()) text += ", with virt_enabled 2";
    if (mode == Virtualization::disable) text = "would stop";
    if (text.empty()) continue;
    section.details.push_back(
        fmt::format("{} ({}): {}", diag::name_party(topology, each), port.guid, text));
    ++changed;
  }
  const auto [active, waiting, refused] = diag::count_guests(*planned.adapters);
  section.summary = fmt::format(
      "{} running, of which {} would change; {} waiting, {}", count_of(active, "port"), changed,
      waiting, planned.manages() ? "to become Active" : "which need virt_enabled 2");
  if (refused != 0) section.summary += fmt::format("; {} refused for the GUID", refused);
  if (switched != 0)
    section.summary += fmt::format("; virtualization would be turned {} on {}",
                                   planned.manages() ? "on" : "off", count_of(switched, "adapter"));
  section.counts = {{"running", active},
                    {"changed", changed},
                    {"waiting", waiting},
                    {"refused", refused},
                    {"adapters_switched", switched}};
  return section;
}

template <auto kField>
bool field_differs(const wire::PortInfo& a, const wire::PortInfo& b) {
  return (a.*kField)() != (b.*kField)();
}

struct PortSetting {
  std::string_view name;
  bool (*differs)(const wire::PortInfo&, const wire::PortInfo&);
};

constexpr std::array kPortSettings{
    PortSetting{"the MTU or the lanes of the link", sm::changes_link},
    PortSetting{"subnet_prefix", field_differs<&wire::PortInfo::gid_prefix>},
    PortSetting{"m_key", field_differs<&wire::PortInfo::m_key>},
    PortSetting{"m_key_protection_level", field_differs<&wire::PortInfo::m_key_protect_bits>},
    PortSetting{"m_key_lease_period", field_differs<&wire::PortInfo::m_key_lease_period>},
    PortSetting{"the manager's LID", field_differs<&wire::PortInfo::master_sm_lid>},
    PortSetting{"sm_sl", field_differs<&wire::PortInfo::master_sm_sl>},
    PortSetting{"subnet_timeout", field_differs<&wire::PortInfo::subnet_timeout>},
    PortSetting{"inbound partition enforcement",
                field_differs<&wire::PortInfo::partition_enforcement_inbound>},
    PortSetting{"outbound partition enforcement",
                field_differs<&wire::PortInfo::partition_enforcement_outbound>},
    PortSetting{"the head-of-queue lifetime", field_differs<&wire::PortInfo::hoq_life>},
    PortSetting{"vl_stall_count", field_differs<&wire::PortInfo::vl_stall_count>},
    PortSetting{"qos_high_limit", field_differs<&wire::PortInfo::vl_high_limit>},
    PortSetting{"local_phy_errors_threshold", field_differs<&wire::PortInfo::local_phy_errors>},
    PortSetting{"overrun_errors_threshold", field_differs<&wire::PortInfo::overrun_errors>},
    PortSetting{"force_link_width", field_differs<&wire::PortInfo::link_width_enabled>},
    PortSetting{"force_link_speed", field_differs<&wire::PortInfo::link_speed_enabled>},
    PortSetting{"force_link_speed_ext", field_differs<&wire::PortInfo::link_speed_ext_enabled>}};

/// Of a port that is not Active yet, only that it would be is worth saying.
ChangeSection describe_port_changes(const Rehearsal& rehearsal) {
  const Inventory& inventory = rehearsal.snapshot.inventory;
  const Topology& planned = *rehearsal.plan.topology;
  std::array<std::vector<PortRef>, kPortSettings.size()> affected;
  std::size_t activated = 0;
  for (NodeIndex node = 0; node < planned.nodes().size(); ++node) {
    for (const PortRef ref : planned.sockets(node, planned.node(node).is_switch() ? 0 : 1)) {
      if (!rehearsal.plan.manages(ref) || !inventory.answers(ref)) continue;
      if (!(ref.number == 0 ? inventory.carries_traffic(ref) : inventory.port(ref).is_active())) {
        if (ref.number != 0) ++activated;
        continue;
      }
      const wire::PortInfo present = sm::neutral(inventory.port(ref).info);
      const wire::PortInfo wanted = sm::wanted_port_info(
          inventory.port(ref).info, ref, rehearsal.plan, inventory, rehearsal.settings);
      for (std::size_t i = 0; i < kPortSettings.size(); ++i) {
        if (kPortSettings[i].differs(present, wanted)) affected[i].push_back(ref);
      }
    }
  }

  ChangeSection section{.heading = "Ports"};
  for (std::size_t i = 0; i < kPortSettings.size(); ++i) {
    if (affected[i].empty()) continue;
    section.details.push_back(fmt::format("{}, on {} such as {}", kPortSettings[i].name,
                                          count_of(affected[i].size(), "port"),
                                          planned.name(affected[i].front())));
  }
  const std::size_t settings = section.details.size();
  section.summary = fmt::format("{} would become Active; {} would change on running ones",
                                activated == 0 ? "no more" : count_of(activated, "more", "more"),
                                settings == 0 ? "no setting" : count_of(settings, "setting"));
  section.counts = {{"activated", activated}, {"settings_changed", settings}};
  return section;
}

ChangeSection describe_losses(const Topology& topology, std::size_t adaptive_switches,
                              policy::Losses losses) {
  const auto note = [&](policy::Feature feature, std::size_t count, std::string_view node) {
    if (count != 0) losses[feature].push_back(count_of(count, node) + " in the fabric");
  };
  note(policy::Feature::adaptive_routing, adaptive_switches, "adaptive forwarding table");
  note(policy::Feature::sharp, diag::take_census(topology).aggregation_nodes, "aggregation node");
  note(policy::Feature::routers,
       std::ranges::count(topology.nodes(), wire::NodeType::router, &fabric::Node::type), "router");
  return {.heading = "Lost",
          .summary = losses.empty() ? "nothing that the options or the fabric show"
                                    : count_of(losses.size(), "feature") + " that weft lacks",
          .details = describe(losses),
          .counts = {{"features", losses.size()}}};
}

}  // namespace

std::vector<ChangeSection> describe_rehearsal(const Rehearsal& rehearsal,
                                              const policy::Losses& losses) {
  const auto& [settings, snapshot, tables, plan, paused_entries, managers, faults, lanes] =
      rehearsal;
  ChangeSection routes = describe_route_changes(*plan.topology, tables.arranged_for(*plan.topology),
                                                plan.written->tables, paused_entries);
  if (!plan.routes->follows_order && !settings.given_tables) {
    routes.details.emplace_back(
        "weft would route afresh if these routes left a multicast group no tree free of deadlock");
  }
  const std::size_t adaptive = tables.count(sm::Forwarding::groups);
  if (adaptive != 0) {
    routes.details.push_back(
        fmt::format("adaptive routing is on in {}. weft would turn it off; \"before\" means their "
                    "static routes",
                    count_of(adaptive, "switch", "switches")));
    routes.counts.emplace_back("adaptive_switches", adaptive);
  }
  std::vector<ChangeSection> sections{
      describe_size(snapshot.topology),
      describe_managers(rehearsal),
      describe_lid_changes(rehearsal),
      describe_partition_changes(rehearsal),
      describe_port_changes(rehearsal),
      std::move(routes),
      {"Faults", faults.empty() ? "none" : count_of(faults.size(), "fault"), faults},
      describe_routes("Before", snapshot.topology, tables.arranged_for(snapshot.topology), lanes),
      describe_routes("After", *plan.topology, plan.routes->tables, plan.routes->lanes),
      describe_losses(snapshot.topology, adaptive, losses)};
  if (!plan.virtual_ports->adapters->empty())
    sections.insert(std::ranges::find(sections, "Ports", &ChangeSection::heading) + 1,
                    describe_guest_changes(rehearsal));
  return sections;
}

}  // namespace weft::app
