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
  by_guid_.reserve(topology().endports().size());
  for (const PortRef ref : topology().endports()) {
    const fabric::Port& port = topology().port(ref);
    if (!port.lid) continue;
    std::fill_n(by_lid_.begin() + port.lid.value, 1U << port.lmc, ref);
    by_guid_.emplace(port.guid, ref);
    largest_lmc_ = std::max(largest_lmc_, port.lmc);
  }
  endports_.reserve(by_guid_.size());
  for (const PortRef ref : by_lid_) {
    if (ref && (endports_.empty() || endports_.back() != ref)) endports_.push_back(ref);
  }
}

PortRef SubnetView::find(Guid guid) const {
  const PortRef port = find_own(guid);
  if (port || !aliases_) return port;
  const auto alias = aliases_->find(guid);
  return alias == aliases_->end() ? PortRef{} : find_own(alias->second);
}

}  // namespace weft::sa
