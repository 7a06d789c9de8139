#include "whole/tenants.hpp"

#include <algorithm>
#include <set>

namespace weft::test {
namespace {

using fabric::PortRef;
using policy::Membership;

policy::Partitions empty_tenants() {
  policy::Partitions all = policy::open_partitions();
  all.is_assumed = false;
  all.grants = {{.partition = kDefaultPartition},
                {.partition = kDefaultPartition,
                 .ports = policy::Ports::manager,
                 .membership = Membership::full}};
  all.groups.clear();
  for (const PKey tenant : {PKey(2), PKey(1)}) {
    all.partitions.insert(all.partitions.begin(), {.key = tenant});
    all.groups.push_back(policy::broadcast_group(tenant));
    all.groups.back().rate = 2;  // 2.5 Gb/s, which every link can carry
  }
  return all;
}

}  // namespace

Tenants::Tenants(const fabric::Topology& topology, const policy::Options& options, bool spares)
    : topology_(topology), options_(options), lists_spares_(spares) {
  revise();
}

void Tenants::revise() {
  const auto drawn_for = [&](PortRef port) {
    return PKey(1 +
                (mix_bits(topology_.node(port.node).guid.value + versions_.size() * 7919) & 1U));
  };
  // A host that is alone in its tenant would rightly be a warning.
  std::map<PKey, std::set<fabric::NodeIndex>> hosts;
  for (const PortRef port : topology_.endports()) {
    const fabric::Node& node = topology_.node(port.node);
    if (node.is_host() && node.description != "impostor") hosts[drawn_for(port)].insert(port.node);
  }
  const bool must_unite = hosts[PKey(1)].size() == 1 || hosts[PKey(2)].size() == 1;

  policy::Policy next{options_, empty_tenants()};
  std::map<Guid, PKey> keys;
  for (const PortRef port : topology_.endports()) {
    if (port.number == 0) continue;
    const PKey tenant = must_unite ? PKey(1 + versions_.size() % 2) : drawn_for(port);
    std::vector<Guid> guids{topology_.port(port).guid};
    if (lists_spares_)
      guids.emplace_back(spare_for(topology_.node(port.node).guid).value + port.number);
    for (const Guid guid : guids) {
      keys[guid] = as_full_member(tenant);
      next.partitions.grants.push_back({.partition = tenant,
                                        .ports = policy::Ports::one,
                                        .membership = Membership::full,
                                        .guid = guid});
    }
  }
  for (const Guid guid : kGuestGuids) {
    if (options_.virtualization != policy::Virtualization::manage) break;
    const std::uint64_t chance =
        mix_bits(guid.value + topology_.port_count() + versions_.size() * 7919);
    const PKey tenant(1 + (chance & 1U));
    keys[guid] = as_full_member(tenant);
    next.partitions.grants.push_back(
        {tenant, policy::Ports::one, Membership::full, (chance & 2U) != 0, guid});
  }
  versions_.push_back(std::move(keys));
  policy_ = std::make_shared<const policy::Policy>(std::move(next));
}

}  // namespace weft::test
