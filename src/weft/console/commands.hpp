#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/base/result.hpp"
#include "weft/console/exchange.hpp"
#include "weft/console/view.hpp"

namespace weft::console {

/// A request that changes something. Only the manager's owner may make one.
struct Command {
  enum class Verb : std::uint8_t { reload, rebalance, drain, restore, forget };

  Verb verb{};
  Place part;  // to drain or restore
  std::string part_name;
  std::shared_ptr<const policy::PortPolicy> policy_before;  // null unless the manager is master
};

Result<Command> parse_command(const View& view, const Request& request);

/// The answer to a command that is understood, but must not be carried out.
std::optional<Answer> object_to_command(const View& view, const Command& command,
                                        const Request& request);

/// The event that records a command.
std::string describe_command(const Command& command);

}  // namespace weft::console
