#pragma once

#include "weft/sa/core/answer.hpp"
#include "weft/sa/core/request.hpp"
#include "weft/sa/groups/book.hpp"

namespace weft::sa {

/// What a join or leave is answered with.
wire::McMemberRecord member_record(wire::McMemberRecord group, const fabric::GroupMember& member,
                                   std::uint64_t prefix);

/// Answers Get and GetTable. A trusted requester gets a record for each member. Any other gets one
/// for each group of its own partitions, which names no member.
Answer find_members(const GroupBook& book, const Request& request);

}  // namespace weft::sa
