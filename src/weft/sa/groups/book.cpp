#include "weft/sa/groups/book.hpp"

#include <algorithm>
#include <cassert>

namespace weft::sa {
namespace {

void count_states(std::array<std::uint32_t, 4>& holders, std::uint8_t join_state, int change) {
  for (unsigned bit = 0; bit < holders.size(); ++bit) {
    if ((join_state >> bit & 1U) != 0) holders[bit] += change;
  }
}

}  // namespace

std::uint8_t GroupBook::Group::join_states() const {
  std::uint8_t states = 0;
  for (unsigned bit = 0; bit < holders_.size(); ++bit) {
    if (holders_[bit] != 0) states |= 1U << bit;
  }
  return states;
}

const std::shared_ptr<const fabric::MulticastGroup>& GroupBook::Group::snapshot() const {
  if (snapshot_) return snapshot_;
  fabric::MulticastGroup copy{.record = record_};
  copy.members.reserve(members_.size());
  for (const auto& [guid, member] : members_) copy.members.push_back(member);
  return snapshot_ = std::make_shared<const fabric::MulticastGroup>(std::move(copy));
}

GroupBook::Group* GroupBook::find(const Gid& mgid) {
  const auto found = groups_.find(mgid);
  return found == groups_.end() ? nullptr : &found->second;
}

const GroupBook::Group* GroupBook::find(const Gid& mgid) const {
  const auto found = groups_.find(mgid);
  return found == groups_.end() ? nullptr : &found->second;
}

const GroupBook::Group* GroupBook::find(Lid mlid) const {
  const auto found = by_mlid_.find(mlid);
  return found == by_mlid_.end() ? nullptr : find(*found->second.begin());
}

Lid GroupBook::lowest_unused_from(Lid mlid) const {
  const auto from = in_use_.begin() + fabric::multicast_offset(mlid);
  return fabric::multicast_lid(std::find(from, in_use_.end(), 0) - in_use_.begin());
}

GroupBook::Group& GroupBook::create(const wire::McMemberRecord& record) {
  assert(!groups_.contains(record.mgid()));
  Group& group = groups_[record.mgid()];
  group.record_ = record;
  by_mlid_[record.mlid()].insert(record.mgid());
  in_use_[fabric::multicast_offset(record.mlid())] = 1;
  return group;
}

void GroupBook::erase(Group& group) {
  while (!group.members_.empty()) remove_member(group, group.members_.begin()->first);
  const auto sharers = by_mlid_.find(group.record_.mlid());
  sharers->second.erase(group.record_.mgid());
  if (sharers->second.empty()) {
    in_use_[fabric::multicast_offset(sharers->first)] = 0;
    by_mlid_.erase(sharers);
  }
  groups_.erase(group.record_.mgid());
}

void GroupBook::set_member(Group& group, const fabric::GroupMember& member) {
  const auto old = group.members_.find(member.guid);
  // An alias may have moved to another port.
  if (old != group.members_.end() && (member.join_state == 0 || old->second.port != member.port)) {
    remove_member(group, member.guid);
  }
  if (member.join_state == 0) return;
  const auto [entry, is_new] = group.members_.try_emplace(member.guid);
  if (is_new) ports_[member.port].push_back({&group, member.guid});
  count_states(group.holders_, entry->second.join_state, -1);
  count_states(group.holders_, member.join_state, 1);
  entry->second = member;
  group.snapshot_.reset();
}

void GroupBook::remove_member(Group& group, Guid guid) {
  const fabric::GroupMember member = group.members_.extract(guid).mapped();
  count_states(group.holders_, member.join_state, -1);
  group.snapshot_.reset();
  const auto port = ports_.find(member.port);
  std::erase_if(port->second,
                [&](const Membership& each) { return each.group == &group && each.guid == guid; });
  if (port->second.empty()) ports_.erase(port);
}

}  // namespace weft::sa
