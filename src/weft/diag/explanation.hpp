#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/diag/chart.hpp"
#include "weft/policy/port_policy.hpp"

namespace weft::diag {

/// How two endports talk, or why they cannot.
struct Explanation {
  struct Terms {
    PKey partition;
    std::uint8_t sl = 0;
    std::string sl_rule;  // to follow "by"
  };

  PortRef from;
  PortRef to;
  std::vector<std::string> problems;  // sentences; none if they can talk
  std::optional<Terms> terms;
  /// The port by which each cable is entered, as far as the route goes.
  std::vector<PortRef> hops;
  std::vector<PortRef> return_hops;
  /// The lane of each of `hops` that joins two switches, if the routes rely on lanes.
  std::vector<unsigned> lanes;
  /// Of the narrowest link, or 0 if there is no whole route.
  unsigned mtu = 0;
  double gbps = 0;
};

/// `chart` and `policy` are those of `subnet`.
Explanation explain(const Chart& chart, const fabric::Subnet& subnet,
                    const policy::PortPolicy& policy, PortRef from, PortRef to);

}  // namespace weft::diag
