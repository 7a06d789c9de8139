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
    std::string sl_rule;           // to follow "by"; empty if another manager decides the SL
    std::optional<unsigned> lane;  // unless it changes on the way, or is not known
    std::string refusal;           // why the policy gives no path in this partition, or empty
  };

  policy::Party from;
  policy::Party to;
  std::vector<std::string> problems;  // sentences; none if they can talk
  std::optional<Terms> terms;         // for a host that names no partition
  std::vector<Terms> shared;          // in each partition that the two share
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
struct KnownFabric {
  const Chart& chart;
  const fabric::Subnet& subnet;
  const policy::PortPolicy& policy;
  /// Its routes and P_Keys were read from the devices, and its QoS rules are not known.
  bool is_watched = false;
};

Explanation explain(const KnownFabric& known, const policy::Party& from, const policy::Party& to);

/// Why an endport can talk to nothing at all, or empty.
std::string describe_outage(const Chart& chart, PortRef endport);

}  // namespace weft::diag
