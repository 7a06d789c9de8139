#include "weft/sm/tenancy/found_keys.hpp"

#include <algorithm>

#include "weft/policy/key_table.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/key_tables.hpp"

namespace weft::sm {

using policy::Membership;

namespace {

using OnFailure = std::function<void(const mad::Failure&)>;

/// A device that has been reset since the survey holds its default key, which nobody has given it.
void confirm_no_reset(discover::Courier& courier, Inventory& inventory, PortRef ref,
                      const OnFailure& on_failure) {
  fabric::PortRecord& port = inventory.edit(ref);
  if (!policy::is_open_table(port.p_keys)) return;
  courier.get<wire::PortInfo>(
      discover::agent_of(inventory, ref), ref.number, [&, ref, on_failure](const auto& reply) {
        if (reply && inventory.understood(ref, *reply).state() == port.info.state() &&
            reply->lid() == port.info.lid())
          return;
        port.p_keys.clear();
        on_failure(reply ? mad::Failure{.kind = mad::Failure::Kind::malformed,
                                        .detail = "it has been reset"}
                         : reply.error());
      });
}

}  // namespace

std::vector<PortRef> read_unknown_keys(
    discover::Courier& courier, discover::Snapshot& snapshot, const std::set<Place>& except,
    const std::function<void(PortRef, const mad::Failure&)>& on_failure) {
  Inventory& inventory = snapshot.inventory;
  std::vector<PortRef> endports;
  for (const PortRef endport : snapshot.changed.endports) {
    if (!inventory.carries_traffic(endport) || !deciding_keys(inventory, endport).empty()) continue;
    const PortRef gate = deciding_port(inventory, endport);
    if (inventory.answers(gate) && !except.contains(fabric::place_of(snapshot.topology, gate)))
      endports.push_back(endport);
  }
  courier.for_each(endports.size(), [&courier, &inventory, endports, on_failure](std::size_t i) {
    const PortRef gate = deciding_port(inventory, endports[i]);
    // A host that does not give its table must not hold up the sweep.
    if (const PortRef own = endports[i]; gate != own && inventory.answers(own)) {
      const OnFailure ignore = [](const mad::Failure&) {};
      read_key_table(courier, inventory, own, ignore, [&courier, &inventory, own, ignore] {
        confirm_no_reset(courier, inventory, own, ignore);
      });
    }
    const OnFailure fail = [gate, on_failure](const mad::Failure& failure) {
      on_failure(gate, failure);
    };
    read_key_table(courier, inventory, gate, fail, [&courier, &inventory, gate, fail] {
      confirm_no_reset(courier, inventory, gate, fail);
    });
  });
  return endports;
}

std::vector<PortRef> read_former_keys(
    discover::Courier& courier, discover::Snapshot& snapshot, const CableLedger& cables,
    const std::function<void(PortRef, const mad::Failure&)>& on_failure) {
  Inventory& inventory = snapshot.inventory;
  std::vector<PortRef> hosts;
  std::ranges::copy_if(snapshot.changed.endports, std::back_inserter(hosts), [&](PortRef host) {
    const PortRef gate = deciding_port(inventory, host);
    return gate != host && !inventory.carries_traffic(host) && inventory.answers(gate) &&
           cables.far_end(fabric::place_of(snapshot.topology, gate)) ==
               snapshot.topology.port(host).guid;
  });
  courier.for_each(hosts.size(), [&courier, &inventory, hosts, on_failure](std::size_t i) {
    // A link that is not armed yet does not show a reset, so both are read again before any write.
    const auto read = [&](PortRef port, const OnFailure& on_silence) {
      read_key_table(courier, inventory, port, on_silence,
                     [&inventory, port] { inventory.edit(port).must_reread_p_keys = true; });
    };
    const PortRef gate = inventory.peer(hosts[i]);
    if (inventory.answers(hosts[i])) read(hosts[i], [](const mad::Failure&) {});
    read(gate, [gate, on_failure](const mad::Failure& failure) { on_failure(gate, failure); });
  });
  return hosts;
}

std::vector<VirtualHandle> list_running_virtual_ports(const discover::Snapshot& snapshot) {
  std::vector<VirtualHandle> running;
  for (const auto& adapter : *snapshot.virtual_adapters) {
    std::ranges::copy_if(
        adapter->ports, std::back_inserter(running),
        [](const VirtualHandle& port) { return port->carries_traffic() && port->has_its_guid(); });
  }
  return running;
}

KeyComparison::KeyComparison(const discover::Snapshot& snapshot, const policy::Partitions& files,
                             const std::set<Guid>& managers)
    : snapshot_(snapshot),
      files_(files.grants),
      managers_(managers),
      of_office_{kDefaultPartition} {
  for (const PortRef endport : snapshot.topology.endports())
    masters_.insert(snapshot.inventory.port(endport).info.master_sm_lid());
  for (const policy::Grant& grant : files.grants) {
    if (grant.ports == policy::Ports::manager) of_office_.insert(grant.partition);
  }
}

bool KeyComparison::is_managers(PortRef endport) const {
  const wire::PortInfo& info = snapshot_.inventory.port(endport).info;
  return endport == snapshot_.inventory.local || masters_.contains(info.lid()) ||
         managers_.contains(snapshot_.topology.port(endport).guid);
}

std::vector<policy::Grant> KeyComparison::differences(PortRef endport) const {
  const Inventory& inventory = snapshot_.inventory;
  const PortRef decider = deciding_port(inventory, endport);
  const std::vector<PKey>& found = inventory.port(decider).p_keys;
  // A switch that was reset under a sweep can be running with the key that it starts with.
  if (endport.number == 0 && policy::is_open_table(found)) return {};
  const Guid guid = snapshot_.topology.port(endport).guid;
  return compare({.guid = guid,
                  .kind = kind_of(snapshot_.topology, endport),
                  .deciding = found,
                  .own = inventory.carries_traffic(endport) ? inventory.port(endport).p_keys
                                                            : std::span<const PKey>(),
                  .capacity = key_capacity(inventory, decider),
                  .has_interface = endport.number != 0,
                  .is_managers = is_managers(endport),
                  .shares_gate = find_adapter(*snapshot_.virtual_adapters, guid) != nullptr});
}

std::vector<policy::Grant> KeyComparison::differences(PortRef host, const VirtualPort& port) const {
  const PortRef gate = deciding_port(snapshot_.inventory, host);
  const std::vector<PKey>& at_gate = snapshot_.inventory.port(gate).p_keys;
  // A stray manager may have written the switch port, and knows nothing of virtual ports.
  const bool is_confined = gate != host && !at_gate.empty() && !policy::is_open_table(at_gate);
  return compare({.guid = port.guid,
                  .kind = policy::PortKind::virtual_port,
                  .deciding = is_confined ? at_gate : port.table,
                  .own = port.table,
                  .capacity = port.key_capacity,
                  .has_interface = true,
                  .shares_gate = true});
}

std::vector<policy::Grant> KeyComparison::compare(const Found& found) const {
  const policy::PortKeys given = files_.keys_of(found.guid, found.kind);
  const bool has_room = given.all.size() <= found.capacity;
  const PKey first =
      found.has_interface && !found.own.empty() ? partition_of(found.own.front()) : PKey();

  std::set<PKey> partitions;
  for (const std::span<const PKey> keys : {found.deciding, std::span(given.all)}) {
    for (const PKey key : keys) partitions.insert(partition_of(key));
  }
  partitions.erase(PKey());
  std::vector<policy::Grant> grants;
  for (const PKey partition : partitions) {
    // A reload writes the two tables one after the other.
    Membership held = policy::membership_in(found.deciding, partition);
    if (found.shares_gate || !found.own.empty()) {
      const Membership most =
          policy::membership_in(found.own.empty() ? given.all : found.own, partition);
      if (most == Membership::none || (found.shares_gate && held == Membership::full)) held = most;
    }
    const bool is_first = partition == first && held != Membership::none;
    const bool is_as_given = held == policy::membership_in(given.all, partition) &&
                             (!is_first || first == partition_of(given.first));
    const bool did_not_fit =
        held == Membership::none && (!has_room || partition == kDefaultPartition);
    if (is_as_given || did_not_fit || (of_office_.contains(partition) && found.is_managers))
      continue;
    grants.push_back({partition, policy::Ports::one, held, is_first, found.guid});
  }
  return grants;
}

}  // namespace weft::sm
