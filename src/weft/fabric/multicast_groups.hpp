#pragma once

// What the two halves of multicast know of each other. The subnet administrator keeps the groups,
// and the subnet manager keeps the tables.

#include <cstdint>
#include <memory>
#include <vector>

#include "weft/fabric/multicast_table.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::fabric {

struct GroupMember {
  Guid guid;  // that it joined with: the port's own, or an alias
  Guid port;  // the port's own
  std::uint8_t join_state = 0;
  bool by_proxy = false;

  bool receives() const {
    return (join_state & (wire::join_state::kFullMember | wire::join_state::kNonMember)) != 0;
  }
  /// A group lasts as long as it has a member like this.
  bool is_full() const {
    return (join_state & (wire::join_state::kFullMember | wire::join_state::kSendOnlyFullMember)) !=
           0;
  }

  friend bool operator==(const GroupMember&, const GroupMember&) = default;
};

/// One with no MGID stands for a tree that was found in the switches: only its MLID is known.
struct MulticastGroup {
  wire::McMemberRecord record;       // without PortGID and JoinState
  std::vector<GroupMember> members;  // by `guid`

  friend bool operator==(const MulticastGroup&, const MulticastGroup&) = default;
};

/// Several may share an MLID.
using MulticastGroups = std::vector<std::shared_ptr<const MulticastGroup>>;

/// What a new master starts from.
struct MulticastLegacy {
  /// The trees in the switches.
  MulticastGroups running;
  /// From the store or the last master, and untrusted. Members are listed only if they still hold.
  MulticastGroups remembered;
};

class MulticastForwarder {
 public:
  virtual void on_groups_changed() = 0;

  /// What a switch has acknowledged, or null. Valid until the scheduler runs again.
  virtual const MulticastTable* acknowledged_table(Guid node_guid) const = 0;

 protected:
  ~MulticastForwarder() = default;
};

class GroupRegistry {
 public:
  /// Null ends the calls to it.
  virtual void set_forwarder(MulticastForwarder* forwarder) = 0;

  /// Comes once in each term as master, before the first subnet is published.
  virtual void inherit(const MulticastLegacy& legacy) = 0;

  /// All that the switches must serve and the store must remember.
  virtual MulticastGroups snapshot() = 0;

 protected:
  ~GroupRegistry() = default;
};

}  // namespace weft::fabric
