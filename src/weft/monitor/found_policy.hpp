#pragma once

#include <map>
#include <memory>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/policy/policy.hpp"

namespace weft::monitor {

/// The partitions that the P_Key tables of the endports amount to. A port that is down keeps those
/// that it had.
class FoundPolicy {
 public:
  /// It is the same object for as long as no key changes.
  const std::shared_ptr<const policy::Policy>& update(const discover::Snapshot& snapshot);

 private:
  std::map<Guid, std::vector<PKey>> tables_;
  std::shared_ptr<const fabric::VirtualAdapters> adapters_ = fabric::no_virtual_adapters();
  std::shared_ptr<const policy::Policy> policy_;
};

}  // namespace weft::monitor
