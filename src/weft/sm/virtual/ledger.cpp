#include "weft/sm/virtual/ledger.hpp"

#include <algorithm>

#include "weft/wire/adaptive.hpp"

namespace weft::sm {
namespace {

using VirtualStatus = VirtualAdapter::Status;
using VirtualRefusal = VirtualPort::Refusal;

#define WEFT_STORED_VIRTUAL_PORT(F) \
  F(guid, Guid, 0, 64)              \
  F(kept_lid, Lid, 64, 16)          \
  F(former_guid, Guid, 80, 64)      \
  F(former_lid, Lid, 144, 16)       \
  F(node, Guid, 160, 64)            \
  F(port, PortNumber, 224, 8)

/// Its key is the GUID of the physical port, and the index.
struct StoredVirtualPort : wire::Layout<29> {
  WEFT_STORED_VIRTUAL_PORT(WEFT_FIELD_ACCESSORS)
};

auto stored_part_of(const VirtualHandle& port) {
  static const VirtualPort kNoPort;
  const VirtualPort& each = port ? *port : kNoPort;
  return std::tuple(each.has_its_guid() ? each.guid : Guid(), each.kept_lid, each.former_guid,
                    each.former_lid);
}

state::Records records_of(const fabric::VirtualAdapters& adapters) {
  state::Records records;
  for (const auto& adapter : adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      const auto [guid, lid, former_guid, former_lid] = stored_part_of(port);
      if (!guid && !former_guid) continue;
      StoredVirtualPort stored;
      stored.set_guid(guid);
      stored.set_kept_lid(lid);
      stored.set_former_guid(former_guid);
      stored.set_former_lid(former_lid);
      stored.set_node(adapter->place.first);
      stored.set_port(adapter->place.second);
      records.push_back({{adapter->port.value, port->index}, state::value_of(stored)});
    }
  }
  return records;
}

/// An index that nobody has, with the memory of who had it.
VirtualPort vacated(const VirtualPort& port) {
  return {.host = port.host,
          .index = port.index,
          .former_lid = port.former_lid,
          .former_guid = port.former_guid};
}

/// What a reading cannot tell.
void carry_over(const VirtualPort& before, VirtualPort& port) {
  const bool has_new_guid = before.guid != port.guid;
  const bool is_superseded = has_new_guid && before.kept_lid;
  port.former_guid = is_superseded ? before.guid : before.former_guid;
  port.former_lid = is_superseded ? before.kept_lid : before.former_lid;
  if (has_new_guid) {
    if (port.guid == before.former_guid) port.kept_lid = before.former_lid;
    return;
  }
  port.kept_lid = before.kept_lid;
  if (!port.is_active() || port.lid != before.lid) return;
  port.is_served = before.is_served;
  port.served_lid = before.served_lid;
  port.keys = before.keys;
}

}  // namespace

VirtualLedger::VirtualLedger(state::WriteBehind& storage) : storage_(storage) {
  directory_->on_change([this](const VirtualHandle& before, const VirtualHandle& after) {
    if (!is_loading_ && stored_part_of(before) != stored_part_of(after))
      storage_.save_soon(this, [this] { stage(); });
    if (listener_) listener_(before, after);
  });
}

void VirtualLedger::stage() {
  storage_.journal()->stage(kKind, [all = directory_->all()] { return records_of(*all); });
}

Result<void> VirtualLedger::load() {
  const auto take_record = [this](const state::Record& each) {
    const auto stored = state::layout_in<StoredVirtualPort>(each.value);
    if (!stored || each.key[1] == 0 || each.key[1] > VirtualAdapter::kLastIndex ||
        std::max(stored->kept_lid(), stored->former_lid()) > kLastUnicastLid)
      return false;
    const Guid host(each.key[0]);
    if (directory_->adapter(host) == nullptr)
      directory_->describe({host, {stored->node(), stored->port()}});
    VirtualPort port{.host = host,
                     .guid = stored->guid(),
                     .index = static_cast<wire::VPortIndex>(each.key[1]),
                     .needs_lid = static_cast<bool>(stored->kept_lid()),
                     .kept_lid = stored->kept_lid(),
                     .former_lid = stored->former_lid(),
                     .former_guid = stored->former_guid()};
    if (const VirtualHandle holder = directory_->find(port.guid); holder && holder->is_up()) {
      VirtualPort running = *holder;
      running.kept_lid = port.kept_lid;
      directory_->put(std::move(running));
    } else if (const VirtualHandle present = directory_->adapter(host)->find(port.index);
               !present || !present->is_up()) {
      if (holder) directory_->put(vacated(*holder));
      directory_->put(std::move(port));
    }
    return true;
  };
  is_loading_ = true;
  Result<void> loaded = storage_.journal()->read_shared(kKind, take_record);
  is_loading_ = false;
  if (!read_.empty()) storage_.save_soon(this, [this] { stage(); });
  return loaded;
}

void VirtualLedger::survey(discover::Courier& courier, const discover::Snapshot& snapshot,
                           const CableLedger& cables, policy::Virtualization mode) {
  const Inventory& inventory = snapshot.inventory;
  if (std::exchange(mode_, mode) != mode) lose_sight();
  const bool is_afresh = std::exchange(has_lost_sight_, false) || !snapshot.lost_trunks;
  const auto may_offer = [&](PortRef host) {
    // Some firmware may say so only in an attribute of the vendor's.
    const bool is_worth_asking =
        mode == policy::Virtualization::manage && host.number != 0 &&
        snapshot.topology.node(host.node).vendor_id == wire::kMellanoxVendorId;
    return is_worth_asking || discover::offers_virtual_ports(inventory, host);
  };
  const auto known = is_afresh ? directory_->all() : fabric::no_virtual_adapters();
  for (const auto& adapter : *known) {
    const PortRef host = find_host(snapshot.topology, *adapter);
    if (!host || !may_offer(host) || !inventory.port(host).is_active()) mark_unread(*adapter);
  }
  std::vector<PortRef> hosts;
  for (const PortRef host : is_afresh ? snapshot.topology.endports() : snapshot.changed.endports) {
    if (!may_offer(host) || !inventory.answers(host)) continue;
    const Guid guid = inventory.port(host).guid;
    const bool is_new =
        directory_->adapter(guid) == nullptr && discover::offers_virtual_ports(inventory, host);
    if (read_.insert(guid).second || is_new) hosts.push_back(host);
  }
  if (!read_.empty() && (is_afresh || physical_guids_.empty()))
    list_physical_guids(snapshot.topology, cables);
  // An abandoned sweep must leave them unread.
  for (const PortRef host : hosts) read_.erase(inventory.port(host).guid);
  courier.for_each(hosts.size(), [this, &courier, &inventory, hosts](std::size_t i) {
    read(courier, inventory, hosts[i]);
  });
}

void VirtualLedger::doubt_holders(discover::Courier& courier, const discover::Snapshot& snapshot) {
  std::set<PortRef> hosts;
  for (const auto& [host, index] : running_duplicates_) {
    const VirtualAdapter* adapter = directory_->adapter(host);
    const VirtualHandle claimant = adapter != nullptr ? adapter->find(index) : nullptr;
    const VirtualHandle holder = claimant ? directory_->find(claimant->guid) : nullptr;
    const PortRef other =
        holder ? find_host(snapshot.topology, *directory_->adapter(holder->host)) : PortRef();
    if (!other) continue;
    // One that is seen to run goes before one that was last heard of some time ago.
    if (!snapshot.inventory.answers(other)) {
      mark_down(*holder);
    } else if (std::ranges::count(surveyed_, holder->host) == 0) {
      hosts.insert(other);
    }
  }
  for (const PortRef host : hosts) read(courier, snapshot.inventory, host);
}

void VirtualLedger::settle_duplicates() {
  for (const auto& [host, index] : std::exchange(running_duplicates_, {})) {
    const VirtualAdapter* adapter = directory_->adapter(host);
    const VirtualHandle port = adapter != nullptr ? adapter->find(index) : nullptr;
    if (port && port->is_active() && port->refusal == VirtualRefusal::duplicate_guid) admit(*port);
  }
  running_duplicates_.clear();
}

void VirtualLedger::read(discover::Courier& courier, const Inventory& inventory, PortRef host) {
  const VirtualAdapter blank = discover::unread_adapter(inventory, host);
  const bool offers = discover::offers_virtual_ports(inventory, host);
  mad::SmpTarget agent = discover::agent_of(inventory, host);
  agent.is_hasty = !offers && directory_->adapter(blank.port) == nullptr;
  discover::read_virtual_ports(courier, agent, blank, {}, [this, blank, offers](const auto& found) {
    read_.insert(blank.port);
    const VirtualAdapter* known = directory_->adapter(blank.port);
    if (!found && !offers && known == nullptr) return;
    surveyed_.push_back(blank.port);
    if (found) return take(*found);
    if (known == nullptr) return directory_->describe(blank);
    // What was read as a standby may be long out of date.
    if (std::ranges::none_of(known->ports, &VirtualPort::is_served)) take(blank);
  });
}

void VirtualLedger::list_physical_guids(const Topology& topology, const CableLedger& cables) {
  physical_guids_.clear();
  for (const auto& [node, far_ends] : cables.switches())
    physical_guids_.insert(far_ends.begin(), far_ends.end());
  for (const PortRef endport : topology.endports()) {
    physical_guids_.insert(topology.port(endport).guid);
    if (const VirtualHandle clash = directory_->find(topology.port(endport).guid)) {
      clash->is_up() ? admit(*clash) : directory_->put(vacated(*clash));
      surveyed_.push_back(clash->host);
    }
  }
}

void VirtualLedger::take(const VirtualAdapter& found) {
  directory_->describe(found);
  const VirtualAdapter before = *directory_->adapter(found.port);
  for (const VirtualHandle& old : before.ports) {
    const VirtualHandle now = found.find(old->index);
    if (old->is_up() && (!now || now->guid != old->guid)) mark_down(*old);
  }
  for (const VirtualHandle& read : found.ports) {
    const VirtualHandle old = directory_->adapter(found.port)->find(read->index);
    if (old == read && old->has_its_guid()) continue;
    VirtualPort port = *read;
    if (old) carry_over(*old, port);
    admit(std::move(port));
  }
}

void VirtualLedger::admit(VirtualPort port) {
  const bool is_reserved = !port.guid || ~port.guid.value == 0 || port.guid == wire::kSaGuid ||
                           physical_guids_.contains(port.guid);
  port.refusal = is_reserved ? VirtualRefusal::reserved_guid : VirtualRefusal::none;
  const VirtualHandle holder = directory_->find(port.guid);
  if (!is_reserved && holder && (holder->host != port.host || holder->index != port.index)) {
    if (holder->is_active() || holder->is_served || (holder->is_up() && !port.is_active())) {
      port.refusal = VirtualRefusal::duplicate_guid;
      if (port.is_active()) running_duplicates_.emplace(port.host, port.index);
    } else {
      VirtualPort loser = holder->is_up() ? *holder : vacated(*holder);
      if (holder->is_up()) loser.refusal = VirtualRefusal::duplicate_guid;
      loser.kept_lid = {};
      port.kept_lid = holder->kept_lid;
      directory_->put(std::move(loser));
    }
  }
  if (!port.has_its_guid()) {
    port.is_served = false;
    port.kept_lid = {};
  }
  const bool is_newcomer = port.carries_traffic() && port.has_its_guid() && !port.is_served;
  const Guid guid = port.guid;
  directory_->put(std::move(port));
  if (is_newcomer) newcomers_.push_back(directory_->find(guid));
}

void VirtualLedger::mark_down(VirtualPort port) {
  VirtualPort down = vacated(port);
  if (port.has_its_guid()) {
    down.guid = port.guid;
    down.needs_lid = port.needs_lid;
    down.kept_lid = port.kept_lid;
    down.description = std::move(port.description);
  }
  directory_->put(std::move(down));
}

void VirtualLedger::mark_unread(const VirtualAdapter& adapter) {
  read_.erase(adapter.port);
  if (adapter.status != VirtualStatus::unread) take({adapter.port, adapter.place});
}

void VirtualLedger::end_term() {
  lose_sight();
  surveyed_.clear();
  newcomers_.clear();
  for (const auto all = directory_->all(); const auto& adapter : *all) mark_unread(*adapter);
}

void VirtualLedger::forget_absent(const Topology& topology) {
  for (const auto all = directory_->all(); const auto& adapter : *all) {
    if (!find_host(topology, *adapter)) {
      directory_->erase(adapter->port);
      continue;
    }
    for (const VirtualHandle& port : adapter->ports) {
      if (!port->is_up() && adapter->status != VirtualStatus::unread)
        directory_->put({.host = port->host, .index = port->index});
    }
  }
}

}  // namespace weft::sm
