#pragma once

// The P_Keys that running ports were found with, beside those that a manager's files give them.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/policy/grant_index.hpp"
#include "weft/sm/state/cable_ledger.hpp"

namespace weft::sm {

/// Reads the keys of the running endports whose keys are not known, and of the switch ports that
/// enforce them. Returns those endports.
std::vector<PortRef> read_unknown_keys(
    discover::Courier& courier, discover::Snapshot& snapshot, const std::set<Place>& except,
    const std::function<void(PortRef, const mad::Failure&)>& on_failure);

/// Those that are Active, and have a right to their GUIDs.
std::vector<VirtualHandle> list_running_virtual_ports(const discover::Snapshot& snapshot);

/// Compares endports whose keys are known with a partition file.
class KeyComparison {
 public:
  /// `managers` are the ports that have run a manager, and so may still have the keys of SELF.
  KeyComparison(const discover::Snapshot& snapshot, const policy::Partitions& files,
                const std::set<Guid>& managers);

  /// The grants that, after those of the file, give a port what it has. None if the two agree.
  std::vector<policy::Grant> differences(PortRef endport) const;
  std::vector<policy::Grant> differences(PortRef host, const VirtualPort& port) const;

  /// Whether a manager runs or has run on the port, as far as can be told.
  bool is_managers(PortRef endport) const;

 private:
  struct Found {
    Guid guid;
    policy::PortKind kind{};
    std::span<const PKey> deciding;
    std::span<const PKey> own;  // empty if it is not known
    std::size_t capacity = 0;
    bool has_interface = false;  // in the partition at index 0
    bool is_managers = false;
    bool shares_gate = false;  // with other ports, whose keys are among the deciding ones
  };

  std::vector<policy::Grant> compare(const Found& found) const;

  const discover::Snapshot& snapshot_;
  policy::GrantIndex files_;
  const std::set<Guid>& managers_;
  std::set<Lid> masters_;     // that any port names
  std::set<PKey> of_office_;  // the partitions that a port may be in because it is the master's
};

/// A switch port keeps its P_Key table while its host is off. Queues the reading of those whose
/// host is coming up where `cables` last saw it, and returns these hosts.
std::vector<PortRef> read_former_keys(
    discover::Courier& courier, discover::Snapshot& snapshot, const CableLedger& cables,
    const std::function<void(PortRef, const mad::Failure&)>& on_failure);

}  // namespace weft::sm
