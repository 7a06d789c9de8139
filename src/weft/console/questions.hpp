#pragma once

#include <string_view>

#include "weft/base/result.hpp"
#include "weft/console/board.hpp"
#include "weft/console/exchange.hpp"
#include "weft/fabric/multicast_groups.hpp"

namespace weft::console {

inline constexpr std::string_view kApiPath = "/api/v1/";

/// Answers a request that only reads: /metrics and the API, which with format=text speaks as the
/// commands do. Any thread may call it. `now` is in seconds since 1970. A standby shows the
/// fabric that is on `map`, if it has one.
Answer answer_question(const Board& board, const Request& request, double now,
                       const Board* map = nullptr);

/// Lists the multicast groups; with group=MGID or group=MLID, only those, and their members.
/// It leaves out their Q_Keys.
Answer answer_groups(const View& view, fabric::MulticastGroups groups, const Request& request);

/// In the format that the request asks for.
Answer refusal(const Request& request, Code code, std::string_view why);
Answer confirmation(const Request& request, std::string_view what);
/// To a command that is understood, and is not carried out.
Answer objection(const Request& request, std::string_view why);

/// Fails, and says whom to ask, unless the view has a fabric.
Result<void> require_fabric(const View& view);

/// A line of the log with no byte in it that a terminal or a JSON parser could trip over.
std::string inert_line(std::string_view line);

}  // namespace weft::console
