#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::verify {

/// A Verdict counts every fault, and lists no more than this many of each kind.
inline constexpr std::size_t kMaxExamples = 10;

enum class Loss : std::uint8_t {
  no_entry,
  dead_port,  // it has no cable, or does not exist
  wrong_endport,
  forwarding_loop,
};

/// One place at which routes end without arriving.
struct RouteBreak {
  Loss why = Loss::no_entry;
  PortRef at;  // the switch, and the port in its table (0 if there is no entry)
  std::uint32_t lids = 0;
  Lid first_lid;
  PortRef first_destination;
  std::uint64_t host_pairs = 0;
  std::uint64_t switch_routes = 0;
  std::uint64_t idle_routes = 0;  // among those; see Verdict

  friend bool operator==(const RouteBreak&, const RouteBreak&) = default;
};

struct LidClash {
  Lid lid;
  PortRef first;
  PortRef second;

  friend bool operator==(const LidClash&, const LidClash&) = default;
};

/// Packets for `lid` leave by `exit`, and then wait for the exit of the loop's next hop.
struct LoopHop {
  PortRef exit;
  Lid lid;
  std::uint8_t lane = 0;

  friend bool operator==(const LoopHop&, const LoopHop&) = default;
};

struct LidFaults {
  std::uint64_t missing = 0;     // endports without a valid LID
  std::uint64_t duplicates = 0;  // endports that share a LID with an earlier one
  std::vector<PortRef> missing_examples;
  std::vector<LidClash> duplicate_examples;

  bool none() const { return missing == 0 && duplicates == 0; }
  friend bool operator==(const LidFaults&, const LidFaults&) = default;
};

/// Only ports that are cabled together, however indirectly, are expected to reach each other.
struct Verdict {
  /// Ordered pairs of host ports, counted once however many of the destination's LIDs are lost.
  std::uint64_t lost_host_pairs = 0;
  /// Pairs of a switch and a LID, those of switches included.
  std::uint64_t lost_switch_routes = 0;
  /// Those among them between two switches that have no hosts, which no job's traffic takes.
  std::uint64_t lost_idle_routes = 0;
  std::uint64_t break_count = 0;
  std::vector<RouteBreak> worst_breaks;

  LidFaults lid_faults;

  /// More than 1 if there is a credit loop on one lane, and the routes were judged on these.
  unsigned lanes = 1;
  /// Among the routes that arrive: from hosts to hosts, and from anywhere.
  bool host_credit_loop = false;
  bool any_credit_loop = false;
  /// One of the loops; a host loop if there is one.
  std::vector<LoopHop> credit_loop;

  bool safe() const { return lost_switch_routes == 0 && lid_faults.none() && !any_credit_loop; }
  /// For another manager's routes: OpenSM's ftree and updn leave the idle ones out on purpose.
  bool loses_routes_in_use() const { return lost_switch_routes != lost_idle_routes; }
  friend bool operator==(const Verdict&, const Verdict&) = default;
};

/// Judges the route from every switch to every LID. Sound tables take one pass in memory order;
/// only faulty ones are then followed route by route. `unjudged` is for saved tables that
/// lack one LID through a flaw of the tool that dumped them.
Verdict verify_routes(const Topology& topology, const ForwardingTables& tables, Lid unjudged = {});

/// The same, but a credit loop counts only if it is one on `lanes` too, for packets of any SL.
Verdict verify_routes(const Topology& topology, const ForwardingTables& tables,
                      const fabric::LaneMap& lanes, Lid unjudged = {});

LidFaults find_lid_faults(const Topology& topology);

/// "every route arrives, no credit loop", or what is wrong in as few words.
std::string summary(const Verdict& verdict, bool excuses_idle_routes = false);

/// "leaf3 has no entry for node7 (LID 12) and 4 other LIDs: 90 host pairs and 5 switch routes lost"
std::string describe(const RouteBreak& broken, const Topology& topology);

}  // namespace weft::verify
