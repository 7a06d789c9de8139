#include "weft/sa/groups/service.hpp"

#include <algorithm>

#include "weft/sa/core/selectors.hpp"
#include "weft/sa/groups/names.hpp"
#include "weft/sa/groups/queries.hpp"

namespace weft::sa {
namespace {

// Linux repeats a join for three seconds.
constexpr Duration kAssignmentMemory = std::chrono::seconds(10);
constexpr std::size_t kMostAssignmentsKept = 1024;

bool names_a_membership(const GroupQuery& query) {
  using Fields = wire::McMemberRecord::Fields;
  return query.has(Fields::mgid) && query.has(Fields::port_gid) && query.has(Fields::join_state);
}

/// Whoever can send from the manager's own port could manage the subnet as well. A virtual
/// function that names itself by an alias GID, speaks for that alias alone.
bool may_act_for(const Request& request, Guid guid, const Party& endport) {
  if (request.trusted) return true;
  const auto& global = request.message.address.global;
  if (global && global->remote_gid.guid != request.view->guid_of(request.requester)) {
    return endport == request.requester && global->remote_gid.guid == guid;
  }
  return endport == request.requester || request.requester == request.view->local();
}

JoinRefusal no_mlid_left(std::size_t capacity) {
  return {wire::sa_status::kNoResources,
          fmt::format("the switches hold {}, and all are in use. List them with saquery -g.",
                      count_of(capacity, "multicast LID")),
          true};
}

}  // namespace

GroupService::GroupService(Administrator& administrator, mad::Scheduler& scheduler, Log& log,
                           fabric::FaultLog& faults)
    : administrator_(administrator),
      scheduler_(scheduler),
      faults_(faults),
      refusals_(scheduler, log),
      rejoin_timer_(scheduler) {
  administrator.set_multicast(*this, [this](const Request& request) { return answer(request); });
}

Answer GroupService::answer(const Request& request) {
  const auto query = request.query<wire::McMemberRecord>();
  const bool changes = is_change(request.method());
  if (changes && !names_a_membership(query)) {
    return Answer::refuse(wire::sa_status::kInsufficientComponents);
  }
  if (!has_valid_codes(query) || (changes && query.record.join_state() == 0)) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }
  if (!changes) return find_members(book_, request);

  const JoinResult<Party> endport = find_member_port(request);
  if (request.method() == wire::Method::remove) {
    return endport ? leave(request) : Answer::refuse(endport.error().status);
  }
  const auto joined = endport.and_then([&](const Party& port) { return join(request, port); });
  if (!joined) {
    refusals_.note_refusal(endport.value_or(request.requester), query.record.mgid(), joined.error(),
                           *view_);
    return Answer::refuse(joined.error().status);
  }
  refusals_.note_join(*endport, query.record.mgid(), *view_);
  return Answer::of(*joined);
}

JoinResult<Party> GroupService::find_member_port(const Request& request) const {
  const Gid gid = request.query<wire::McMemberRecord>().record.port_gid();
  if (!view_->is_local(gid)) {
    return tl::unexpected(
        JoinRefusal{wire::sa_status::kInvalidGid,
                    fmt::format("the port's GID {} is not of this subnet.", to_string(gid))});
  }
  // An unknown port is refused like another's, or a stranger could tell which ports exist.
  Party endport = view_->party(gid);
  if (!may_act_for(request, gid.guid, endport)) {
    return tl::unexpected(JoinRefusal{
        wire::sa_status::kDenied, "it asks on behalf of another port, which takes the SA key."});
  }
  if (!endport) {
    return tl::unexpected(JoinRefusal{.why = fmt::format("no port has the GUID {}.", gid.guid)});
  }
  return endport;
}

JoinResult<wire::McMemberRecord> GroupService::join(const Request& request, const Party& endport) {
  const auto query = request.query<wire::McMemberRecord>();
  const Gid port_gid = query.record.port_gid();
  fabric::GroupMember member{.guid = port_gid.guid,
                             .port = view_->guid_of(endport.port),
                             .join_state = query.record.join_state(),
                             .by_proxy = endport != request.requester};
  Group* group = book_.find(query.record.mgid() ? query.record.mgid() : assigned_before(request));
  if (group == nullptr) {
    const JoinResult<Group*> created = create(request, endport);
    if (!created) return tl::unexpected(created.error());
    group = *created;
    book_.set_member(*group, member);
    quotas_.charge(*group, endport, *view_);
  } else {
    const auto old = group->members().find(member.guid);
    const bool is_new = old == group->members().end() || old->second.port != member.port;
    JoinResult<> allowed = check_join(query, group->record(), endport, *view_);
    if (allowed && is_new) allowed = quotas_.check_membership(endport, *view_);
    if (!allowed) return tl::unexpected(allowed.error());
    if (!is_new) {
      member.join_state |= old->second.join_state;
      if (member == old->second) return member_record(group->record(), member, port_gid.prefix);
    }
    book_.set_member(*group, member);
  }
  changed();
  return member_record(group->record(), member, port_gid.prefix);
}

JoinResult<GroupBook::Group*> GroupService::create(const Request& request, const Party& endport) {
  const auto query = request.query<wire::McMemberRecord>();
  const Guid port = view_->guid_of(endport.port);
  const Gid& mgid = query.record.mgid();
  if (std::ranges::count(unplaced_, mgid, &wire::McMemberRecord::mgid) != 0)
    return tl::unexpected(no_mlid_left(mlids_.capacity()));
  const Group* broadcast = book_.find(broadcast_for(query.record.mgid()));
  auto record = design_group(query, endport, broadcast ? &broadcast->record() : nullptr, *view_);
  if (!record) return tl::unexpected(record.error());
  JoinResult<> allowed = check_join(query, *record, endport, *view_);
  if (allowed) allowed = quotas_.check_membership(endport, *view_);
  if (!allowed) return tl::unexpected(allowed.error());

  // A group whose name is yet to be made up cannot have been running.
  const bool may_be_running =
      record->mgid() && fabric::GroupMember{.join_state = query.record.join_state()}.receives();
  record->set_mlid(mlids_.choose(*record, may_be_running ? port : Guid(), *view_));
  if (!record->mlid()) return tl::unexpected(no_mlid_left(mlids_.capacity()));
  allowed = quotas_.check_creation(endport, *record, mlids_.capacity(), *view_);
  if (!allowed) return tl::unexpected(allowed.error());
  if (!record->mgid()) {
    record->set_mgid(assign_mgid(record->scope()));
    assignments_.push_back({view_->guid_of(request.requester),
                            request.message.header.transaction_id(), record->mgid(),
                            scheduler_.now()});
  }
  return &open_group(*record);
}

Gid GroupService::assigned_before(const Request& request) {
  while (!assignments_.empty() && (assignments_.size() > kMostAssignmentsKept ||
                                   scheduler_.now() - assignments_[0].when > kAssignmentMemory)) {
    assignments_.pop_front();
  }
  const auto found = std::ranges::find_if(assignments_, [&](const Assignment& each) {
    return each.transaction_id == request.message.header.transaction_id() &&
           each.requester == view_->guid_of(request.requester);
  });
  return found == assignments_.end() ? Gid() : found->mgid;
}

// The signature, 48 bits of the subnet's prefix, and a serial number. A part of the manager's GUID
// sets it apart from what other masters have assigned.
Gid GroupService::assign_mgid(std::uint8_t scope) {
  const std::uint64_t header = (0xFF10ULL | scope) << 16U | kAssignedGroupSignature;
  const std::uint64_t maker = mix_bits(view_->guid_of(view_->local()).value) & 0xFFFFU;
  Gid mgid{header << 32U | view_->prefix() >> 32U};
  do {
    mgid.guid = Guid((view_->prefix() >> 16U & 0xFFFFU) << 48U | maker << 32U |
                     (++last_assigned_ & 0xFFFF'FFFFU));
  } while (book_.find(mgid) != nullptr);
  return mgid;
}

Answer GroupService::leave(const Request& request) {
  const wire::McMemberRecord asked = request.query<wire::McMemberRecord>().record;
  Group* group = book_.find(asked.mgid());
  if (group == nullptr) return Answer::refuse(wire::sa_status::kInvalidRequest);
  const auto found = group->members().find(asked.port_gid().guid);
  if (found == group->members().end() || (asked.join_state() & ~found->second.join_state) != 0) {
    return Answer::refuse(wire::sa_status::kInvalidRequest);
  }
  fabric::GroupMember member = found->second;
  member.join_state &= ~asked.join_state();
  const auto record = member_record(group->record(), member, asked.port_gid().prefix);
  if (!member.receives()) mlids_.note_leave(record.mlid(), member.port);
  book_.set_member(*group, member);
  close_if_deserted(*group);
  changed();
  return Answer::of(record);
}

std::optional<wire::McMemberRecord> GroupService::find_group(const Gid& mgid) const {
  const Group* group = book_.find(mgid);
  return group == nullptr ? std::nullopt : std::optional(group->record());
}

std::optional<wire::McMemberRecord> GroupService::find_group(Lid mlid) const {
  const Group* group = book_.find(mlid);
  return group == nullptr ? std::nullopt : std::optional(group->record());
}

std::size_t GroupService::blocks_in_use() const {
  const Lid top = book_.top_mlid();
  return top ? fabric::multicast_offset(top) / wire::MulticastForwardingTable::kEntries + 1 : 0;
}

wire::MulticastForwardingTable GroupService::forwarding_block(Guid node, std::size_t block,
                                                              std::size_t position) const {
  const fabric::MulticastTable* table = forwarder_ ? forwarder_->acknowledged_table(node) : nullptr;
  return table == nullptr ? wire::MulticastForwardingTable() : table->block(block, position);
}

}  // namespace weft::sa
