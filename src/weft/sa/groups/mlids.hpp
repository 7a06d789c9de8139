#pragma once

#include <cstddef>
#include <map>
#include <set>

#include "weft/sa/core/subnet_view.hpp"
#include "weft/sa/groups/book.hpp"

namespace weft::sa {

/// How many MLIDs all switches can hold.
std::size_t mlid_capacity(const Inventory& inventory);

/// Whether a port may still hold what it joined: it is there, and its link has not been down.
bool may_hold_groups(PortRef endport, const SubnetView& view);

/// Chooses the MLIDs of new groups. For a while after a change of master it also holds on to the
/// trees that were running, so that they keep forwarding and their groups can have them back.
class MlidChooser {
 public:
  explicit MlidChooser(const GroupBook& book) : book_(book) {}

  /// Remembered groups that are in the book need nothing more. An empty legacy ends the wait.
  void inherit(const fabric::MulticastLegacy& legacy);
  bool has_legacy() const { return !running_.empty() || !remembered_.empty(); }
  /// Adds the running trees, and the remembered groups that are not back yet.
  void add_legacy_to(fabric::MulticastGroups& groups) const;

  /// Learns the size of the tables, and takes ports that are gone out of the running trees.
  void follow(const SubnetView& view);
  void note_leave(Lid mlid, Guid port);

  /// How many MLIDs all switches can hold.
  std::size_t capacity() const { return capacity_; }

  /// Zero if there is none left. `receiver` is the creator's port if it listens, or else zero.
  Lid choose(const wire::McMemberRecord& group, Guid receiver, const SubnetView& view) const;
  Lid choose_for_standing(const wire::McMemberRecord& group, const SubnetView& view) const;

 private:
  Lid recall(const wire::McMemberRecord& group, const SubnetView& view) const;
  Lid share(const wire::McMemberRecord& group) const;
  std::vector<Lid> trees_through(Guid receiver, PKey partition, const SubnetView& view) const;
  bool is_unclaimed(Lid mlid) const;
  bool runs_within(Lid mlid, PKey partition, const SubnetView& view) const;
  Lid lowest_free() const;
  template <class Predicate>
  void remove_from(Lid mlid, Predicate is_gone);

  const GroupBook& book_;
  std::size_t capacity_ = fabric::kMulticastLidCount;
  std::map<Lid, std::shared_ptr<const fabric::MulticastGroup>> running_;
  std::map<Gid, std::shared_ptr<const fabric::MulticastGroup>> remembered_;
  std::set<Lid> remembered_mlids_;
};

}  // namespace weft::sa
