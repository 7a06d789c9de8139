#pragma once

// What a join must satisfy, and in what words it is refused.

#include <tl/expected.hpp>

#include <string>

#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/sa_match.hpp"

namespace weft::sa {

using GroupQuery = wire::Query<wire::McMemberRecord>;

struct JoinRefusal {
  wire::Status status = wire::sa_status::kInvalidRequest;
  /// To follow "node17 cannot join GROUP: ". Empty if the refusal is routine.
  std::string why;
  /// Every host would be refused alike, so the first one's line stands for all.
  bool is_general = false;
};

template <class T = void>
using JoinResult = tl::expected<T, JoinRefusal>;

/// The parameters, but for the MLID and an MGID still to be assigned, of the group that `query`
/// would create. `broadcast` is the group named by broadcast_for(), or null.
JoinResult<wire::McMemberRecord> design_group(const GroupQuery& query, const Party& creator,
                                              const wire::McMemberRecord* broadcast,
                                              const SubnetView& view);

/// Whether `endport` is in the group's partition, asks for what the group is, and can carry it.
JoinResult<> check_join(const GroupQuery& query, const wire::McMemberRecord& group,
                        const Party& endport, const SubnetView& view);

wire::McMemberRecord record_of(const policy::StandingGroup& group, std::uint8_t lifetime);

}  // namespace weft::sa
