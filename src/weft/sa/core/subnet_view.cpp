#include "weft/sa/core/subnet_view.hpp"

#include <algorithm>
#include <utility>

namespace weft::sa {

SubnetView::SubnetView(std::shared_ptr<const fabric::Subnet> subnet,
                       std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
                       std::shared_ptr<const AliasOwners> aliases, const SubnetView* previous)
    : subnet_(std::move(subnet)),
      policy_(std::move(policy)),
      prefix_(prefix),
      aliases_(std::move(aliases)),
      follows_(previous != nullptr && keeps_endports(*previous->subnet_, *subnet_)),
      index_(follows_ ? previous->index_ : std::make_shared<const Index>(topology())) {}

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

}  // namespace weft::sa
