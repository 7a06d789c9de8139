#pragma once

#include <optional>

#include "weft/base/result.hpp"
#include "weft/sim/network/network.hpp"

namespace weft::sim {

/// A port as an action names it. If it has no number, the cables decide when the action is taken.
struct PortChoice {
  NodeIndex node = 0;
  std::optional<PortNumber> number;

  /// An adapter's only cable, or else where that was pulled from.
  Result<PortRef> cable_end(const Network& network) const;
  /// Port 0 of a switch, or an adapter's first port with a link.
  PortRef endport(const Network& network) const;
};

}  // namespace weft::sim
