#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/base/result.hpp"
#include "weft/console/exchange.hpp"
#include "weft/console/view.hpp"
#include "weft/orders/edits.hpp"
#include "weft/orders/keeper.hpp"

namespace weft::console {

/// A request that changes something. Only the manager's owner may make one.
struct Command {
  enum class Verb : std::uint8_t {
    reload,
    rebalance,
    drain,
    restore,
    forget,
    step_down,
    acknowledge,
    partition,
  };

  Verb verb{};
  Place part;  // to drain or restore
  std::string part_name;
  std::shared_ptr<const policy::PortPolicy> policy_before;  // null unless the manager is master
  std::string by;                                           // who asked; printable()

  orders::PartitionChange partition;
  std::vector<orders::Acknowledgement::Subject> subjects;
  std::optional<orders::Acknowledgement> acknowledgement;  // none withdraws
};

/// Why a command was not carried out, or else the standbys that follow and yet lack it.
using CommandOutcome = Result<std::vector<Guid>>;

/// `now` is in seconds since 1970.
Result<Command> parse_command(const View& view, const Request& request, double now);

/// The answer to a command that is understood, but must not be carried out.
std::optional<Answer> object_to_command(const View& view, const Command& command,
                                        const Request& request);

/// The event that records a command.
std::string describe_command(const Command& command);

/// What it decides for all managers; empty if nothing. `files` are the partitions in force.
orders::Keeper::Edit decision_of(const Command& command,
                                 std::shared_ptr<const policy::Policy> files, double now);

}  // namespace weft::console
