#include "weft/sa/groups/queries.hpp"

#include <algorithm>

#include "weft/sa/groups/names.hpp"

namespace weft::sa {
namespace {

constexpr std::size_t kMembersPerStep = 64;

struct MemberSlice {
  std::shared_ptr<const fabric::MulticastGroup> group;
  std::size_t first = 0;
};

/// Calls `visit` for each group that the query may match and the requester may know of.
template <class Visit>
void for_each_visible_group(const GroupBook& book, const Request& request, Visit visit) {
  const Viewer viewer = request.viewer();
  const auto offer = [&](const GroupBook::Group& group) {
    const PKey partition = group.record().p_key();
    const SubnetView& view = *viewer.view;
    if (viewer.trusted || group.members().contains(view.guid_of(viewer.port)) ||
        can_talk(audience_of(group.record().mgid(), partition),
                 view.policy().p_key_in(viewer.port, partition)))
      visit(group);
  };
  const auto query = request.query<wire::McMemberRecord>();
  if (!query.has(wire::McMemberRecord::Fields::mgid)) {
    for (const auto& [mgid, group] : book.groups()) offer(group);
  } else if (const GroupBook::Group* group = book.find(query.record.mgid())) {
    offer(*group);
  }
}

Answer list_every_member(const GroupBook& book, const Request& request) {
  std::vector<MemberSlice> slices;
  for_each_visible_group(book, request, [&](const GroupBook::Group& group) {
    for (std::size_t first = 0; first < group.members().size(); first += kMembersPerStep) {
      slices.push_back({group.snapshot(), first});
    }
  });
  const std::size_t count = slices.size();
  return Answer::table<wire::McMemberRecord>(
      count, [slices = std::move(slices), prefix = request.view->prefix(),
              matcher = wire::RecordMatcher(request.query<wire::McMemberRecord>())](
                 std::size_t step, RecordBytes& records) {
        const auto& [group, first] = slices[step];
        const std::size_t end = std::min(first + kMembersPerStep, group->members.size());
        for (std::size_t i = first; i < end; ++i) {
          const auto record = member_record(group->record, group->members[i], prefix);
          if (matcher.matches(record.bytes)) append(records, record);
        }
      });
}

}  // namespace

wire::McMemberRecord member_record(wire::McMemberRecord group, const fabric::GroupMember& member,
                                   std::uint64_t prefix) {
  group.set_port_gid({prefix, member.guid});
  group.set_join_state(member.join_state);
  group.set_proxy_join(member.by_proxy);
  return group;
}

Answer find_members(const GroupBook& book, const Request& request) {
  const auto query = request.query<wire::McMemberRecord>();
  const bool names_port = query.has(wire::McMemberRecord::Fields::port_gid);
  if (request.trusted && !names_port) return list_every_member(book, request);

  Answer answer = Answer::none<wire::McMemberRecord>();
  const Gid port_gid = query.record.port_gid();
  if (names_port && !request.viewer().find_party(port_gid)) return answer;
  const wire::RecordMatcher matcher(query);
  for_each_visible_group(book, request, [&](const GroupBook::Group& group) {
    wire::McMemberRecord record = group.record();
    record.set_join_state(group.join_states());
    if (names_port) {
      const auto member = group.members().find(port_gid.guid);
      if (member == group.members().end()) return;
      record = member_record(record, member->second, port_gid.prefix);
    }
    if (matcher.matches(record.bytes)) answer.add(request.trusted ? record : group.record());
  });
  return answer;
}

}  // namespace weft::sa
