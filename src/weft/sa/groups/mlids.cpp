#include "weft/sa/groups/mlids.hpp"

#include <algorithm>

#include "weft/sa/groups/names.hpp"

namespace weft::sa {
namespace {

bool share_an_mlid(const wire::McMemberRecord& a, const wire::McMemberRecord& b) {
  const Gid family = solicited_node_family(a.mgid());
  return family && family == solicited_node_family(b.mgid()) && a.p_key() == b.p_key();
}

}  // namespace

std::size_t mlid_capacity(const Inventory& inventory) {
  std::size_t capacity = fabric::kMulticastLidCount;
  for (const fabric::NodeRecord& node : inventory.nodes) {
    const std::size_t entries = node.switch_info ? node.switch_info->multicast_fdb_cap() : 0;
    if (entries != 0) capacity = std::min(capacity, entries);
  }
  return capacity;
}

bool may_hold_groups(PortRef endport, const SubnetView& view) {
  if (!endport) return false;
  const fabric::PortRecord& port = view.inventory().port(endport);
  return endport.number == 0 || !port.read || port.is_active();
}

void MlidChooser::inherit(const fabric::MulticastLegacy& legacy) {
  running_.clear();
  remembered_.clear();
  remembered_mlids_.clear();
  for (const auto& tree : legacy.running) running_[tree->record.mlid()] = tree;
  for (const auto& group : legacy.remembered) {
    if (book_.find(group->record.mgid()) != nullptr) continue;
    remembered_[group->record.mgid()] =
        std::make_shared<const fabric::MulticastGroup>(fabric::MulticastGroup{group->record});
    remembered_mlids_.insert(group->record.mlid());
  }
}

void MlidChooser::add_legacy_to(fabric::MulticastGroups& groups) const {
  for (const auto& [mlid, tree] : running_) groups.push_back(tree);
  for (const auto& [mgid, group] : remembered_) {
    if (book_.find(mgid) == nullptr) groups.push_back(group);
  }
}

template <class Predicate>
void MlidChooser::remove_from(Lid mlid, Predicate is_gone) {
  const auto found = running_.find(mlid);
  if (found == running_.end() || std::ranges::none_of(found->second->members, is_gone)) return;
  fabric::MulticastGroup rest = *found->second;
  std::erase_if(rest.members, is_gone);
  found->second = std::make_shared<const fabric::MulticastGroup>(std::move(rest));
}

void MlidChooser::follow(const SubnetView& view) {
  capacity_ = mlid_capacity(view.inventory());
  for (const auto& [mlid, tree] : running_) {
    remove_from(mlid, [&](const fabric::GroupMember& member) {
      return !may_hold_groups(view.find(member.port), view);
    });
  }
  std::erase_if(running_, [](const auto& entry) {
    return std::ranges::none_of(entry.second->members, &fabric::GroupMember::receives);
  });
}

void MlidChooser::note_leave(Lid mlid, Guid port) {
  remove_from(mlid, [&](const fabric::GroupMember& member) { return member.port == port; });
}

Lid MlidChooser::choose(const wire::McMemberRecord& group, Guid receiver,
                        const SubnetView& view) const {
  if (const Lid mlid = recall(group, view)) return mlid;
  if (const Lid mlid = share(group)) return mlid;
  // A wrong guess would mix two groups' traffic, and a new MLID costs only a moment's silence.
  const std::vector<Lid> candidates = trees_through(receiver, group.p_key(), view);
  if (candidates.size() == 1) return candidates.front();
  const Lid free = lowest_free();
  return free || candidates.empty() ? free : candidates.front();
}

// Any manager makes the standing groups first, in the order of the partition file.
Lid MlidChooser::choose_for_standing(const wire::McMemberRecord& group,
                                     const SubnetView& view) const {
  if (const Lid mlid = recall(group, view)) return mlid;
  for (std::size_t offset = 0; offset < capacity_; ++offset) {
    const Lid mlid = fabric::multicast_lid(offset);
    if (is_unclaimed(mlid)) return runs_within(mlid, group.p_key(), view) ? mlid : lowest_free();
  }
  return {};
}

Lid MlidChooser::recall(const wire::McMemberRecord& group, const SubnetView& view) const {
  const auto found = remembered_.find(group.mgid());
  if (found == remembered_.end()) return {};
  const Lid mlid = found->second->record.mlid();
  if (fabric::multicast_offset(mlid) >= capacity_) return {};
  if (const GroupBook::Group* holder = book_.find(mlid)) {
    return share_an_mlid(holder->record(), group) ? mlid : Lid();
  }
  return runs_within(mlid, group.p_key(), view) ? mlid : Lid();
}

Lid MlidChooser::share(const wire::McMemberRecord& group) const {
  const auto sibling = book_.groups().lower_bound(solicited_node_family(group.mgid()));
  return sibling != book_.groups().end() && share_an_mlid(sibling->second.record(), group)
             ? sibling->second.record().mlid()
             : Lid();
}

std::vector<Lid> MlidChooser::trees_through(Guid receiver, PKey partition,
                                            const SubnetView& view) const {
  std::vector<Lid> found;
  for (const auto& [mlid, tree] : running_) {
    if (fabric::multicast_offset(mlid) >= capacity_ || !is_unclaimed(mlid)) continue;
    const auto member =
        std::ranges::lower_bound(tree->members, receiver, {}, &fabric::GroupMember::guid);
    if (member != tree->members.end() && member->guid == receiver && member->receives() &&
        runs_within(mlid, partition, view)) {
      found.push_back(mlid);
    }
  }
  return found;
}

bool MlidChooser::is_unclaimed(Lid mlid) const {
  return book_.find(mlid) == nullptr && !remembered_mlids_.contains(mlid);
}

bool MlidChooser::runs_within(Lid mlid, PKey partition, const SubnetView& view) const {
  const auto found = running_.find(mlid);
  return found == running_.end() ||
         std::ranges::all_of(found->second->members, [&](const fabric::GroupMember& member) {
           return !member.receives() || view.has_member(view.find(member.port), partition);
         });
}

Lid MlidChooser::lowest_free() const {
  for (Lid mlid = book_.lowest_unused_from(kFirstMulticastLid);
       fabric::multicast_offset(mlid) < capacity_;
       mlid = book_.lowest_unused_from(Lid(mlid.value + 1))) {
    if (!running_.contains(mlid) && !remembered_mlids_.contains(mlid)) return mlid;
  }
  return {};
}

}  // namespace weft::sa
