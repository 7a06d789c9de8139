#pragma once

#include <optional>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/multicast_table.hpp"
#include "weft/verify/lane_waits.hpp"
#include "weft/verify/switch_graph.hpp"
#include "weft/verify/turns.hpp"

namespace weft::verify {

/// An MLID, and the switch port of an endport that it serves wrongly.
struct Misdelivery {
  Lid mlid;
  PortRef port;

  friend auto operator<=>(const Misdelivery&, const Misdelivery&) = default;
};

/// Only ports that are cabled together, however indirectly, are expected to reach each other.
struct MulticastVerdict {
  std::vector<Misdelivery> missed;    // receivers that some member's packets do not reach
  std::vector<Misdelivery> repeated;  // receivers that get a packet more than once
  std::vector<Misdelivery> strays;    // endports that get packets and are not receivers

  std::vector<Lid> forwarding_loops;

  /// The exits of one cycle among the trees and the unicast routes.
  std::vector<PortRef> credit_loop;
  /// The MLIDs that take one of its turns.
  std::vector<Lid> on_credit_loop;

  /// A forwarding loop is a credit loop too.
  bool loop_free() const { return credit_loop.empty(); }
  bool exact() const { return missed.empty() && repeated.empty() && strays.empty(); }
};

/// Judges multicast tables beside one set of unicast tables, which it reads once.
class MulticastVerifier {
 public:
  /// No argument need outlive the call. Without `lanes`, all share one lane.
  MulticastVerifier(const Topology& topology, const ForwardingTables& tables,
                    fabric::LaneMap lanes = {});
  MulticastVerifier(const MulticastVerifier&) = delete;
  MulticastVerifier& operator=(const MulticastVerifier&) = delete;

  /// `topology` has the same cabling and numbering as the constructor's. Loops are sought in all
  /// of `trees`, and deliveries judged for the MLIDs in `audiences`.
  MulticastVerdict judge(const Topology& topology, const fabric::MulticastTrees& trees,
                         const fabric::Audiences& audiences = {}) const;

 private:
  SwitchGraph graph_;
  Turns unicast_turns_;
  fabric::LaneMap lanes_;
  std::optional<LaneWaits> unicast_waits_;  // if there are lanes
};

}  // namespace weft::verify
