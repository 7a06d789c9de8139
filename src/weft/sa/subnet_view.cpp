#include "weft/sa/subnet_view.hpp"

#include <algorithm>
#include <utility>

namespace weft::sa {

SubnetView::SubnetView(std::shared_ptr<const fabric::Subnet> subnet,
                       std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
                       std::shared_ptr<const AliasOwners> aliases)
    : subnet_(std::move(subnet)),
      policy_(std::move(policy)),
      prefix_(prefix),
      aliases_(std::move(aliases)),
      by_lid_(topology().top_lid().value + std::size_t{1}) {
  by_guid_.max_load_factor(0.75F);
  by_guid_.reserve(topology().endports().size());
  for (const PortRef ref : topology().endports()) {
    const fabric::Port& port = topology().port(ref);
    if (!port.lid) continue;
    const Endport endport{ref.node, ref.number, port.lmc, port.lid};
    std::fill_n(by_lid_.begin() + port.lid.value, 1U << port.lmc, endport);
    by_guid_.emplace(port.guid, endport);
    largest_lmc_ = std::max(largest_lmc_, port.lmc);
  }
  endports_.reserve(by_guid_.size());
  for (std::size_t lid = 1; lid < by_lid_.size(); ++lid) {
    if (by_lid_[lid].lid.value == lid) endports_.push_back(by_lid_[lid].ref());
  }
}

Endport SubnetView::locate(Guid guid) const {
  auto found = by_guid_.find(guid);
  if (found == by_guid_.end() && aliases_) {
    const auto alias = aliases_->find(guid);
    if (alias != aliases_->end()) found = by_guid_.find(alias->second);
  }
  return found == by_guid_.end() ? Endport{} : found->second;
}

}  // namespace weft::sa
