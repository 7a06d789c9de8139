#pragma once

#include "weft/fabric/port_groups.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::verify {

/// What adaptive routes add to the Verdict on their static ports.
struct GroupVerdict {
  struct DeadEnd {
    PortRef at;
    Lid lid;
  };

  std::size_t adaptive_switches = 0;
  std::size_t most_groups = 0;  // on one switch
  /// Pairs of a switch and a LID whose group has a port by which packets are lost.
  std::uint64_t dead_ends = 0;
  std::vector<DeadEnd> dead_end_examples;
  /// On one lane. A walk that never arrives is one too.
  std::vector<LoopHop> credit_loop;

  bool safe() const { return dead_ends == 0 && credit_loop.empty(); }
};

/// Follows every choice: at each switch the static port, and each port of the LID's group.
GroupVerdict verify_groups(const Topology& topology, const ForwardingTables& tables,
                           const fabric::PortGroups& groups);

/// "every choice arrives, no credit loop", or what is wrong.
std::string summary(const GroupVerdict& verdict);

}  // namespace weft::verify
