#pragma once

// The P_Key requests that the open clients of NVIDIA's UFM send; docs/tenants.md lists them.

#include <variant>

#include "weft/console/command_report.hpp"

namespace weft::console {

/// The answer, or else a command to carry out. The client must have been admitted; its name is the
/// parameter "by".
std::variant<Answer, Command> read_ufm_request(const View& view, const Request& request);

/// Those clients take nothing but 200 for success, and try again after anything else.
Answer answer_ufm_command(const View& view, const Command& command, const CommandOutcome& outcome,
                          const Request& request);

}  // namespace weft::console
