#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "weft/policy/policy.hpp"

namespace weft::test {

/// The GUID of the part that can replace a node, and the other way round.
inline Guid spare_for(Guid node) { return Guid(node.value ^ 0x4000'0000'0000'0000); }

/// Those that virtual ports can have.
inline constexpr std::array kGuestGuids{Guid(0x02AA'0000'0000'0001), Guid(0x02AA'0000'0000'0002),
                                        Guid(0x02AA'0000'0000'0003), Guid(0x02AA'0000'0000'0004),
                                        Guid(0x02AA'0000'0000'0005)};

/// The operator's policies, one version after another. Each puts every end node into one of two
/// tenants as a full member, and into the default partition as a limited one. With `spares`, it
/// says the same of the adapters that can replace them. Where virtual ports are managed, they are
/// members too.
class Tenants {
 public:
  Tenants(const fabric::Topology& topology, const policy::Options& options, bool spares);

  /// Moves some nodes to the other tenant.
  void revise();

  std::size_t latest() const { return versions_.size() - 1; }
  const std::shared_ptr<const policy::Policy>& policy() const { return policy_; }

  /// The key of a port's tenant, as a full member.
  PKey key_of(Guid port, std::size_t version) const { return versions_[version].at(port); }
  PKey key_of(Guid port) const { return key_of(port, latest()); }

  /// Versions from this one on may still be on their way into the fabric.
  std::size_t oldest_in_play = 0;

 private:
  const fabric::Topology& topology_;
  policy::Options options_;
  bool lists_spares_;
  std::vector<std::map<Guid, PKey>> versions_;
  std::shared_ptr<const policy::Policy> policy_;
};

}  // namespace weft::test
