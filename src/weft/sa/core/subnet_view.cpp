#include "weft/sa/core/subnet_view.hpp"

#include <algorithm>
#include <utility>

namespace weft::sa {

SubnetView::SubnetView(std::shared_ptr<const fabric::Subnet> subnet,
                       std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
                       std::shared_ptr<const AliasOwners> aliases, const SubnetView* previous,
                       std::shared_ptr<const fabric::VirtualDirectory> virtual_ports)
    : subnet_(std::move(subnet)),
      policy_(std::move(policy)),
      prefix_(prefix),
      aliases_(std::move(aliases)),
      virtual_ports_(std::move(virtual_ports)),
      follows_(previous != nullptr && keeps_endports(*previous->subnet_, *subnet_)),
      index_(follows_ ? previous->index_ : std::make_shared<const Index>(topology())) {
  const auto is_in_use = [](const auto& adapter) { return !adapter->ports.empty(); };
  has_virtual_ports_ = follows_ ? previous->has_virtual_ports_
                                : std::ranges::any_of(*virtual_ports_->all(), is_in_use);
}

SubnetView::Index::Index(const Topology& topology)
    : by_lid(topology.top_lid().value + std::size_t{1}) {
  by_guid.max_load_factor(0.75F);
  by_guid.reserve(topology.endports().size());
  for (const PortRef ref : topology.endports()) {
    const fabric::Port& port = topology.port(ref);
    if (!port.lid) continue;
    const Endport endport{ref.node, ref.number, port.lmc, port.lid};
    std::fill_n(by_lid.begin() + port.lid.value, 1U << port.lmc, endport);
    by_guid.emplace(port.guid, endport);
    largest_lmc = std::max(largest_lmc, port.lmc);
  }
  endports.reserve(by_guid.size());
  for (std::size_t lid = 1; lid < by_lid.size(); ++lid) {
    if (by_lid[lid].lid.value == lid) endports.push_back(by_lid[lid].ref());
  }
}

Endport SubnetView::locate(Guid guid) const {
  auto found = index_->by_guid.find(guid);
  if (found == index_->by_guid.end() && aliases_) {
    const auto alias = aliases_->find(guid);
    if (alias != aliases_->end()) found = index_->by_guid.find(alias->second);
  }
  return found == index_->by_guid.end() ? Endport{} : found->second;
}

Party SubnetView::party(const VirtualHandle& port) const {
  const PortRef host = port && port->is_served ? find_own(port->host) : PortRef();
  return host ? Party(host, port) : Party();
}

Party SubnetView::party(Lid lid) const {
  const PortRef physical = find(lid);
  return physical ? physical : party(virtual_ports_->find(lid));
}

Party SubnetView::own_party(Guid guid) const {
  const PortRef physical = find_own(guid);
  return physical ? physical : party(virtual_ports_->find(guid));
}

Party SubnetView::party(Guid guid) const {
  const Party own = own_party(guid);
  return own ? own : find(guid);
}

bool SubnetView::has_virtual_ports(PortRef endport) const {
  const VirtualAdapter* adapter = virtual_ports_->adapter(guid_of(endport));
  return adapter != nullptr && (!adapter->ports.empty() || adapter->has_unread_traffic);
}

bool SubnetView::has_member(PortRef endport, PKey partition) const {
  if (!endport || policy_->p_key_in(endport, partition)) return static_cast<bool>(endport);
  const VirtualAdapter* adapter = virtual_ports_->adapter(guid_of(endport));
  return adapter != nullptr && std::ranges::any_of(adapter->ports, [&](const VirtualHandle& port) {
           return static_cast<bool>(policy_->p_key_in({endport, port}, partition));
         });
}

std::string SubnetView::name(const Party& party) const {
  const std::string host = topology().name(party.port);
  return party.guest ? name_of(*party.guest, host) : host;
}

}  // namespace weft::sa
