#include <algorithm>

#include "weft/sa/groups/names.hpp"
#include "weft/sa/groups/service.hpp"

namespace weft::sa {
namespace {

bool is_armed(Guid port, const SubnetView& view) {
  const PortRef endport = view.find(port);
  return endport && view.inventory().port(endport).info.state() == wire::PortState::armed;
}

}  // namespace

void GroupService::inherit(const fabric::MulticastLegacy& legacy) {
  for (const auto& [mgid, group] : book_.groups()) quotas_.release(group);
  book_ = {};
  unplaced_.clear();
  fabric::MulticastLegacy sound{.running = legacy.running};
  for (const auto& old : legacy.remembered) {
    const wire::McMemberRecord& record = old->record;
    if (!names_group(record.mgid()) || !is_multicast(record.mlid()) || !is_valid(record.mtu()))
      continue;
    sound.remembered.push_back(old);
    if (old->members.empty() || book_.find(record.mgid()) != nullptr) continue;
    Group& group = book_.create(record);
    for (const fabric::GroupMember& member : old->members) book_.set_member(group, member);
  }
  mlids_.inherit(sound);
}

fabric::MulticastGroups GroupService::snapshot() {
  fabric::MulticastGroups groups;
  for (const auto& [mgid, group] : book_.groups()) groups.push_back(group.snapshot());
  mlids_.add_legacy_to(groups);
  return groups;
}

void GroupService::on_publish(const std::shared_ptr<const SubnetView>& view) {
  const std::shared_ptr<const SubnetView> old = std::exchange(view_, view);
  const bool policy_changed = !old || &old->policy().policy() != &view->policy().policy();
  if (view->follows() && !policy_changed) return;
  mlids_.follow(*view);
  refusals_.follow(*view);
  const bool must_review =
      policy_changed || !std::ranges::equal(old->standing_groups(), view->standing_groups());
  if (must_review) keep_standing_groups(!old);
  drop_lapsed_members(old.get(), policy_changed);
  quotas_.follow(*view, must_review);
  if (old || !mlids_.has_legacy()) return;
  rejoin_timer_.start(kRejoinTime, [this] {
    mlids_.inherit({});
    changed();
  });
}

void GroupService::on_withdraw() {
  view_.reset();
  quotas_.forget_virtual_ports();
  rejoin_timer_.stop();
  faults_.update(Fault::Topic::standing_groups, {});
}

void GroupService::drop_lapsed_members(const SubnetView* old, bool policy_changed) {
  std::vector<std::pair<Gid, Guid>> lapsed;
  for (const auto& [port, memberships] : book_.ports()) {
    const PortRef endport = view_->find(port);
    // A port that was coming up, and has joined since, is Active whether or not the manager heard.
    const bool is_there =
        may_hold_groups(endport, *view_) || (old && is_armed(port, *old) && is_armed(port, *view_));
    for (const GroupBook::Membership& each : memberships) {
      const Party member = each.guid == port ? endport : view_->party(each.guid);
      const bool holds =
          is_there && member.port == endport &&
          (!policy_changed || view_->policy().p_key_in(member, each.group->record().p_key()));
      if (holds) continue;
      lapsed.emplace_back(each.group->record().mgid(), each.guid);
      if (is_there) mlids_.note_leave(each.group->record().mlid(), port);
    }
  }
  drop_members(lapsed);
}

void GroupService::on_virtual_port(const VirtualHandle& before, const VirtualHandle& after) {
  const bool stays = before && after && before->guid == after->guid;
  if (stays && before->keys == after->keys) return;
  quotas_.count_virtual_port(before, after);
  if (before && !stays) refusals_.forget(before->guid);
  const auto memberships = before && view_ ? book_.ports().find(before->host) : book_.ports().end();
  if (memberships == book_.ports().end()) return;
  std::vector<std::pair<Gid, Guid>> lapsed;
  for (const auto& [group, guid] : memberships->second) {
    if (guid == before->guid &&
        !(stays && view_->policy().p_key_in({{}, after}, group->record().p_key())))
      lapsed.emplace_back(group->record().mgid(), guid);
  }
  drop_members(lapsed);
}

void GroupService::drop_members(const std::vector<std::pair<Gid, Guid>>& lapsed) {
  for (const auto& [mgid, guid] : lapsed) {
    Group* group = book_.find(mgid);
    if (group == nullptr) continue;
    book_.set_member(*group, {.guid = guid});
    close_if_deserted(*group);
  }
  if (!lapsed.empty()) changed();
}

void GroupService::keep_standing_groups(bool is_new_master) {
  unplaced_.clear();
  outdated_.clear();
  std::vector<Gid> all;
  for (const auto& [mgid, group] : book_.groups()) all.push_back(mgid);
  for (const Gid& mgid : all) book_.find(mgid)->is_standing = false;
  for (const policy::StandingGroup& group : view_->standing_groups()) {
    keep_standing(record_of(group, view_->options().subnet_timeout), is_new_master);
  }
  for (const Gid& mgid : all) {
    if (Group* group = book_.find(mgid)) close_if_deserted(*group);
  }
  changed();
  report_standing_groups();
}

void GroupService::keep_standing(wire::McMemberRecord wanted, bool is_new_master) {
  const Gid mgid = wanted.mgid();

  Group* old = book_.find(mgid);
  wanted.set_mlid(old != nullptr ? old->record().mlid()
                                 : mlids_.choose_for_standing(wanted, *view_));
  if (!wanted.mlid()) {
    unplaced_.push_back(wanted);
    return;
  }
  if (old != nullptr) {
    old->is_standing = true;
    if (old->record() == wanted) return;
    // Members learn a group's parameters only by joining it, as a new master has them all do.
    const bool is_taken = old->record().p_key() != wanted.p_key();
    if (!is_new_master && !is_taken && !old->members().empty()) {
      outdated_.push_back(mgid);
      return;
    }
    std::vector<Gid> outdated;
    for (const auto& [other, group] : book_.groups()) {
      const bool copies_it = is_ipoib(other) && broadcast_for(other) == mgid && !group.is_standing;
      if (other == mgid || copies_it) outdated.push_back(other);
    }
    for (const Gid& other : outdated) close_group(*book_.find(other));
  }
  open_group(wanted).is_standing = true;
}

GroupBook::Group& GroupService::open_group(const wire::McMemberRecord& record) {
  administrator_.announce_group(wire::TrapNumber::group_created, record.mgid(), record.p_key());
  return book_.create(record);
}

void GroupService::close_group(Group& group) {
  administrator_.announce_group(wire::TrapNumber::group_deleted, group.record().mgid(),
                                group.record().p_key());
  quotas_.release(group);
  book_.erase(group);
}

void GroupService::close_if_deserted(Group& group) {
  if (!group.is_standing && !group.has_full_member()) return close_group(group);
  quotas_.note_leave(group, *view_);
}

void GroupService::place_waiting_groups() {
  const std::size_t placed = std::erase_if(unplaced_, [this](wire::McMemberRecord wanted) {
    wanted.set_mlid(mlids_.choose_for_standing(wanted, *view_));
    if (!wanted.mlid()) return false;
    open_group(wanted).is_standing = true;
    return true;
  });
  if (placed != 0) report_standing_groups();
}

void GroupService::report_standing_groups() {
  const auto name_first = [&](const Gid& first, std::size_t count) {
    const std::string name = group_name(first, view_->policy().policy().partitions);
    return count == 1 ? name : fmt::format("{} and {}", name, count_of(count - 1, "more group"));
  };
  std::vector<Fault> faults;
  if (!unplaced_.empty()) {
    faults.push_back(
        {.text = fmt::format("There is no room for {}: the switches hold {}, and all are in use.",
                             name_first(unplaced_.front().mgid(), unplaced_.size()),
                             count_of(mlids_.capacity(), "multicast LID")),
         .remedy = "Take the flag ipoib from partitions that do not need it.",
         .is_error = true});
  }
  if (!outdated_.empty()) {
    faults.push_back(
        {fmt::format("The new settings of {} must wait, since members have the old ones.",
                     name_first(outdated_.front(), outdated_.size())),
         "Restart the manager to apply them."});
  }
  faults_.update(Fault::Topic::standing_groups, std::move(faults));
}

void GroupService::changed() {
  if (view_) place_waiting_groups();
  if (forwarder_ != nullptr) forwarder_->on_groups_changed();
}

}  // namespace weft::sa
