#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "weft/fabric/multicast_groups.hpp"

namespace weft::sa {

/// Who is in which multicast group. It keeps its indices in step, and judges nothing.
class GroupBook {
 public:
  class Group {
   public:
    const wire::McMemberRecord& record() const { return record_; }
    /// By the GUID that each joined with.
    const std::map<Guid, fabric::GroupMember>& members() const { return members_; }

    /// The join states that any member holds.
    std::uint8_t join_states() const;
    bool has_full_member() const {
      return fabric::GroupMember{.join_state = join_states()}.is_full();
    }

    /// Made afresh only after a change.
    const std::shared_ptr<const fabric::MulticastGroup>& snapshot() const;

    bool is_standing = false;

   private:
    friend class GroupBook;

    wire::McMemberRecord record_;

    std::map<Guid, fabric::GroupMember> members_;
    std::array<std::uint32_t, 4> holders_{};  // of each join state
    mutable std::shared_ptr<const fabric::MulticastGroup> snapshot_;
  };

  struct Membership {
    Group* group = nullptr;
    Guid guid;
  };

  const std::map<Gid, Group>& groups() const { return groups_; }
  /// By the port's own GUID.
  const std::map<Guid, std::vector<Membership>>& ports() const { return ports_; }

  Group* find(const Gid& mgid);
  const Group* find(const Gid& mgid) const;
  /// Any of the groups that have the MLID.
  const Group* find(Lid mlid) const;
  /// At most kPermissiveLid.
  Lid lowest_unused_from(Lid mlid) const;
  /// Zero if there is no group.
  Lid top_mlid() const { return by_mlid_.empty() ? Lid() : by_mlid_.rbegin()->first; }

  /// The MGID must be new.
  Group& create(const wire::McMemberRecord& record);
  void erase(Group& group);

  /// Adds or replaces a member; one with no join state is removed.
  void set_member(Group& group, const fabric::GroupMember& member);

  std::size_t mlids_in_use() const { return by_mlid_.size(); }

 private:
  void remove_member(Group& group, Guid guid);

  std::map<Gid, Group> groups_;
  std::map<Lid, std::set<Gid>> by_mlid_;
  std::vector<std::uint8_t> in_use_ = std::vector<std::uint8_t>(fabric::kMulticastLidCount);
  std::map<Guid, std::vector<Membership>> ports_;
};

}  // namespace weft::sa
