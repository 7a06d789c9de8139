#pragma once

#include <memory>
#include <set>
#include <vector>

#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/virtual_ports.hpp"
#include "weft/policy/grant_index.hpp"
#include "weft/policy/policy.hpp"

namespace weft::sm {

/// The grants of each policy since the last that reached every running port. A port that cannot
/// be read holds no key but those that one of them gives it. Empty if nobody knows.
using KeyHistory = std::vector<std::shared_ptr<const std::vector<policy::Grant>>>;

/// Keeps it short, however many changes come while some port cannot be read. Policies in the middle
/// become one, which gives each port at least all that any of them gave it.
void shorten(KeyHistory& history);

/// Tells which of the ports that cannot be read may hold a key that the policy does not give them.
class RemovedKeys {
 public:
  RemovedKeys(KeyHistory history, std::shared_ptr<const policy::Policy> policy,
              std::shared_ptr<const fabric::VirtualAdapters> adapters,
              const fabric::KnownLids& physical_ports);

  /// Whether any port may.
  bool is_unknown() const { return is_unknown_; }
  bool is_open() const { return now_.is_open(); }
  /// That includes its virtual ports. A GUID of zero stands for a port of which not even that is
  /// known.
  bool may_be_held_by(Guid port) const;
  /// By any virtual port. Until an adapter has been read, any of them may be on it.
  const std::set<PKey>& lost_by_guests() const { return lost_by_guests_; }
  bool is_for(const KeyHistory& history,
              const std::shared_ptr<const policy::Policy>& policy) const {
    return history == history_ && policy == policy_;
  }

 private:
  std::vector<PKey> lost_keys(Guid port, policy::PortKind kind) const;
  bool has_lost_key(Guid port, policy::PortKind kind) const {
    return !lost_keys(port, kind).empty();
  }

  KeyHistory history_;
  std::shared_ptr<const fabric::VirtualAdapters> adapters_;
  std::shared_ptr<const policy::Policy> policy_;
  policy::GrantIndex now_;
  bool is_unknown_;
  std::set<PKey> lost_by_guests_;
  std::vector<policy::GrantIndex> others_;
};

}  // namespace weft::sm
