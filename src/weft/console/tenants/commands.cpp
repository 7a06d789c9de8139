#include "weft/console/tenants/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/scanner.hpp"
#include "weft/console/tenants/host_finder.hpp"
#include "weft/console/tenants/host_list.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/policy/link_codes.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::console {
namespace {

using Action = orders::PartitionChange::Verb;

constexpr std::size_t kLongestPartitionName = 64;
constexpr std::size_t kMostPortsNamed = 8;
constexpr std::uint64_t kHighestSl = 15;

/// A P_Key, with or without the bit of a full member, or the name of a partition.
Result<PKey> read_key(const policy::Partitions& all, std::string_view typed) {
  if (const auto number = parse_number(trimmed(typed)); number && *number <= 0xFFFF)
    return partition_of(PKey(*number));
  const auto is_called = [&](const policy::Partition& each) {
    return !each.name.empty() && equal_ignoring_case(each.name, trimmed(typed));
  };
  const auto count = std::ranges::count_if(all.partitions, is_called);
  if (count == 1) return std::ranges::find_if(all.partitions, is_called)->key;
  return fail(
      "\"{}\" is {}. Give a P_Key, such as 0x10.",
      printable(typed.substr(0, kLongestPartitionName)),
      count == 0 ? "neither a P_Key nor a partition's name" : "the name of several partitions");
}

Result<void> read_qos(const Request& request, orders::Partition& settings) {
  const auto qos = [&]() -> orders::PartitionQos& {
    return settings.qos ? *settings.qos : settings.qos.emplace();
  };
  if (request.query.contains("mtu")) {
    const auto mtu = policy::read_mtu(request.parameter("mtu"), "--mtu");
    if (!mtu) return fail(mtu);
    qos().mtu = *mtu;
  }
  if (request.query.contains("rate")) {
    const auto rate = policy::read_rate(request.parameter("rate"), "--rate");
    if (!rate) return fail(rate);
    qos().rate = *rate;
  }
  if (!request.query.contains("sl")) return {};
  const auto sl = parse_number(request.parameter("sl"));
  if (!sl || *sl > kHighestSl) return fail("--sl must be from 0 to {}", kHighestSl);
  qos().sl = *sl;
  return {};
}

/// Any host can call an adapter "gpu01 mlx5_9". It gives itself away by its other tenant.
Result<void> check_one_tenant(const View& view, std::span<const PortRef> ports, PKey joined,
                              std::string_view typed) {
  const auto others = [&](PortRef port) {
    std::set<PKey> partitions;
    for (const PKey key : view.charted_policy->p_keys(port)) partitions.insert(partition_of(key));
    partitions.erase(joined);
    return partitions;
  };
  const auto stranger = std::ranges::find_if(ports, [&](PortRef port) {
    return port.node != ports.front().node && others(port) != others(ports.front());
  });
  if (stranger == ports.end()) return {};
  return fail(
      "\"{}\" fits {} and {}, which are in different partitions. Name each adapter, or give its "
      "port GUID.",
      printable(typed), view.chart->topology.name(ports.front()),
      view.chart->topology.name(*stranger));
}

Result<void> read_ports(const View& view, const Request& request, orders::PartitionChange& change) {
  const auto names = expand_host_list(request.body);
  if (!names) return fail(names);
  if (names->empty()) return fail("name at least one host or GUID");
  const orders::Membership membership{
      request.parameter("limited") == "1" ? policy::Membership::limited : policy::Membership::full,
      request.parameter("index0") == "1"};
  for (const std::string& name : *names) {
    const std::optional<Guid> guid = parse_guid(name);
    if (guid && !view.hosts->endport_with(*guid) && !view.chart->topology.find(*guid)) {
      change.ports.emplace_back(*guid, membership);
      continue;
    }
    const auto ports = view.hosts->find(name);
    if (!ports) return fail(ports);
    if (change.verb == Action::add) {
      if (auto same = check_one_tenant(view, *ports, change.key, name); !same) return same;
    }
    for (const PortRef port : *ports)
      change.ports.emplace_back(view.chart->topology.port(port).guid, membership);
  }
  return {};
}

std::string name_ports(const View& view, const orders::PartitionChange& change) {
  std::vector<std::string> names;
  for (const auto& [guid, membership] : change.ports) {
    if (names.size() == kMostPortsNamed) break;
    const PortRef port = view.hosts->endport_with(guid);
    names.push_back(port ? fmt::format("{} ({})", view.chart->topology.name(port), guid)
                         : fmt::format("{}", guid));
  }
  if (names.size() < change.ports.size())
    names.push_back(count_of(change.ports.size() - names.size(), "more port"));
  return names.empty() ? "nobody" : fmt::format("{}", fmt::join(names, ", "));
}

/// Whether a running port, or the switch port before it, differs from the plan in this partition.
bool lags(const View& view, PortRef endport, PKey partition) {
  const Inventory& inventory = view.subnet->inventory;
  if (!inventory.carries_traffic(endport)) return false;
  const auto is_of_partition = [&](PKey key) { return partition_of(key) == partition; };
  if (std::ranges::any_of(sm::stale_keys(*view.plan, inventory, endport), is_of_partition))
    return true;
  const PKey wanted = view.policy->p_key_in(endport, partition);
  return wanted &&
         std::ranges::any_of(std::array{endport, inventory.peer(endport)}, [&](PortRef ref) {
           return ref && sm::key_holder(*view.plan, inventory, ref).capacity != 0 &&
                  !policy::allows(inventory.port(ref).p_keys, wanted);
         });
}

bool lags(const View& view, const VirtualPort& port, PKey partition) {
  const sm::VirtualPlan& planned = *view.plan->virtual_ports;
  if (!port.is_active() || !planned.grants) return false;
  const std::vector<PKey> given = planned.keys_of(port).all;
  return policy::membership_in(port.table, partition) != policy::membership_in(given, partition);
}

void list_unenforced(const View& view, const orders::PartitionChange& change,
                     std::vector<std::string>& left) {
  const Topology& topology = *view.plan->topology;
  std::set<Guid> unseen;
  for (const auto& [guid, membership] : change.ports) unseen.insert(guid);
  const bool concerns_all = change.verb != Action::add && change.verb != Action::remove;
  std::vector<policy::Party> lagging;
  for (const PortRef endport : topology.endports()) {
    if ((unseen.erase(topology.port(endport).guid) != 0 || concerns_all) &&
        lags(view, endport, change.key))
      lagging.emplace_back(endport);
  }
  for (const policy::Party& each :
       diag::list_guests(view.chart->topology, *view.virtual_adapters)) {
    if ((unseen.erase(each.guest->guid) != 0 || concerns_all) &&
        lags(view, *each.guest, change.key))
      lagging.push_back(each);
  }
  if (!lagging.empty()) {
    left.push_back(fmt::format("{} not taken it, such as {}; see 'weft status'.",
                               count_of(lagging.size(), "port has", "ports have"),
                               diag::name_party(view.chart->topology, lagging.front())));
  }
  // What may hide a key that it has lost is cut off, so only a gain can be missing there.
  if (!unseen.empty() && change.verb != Action::remove && !view.plan->inlets.empty()) {
    left.push_back(fmt::format("What lies beyond {} does not answer, and port {} may be there.",
                               view.chart->topology.name(view.plan->inlets.front()),
                               *unseen.begin()));
  }
  const bool takes_away = change.verb == Action::erase || change.verb == Action::replace;
  for (const Fault& fault : view.faults) {
    if (fault.topic == Fault::Topic::takeover
            ? takes_away
            : fault.topic == Fault::Topic::standing_groups && change.verb != Action::remove &&
                  change.verb != Action::erase)
      left.push_back(fault.line());
  }
}

}  // namespace

Result<void> read_partition_change(const View& view, const Request& request, Command& command) {
  constexpr auto kActions =
      std::to_array<std::pair<std::string_view, Action>>({{"create", Action::create},
                                                          {"delete", Action::erase},
                                                          {"add", Action::add},
                                                          {"remove", Action::remove}});
  const auto* action = std::ranges::find(kActions, request.parameter("action"),
                                         &decltype(kActions)::value_type::first);
  if (action == kActions.end()) return fail("the action must be create, delete, add or remove");
  const policy::Partitions& all = view.wanted->partitions;
  const Result<PKey> key = read_key(all, request.parameter("pkey"));
  if (!key) return fail(key);
  orders::PartitionChange& change = command.partition = {action->second, *key};
  change.settings = {printable(request.parameter("name")), request.parameter("ipoib") != "0"};
  change.sets_ipoib = request.query.contains("ipoib");
  if (auto read = read_qos(request, change.settings); !read) return read;
  const bool takes_away = change.verb == Action::erase || change.verb == Action::remove;
  if (takes_away && all.find(*key) == nullptr &&
      view.policy->policy().partitions.find(*key) == nullptr)
    return fail("there is no partition {}; 'weft partition list' shows them", *key);
  if (change.verb == Action::create && all.find(*key) != nullptr)
    return fail("{} exists already", all.name(*key));
  if (change.verb == Action::add || change.verb == Action::remove) {
    if (auto read = read_ports(view, request, change); !read) return read;
  }
  return check_partition_change(view, command);
}

Result<void> check_partition_change(const View& view, Command& command) {
  orders::PartitionChange& change = command.partition;
  if (!orders::is_tenant_key(change.key.value))
    return fail("a P_Key must be from 0x1 to 0x7ffe. Only the file changes the default partition.");
  if (change.settings.name.size() > kLongestPartitionName)
    return fail("a partition's name has at most {} characters", kLongestPartitionName);
  if (change.verb == Action::erase && view.files->partitions.find(change.key) != nullptr)
    return fail("{} is in the partition file. Take it out there first.",
                view.files->partitions.name(change.key));
  if (change.ports.size() > kMostListedHosts)
    return fail("one change takes at most {}", count_of(kMostListedHosts, "port"));
  for (const ManagerEntry& manager : view.managers) change.managers.push_back(manager.port_guid);
  for (const auto& [guid, membership] : change.ports) {
    if (!guid || ~guid.value == 0) return fail("no port can have the GUID {}", guid);
    const PortRef port = view.hosts->endport_with(guid);
    if (port && port.number == 0) return fail("{} is a switch", view.chart->topology.name(port));
    if (port && !command.part.first) command.part = view.chart->place_of(port);
  }
  const std::string partition = view.wanted->partitions.name(change.key);
  const std::string ports = name_ports(view, change);
  switch (change.verb) {
    case Action::create: command.part_name = "create " + partition; break;
    case Action::set_qos: command.part_name = "set the QoS of " + partition; break;
    case Action::erase: command.part_name = "delete " + partition; break;
    case Action::add: command.part_name = fmt::format("add {} to {}", ports, partition); break;
    case Action::remove:
      command.part_name = fmt::format("remove {} from {}", ports, partition);
      break;
    case Action::replace:
      command.part_name = fmt::format("make {} the members of {}", ports, partition);
      break;
  }
  return {};
}

void report_partition_change(const View& view, const Command& command, CommandReport& report) {
  const orders::PartitionChange& change = command.partition;
  list_unenforced(view, change, report.left);
  report.result =
      fmt::format("{}: {}.", report.left.empty() ? "In force" : "Stored, but not wholly in force",
                  command.part_name);
  if (change.verb == Action::add && view.files->partitions.is_assumed)
    report.result +=
        " There is no partition file, so all hosts still talk in the default partition.";
}

}  // namespace weft::console
