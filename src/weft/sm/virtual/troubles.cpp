#include "weft/sm/virtual/troubles.hpp"

#include "weft/sm/apply/port_tally.hpp"
#include "weft/sm/tenancy/key_holders.hpp"

namespace weft::sm {

std::string_view VirtualTroubles::remedy_for(Kind kind) {
  switch (kind) {
    case Kind::waiting:
      return "To bring them up, set virt_enabled 2 in opensm.conf and run 'weft reload'. With 0 "
             "they are left alone, and this is not said.";
    case Kind::unserved:
    case Kind::misread:
      return "Check that its functions have different GUIDs. If they have, please send the archive "
             "of 'weft report' to weft's developers.";
    case Kind::failing: return "Check that adapter and its firmware.";
    case Kind::too_many: return "Give it fewer functions.";
    case Kind::reserved:
    case Kind::duplicate: return "Give that function another GUID on its hypervisor.";
    case Kind::no_lid:
      return "Physical ports come first. Let functions share their adapter's LID, lower the LMC, "
             "or run 'weft forget'.";
    case Kind::no_route: return "It comes up when that switch answers.";
    case Kind::no_room:
    case Kind::small_table: return "Put the functions of that adapter in fewer partitions.";
    case Kind::stale: break;
  }
  return "No port joins that partition until the key is gone. Check that adapter, and that "
         "virt_enabled is 2.";
}

bool VirtualTroubles::note(const VirtualScene& scene, const fabric::VirtualDirectory& directory,
                           const VirtualAdapter& adapter, const std::string& failure) {
  const Topology& topology = *scene.plan->topology;
  const PortRef host = scene.ports().grants ? find_host(topology, adapter) : PortRef();
  if (!host) return clear(adapter.port);
  std::vector<Trouble> found;
  const auto add = [&](Kind kind, std::string_view text) {
    found.push_back({kind, adapter.place, fmt::format("{} {}", topology.name(host), text)});
  };
  const auto add_for = [&](const VirtualPort& port, Kind kind, std::string_view text) {
    found.push_back(
        {kind, adapter.place, fmt::format("The {} {}", name_of(port, topology.name(host)), text)});
  };
  const policy::Virtualization mode = scene.ports().policy->options.virtualization;
  if (mode == policy::Virtualization::observe && adapter.has_waiting_port())
    add(Kind::waiting, "has virtual ports that wait for a manager");
  if (adapter.has_unread_traffic) {
    add(Kind::unserved,
        "does not answer for its virtual ports as weft expects. Those that run keep their keys and "
        "routes, but get no answers from the SA");
  } else if (adapter.status == VirtualAdapter::Status::misread &&
             mode != policy::Virtualization::ignore) {
    add(Kind::misread,
        "does not answer for its virtual ports as weft expects, so they are left alone");
  }
  if (!failure.empty()) add(Kind::failing, failure);
  if (adapter.top_index > VirtualAdapter::kLastIndex)
    add(Kind::too_many, fmt::format("has more than {} virtual ports, and the rest are left alone",
                                    VirtualAdapter::kLastIndex));
  if (const std::vector<PKey> stale = stale_virtual_keys(*scene.plan, scene.inventory, adapter);
      !stale.empty())
    add(Kind::stale, fmt::format("has a virtual port that still has P_Key {}, against the policy",
                                 stale.front()));

  for (const VirtualHandle& port : adapter.ports) {
    if (!port->is_active() && !(port->is_up() && scene.ports().manages())) continue;
    if (port->refusal == VirtualPort::Refusal::reserved_guid)
      add_for(*port, Kind::reserved,
              "is refused, as that GUID is reserved or is a physical port's");
    if (const VirtualHandle holder = directory.find(port->guid);
        holder && port->refusal == VirtualPort::Refusal::duplicate_guid) {
      const PortRef other = find_host(topology, *directory.adapter(holder->host));
      add_for(*port, Kind::duplicate,
              fmt::format("is refused, as virtual port {} of {} has that GUID", holder->index,
                          other ? topology.name(other) : "another host"));
    }
    switch (scene.obstacle_for(adapter, *port)) {
      case Obstacle::no_lid: add_for(*port, Kind::no_lid, "gets no LID, as all are taken"); break;
      case Obstacle::no_route:
        add_for(*port, Kind::no_route,
                "gets no routes, as a switch that does not answer sends its LID elsewhere");
        break;
      case Obstacle::no_room:
        add_for(*port, Kind::no_room,
                "lacks a partition, as the P_Key table of its switch port is full");
        break;
      default: break;
    }
    if (port->keys.size() > port->key_capacity)
      add_for(*port, Kind::small_table,
              fmt::format("has room for only {}", count_of(port->key_capacity, "P_Key")));
  }
  if (found.empty()) return clear(adapter.port);
  return std::exchange(by_host_[adapter.port], found) != found;
}

std::vector<Fault> VirtualTroubles::faults(Fault::Topic topic) const {
  std::map<Kind, PortTally> tallies;
  for (const auto& [host, troubles] : by_host_) {
    for (const Trouble& each : troubles) {
      if ((each.kind >= Kind::no_room) == (topic == Fault::Topic::virtual_keys))
        tallies[each.kind].add(each.place, [&] { return each.text; });
    }
  }
  std::vector<Fault> all;
  for (const auto& [kind, tally] : tallies) tally.report(all, remedy_for(kind));
  return all;
}

}  // namespace weft::sm
