#include <algorithm>

#include "weft/sm/plan/steps.hpp"

namespace weft::sm {
namespace {

class VirtualLidAssigner {
 public:
  VirtualLidAssigner(const PlanInput& input, const Plan& plan, const VirtualPlan& ports,
                     std::vector<bool> is_spare)
      : input_(input),
        ports_(ports),
        is_free_(std::move(is_spare)),
        is_held_(is_free_.size()),
        is_wanted_(is_free_.size()) {
    is_free_[VirtualLids::kParking.value] = false;
    for (const routing::HiddenLid& each : plan.hidden) is_held_[each.lid.value] = true;
    for (const auto& adapter : *ports.adapters) {
      for (const VirtualHandle& port : adapter->ports) {
        if (port->former_lid) former_[port->former_guid] = port->former_lid;
        is_wanted_[port->former_lid.value] = is_wanted_[port->kept_lid.value] = true;
        if (port->needs_lid && port->has_its_guid()) claimants_.push_back(port.get());
      }
    }
  }

  /// As for physical ports, what runs comes first. No LID that a physical port is known by is given
  /// out.
  VirtualLids assign(const Topology& topology) && {
    using Port = const VirtualPort&;
    offer(
        [](Port port) { return port.is_active() && port.lid == port.kept_lid ? port.lid : Lid(); });
    offer([](Port port) { return port.is_active() ? port.lid : Lid(); });
    for (const auto& adapter : *ports_.adapters) {
      if (adapter->has_unread_traffic) keep_found_lids(topology, *adapter);
    }
    offer([this](Port port) { return ports_.serves(port) ? remembered_lid(port) : Lid(); });
    if (ports_.manages()) {
      offer_lowest(false);
      offer_lowest(true);
    }
    lids_.is_exhausted = ports_.manages() && std::ranges::any_of(claimants_, &VirtualPort::is_up);
    offer([this](Port port) { return remembered_lid(port); });
    std::ranges::sort(lids_.entries, {}, &VirtualLids::Entry::lid);
    return std::move(lids_);
  }

 private:
  bool is_of_physical_port(Lid lid, Guid asker = {}) const {
    const Guid holder = input_.lids.holder_of(lid, input_.settings.lmc);
    return holder && holder != asker;
  }

  /// The ledger of physical ports has it if it was imported from another manager's guid2lid.
  Lid remembered_lid(const VirtualPort& port) const {
    Lid lid = port.kept_lid;
    for (const fabric::KnownLids* known : {&former_, &input_.lids.known()}) {
      if (const auto found = known->find(port.guid); !lid && found != known->end())
        lid = found->second;
    }
    // Its routes lead out of sight, where another may have been given it.
    const bool is_elsewhere = is_held_[lid.value] && ports_.host(port.host) != nullptr;
    return is_elsewhere || is_of_physical_port(lid, port.guid) ? Lid() : lid;
  }

  void take(Lid lid, Guid port, Guid host) {
    is_free_[lid.value] = false;
    lids_.entries.push_back({lid, port, host});
  }

  template <class Choose>
  void offer(Choose choose) {
    std::erase_if(claimants_, [&](const VirtualPort* port) {
      const Lid lid = choose(*port);
      if (!is_unicast(lid) || !is_free_[lid.value]) return false;
      take(lid, port->guid, port->host);
      return true;
    });
  }

  void offer_lowest(bool takes_from_absent) {
    std::size_t next = 1;
    offer([&](const VirtualPort& port) {
      if (!port.is_up()) return Lid();
      while (next < is_free_.size() &&
             (!is_free_[next] || is_held_[next] || (is_wanted_[next] && !takes_from_absent) ||
              is_of_physical_port(Lid(next))))
        ++next;
      return next < is_free_.size() ? Lid(next) : Lid();
    });
  }

  /// Those that its switch delivers to it, as it cannot be asked.
  void keep_found_lids(const Topology& topology, const VirtualAdapter& adapter) {
    const PortRef host = find_host(topology, adapter);
    const PortRef socket = host ? topology.attachment(host) : PortRef();
    if (!socket) return;
    const SwitchTable& table = input_.present.of(topology.node(socket.node).guid);
    for (std::size_t lid = 1; lid <= table.top().value; ++lid) {
      if (is_free_[lid] && table.output_port(Lid(lid)) == socket.number)
        take(Lid(lid), {}, adapter.port);
    }
  }

  const PlanInput& input_;
  const VirtualPlan& ports_;
  std::vector<bool> is_free_;
  std::vector<bool> is_held_;    // by what is hidden
  std::vector<bool> is_wanted_;  // back by a virtual port that has had it
  fabric::KnownLids former_;
  std::vector<const VirtualPort*> claimants_;
  VirtualLids lids_;
};

}  // namespace

void list_virtual_lids(const PlanInput& input, std::vector<Lid>& lids) {
  for (const auto& adapter : *input.snapshot.virtual_adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      for (const Lid lid : {port->lid, port->kept_lid}) {
        if (is_unicast(lid)) lids.push_back(lid);
      }
    }
  }
}

VirtualLids assign_virtual_lids(const PlanInput& input, const Plan& plan, const VirtualPlan& ports,
                                const std::vector<bool>& is_spare) {
  if (ports.adapters->empty()) return {};
  VirtualLids lids = VirtualLidAssigner(input, plan, ports, is_spare).assign(*plan.topology);
  if (lids.entries.empty()) return lids;
  // A whole block, or each new LID would raise the top of every switch.
  lids.top = lids.entries.back().lid;
  while ((lids.top.value + 1) % ForwardingTables::kBlockSize != 0 && is_spare[lids.top.value + 1])
    ++lids.top.value;
  return lids;
}

void follow_hosts(const PlanInput& input, const Topology& topology, const VirtualPlan& ports,
                  VirtualLids& lids) {
  if (lids.entries.empty()) return;
  tsl::robin_map<Guid, Lid> of_hosts;
  for (const fabric::Endpoint& absent : topology.absent_hosts())
    of_hosts[input.lids.holder_of(absent.lid, 0)] = absent.lid;
  for (const auto& [guid, host] : ports.hosts)
    of_hosts[guid] = topology.port(find_host(topology, *host->adapter)).lid;
  for (VirtualLids::Entry& entry : lids.entries) {
    entry.follows = of_hosts[entry.host];
    if (entry.port) lids.by_port.emplace(entry.port, entry);
  }
}

bool keeps_virtual_lids(const VirtualPlan& before, const VirtualPlan& after) {
  const VirtualLids& lids = *before.lids;
  const auto is_content = [&](const VirtualHandle& port) {
    if (!port->needs_lid || !after.serves(*port)) return true;
    return lids.of(*port) && (!port->is_active() || port->lid == lids.of(*port));
  };
  return std::ranges::all_of(after.hosts, [&](const auto& each) {
    const VirtualPlan::Host* old = before.host(each.first);
    const VirtualAdapter& adapter = *each.second->adapter;
    if (old != nullptr && old->adapter.get() == &adapter) return true;
    return !lids.is_exhausted &&
           adapter.has_unread_traffic == (old != nullptr && old->adapter->has_unread_traffic) &&
           std::ranges::all_of(adapter.ports, is_content);
  });
}

}  // namespace weft::sm
