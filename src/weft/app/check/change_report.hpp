#pragma once

// What `weft sm --dry-run` and `weft route --without` print.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weft/app/exit_status.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/fabric/lane_map.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::app {

struct ChangeSection {
  std::string heading;  // one word; in lower case, the name of its JSON object
  std::string summary;
  std::vector<std::string> details;
  /// For JSON alone.
  std::vector<std::pair<std::string, std::uint64_t>> counts;
  std::vector<std::pair<std::string, double>> measures;
};

/// The entries that differ, for the switches and the LIDs that `topology` has.
ChangeSection describe_route_changes(const Topology& topology, const ForwardingTables& before,
                                     const ForwardingTables& after, std::size_t paused_entries);

/// The verifier's verdict, and the bandwidth.
ChangeSection describe_routes(std::string heading, const Topology& topology,
                              const ForwardingTables& tables, const fabric::LaneMap& lanes = {});

/// Prints on standard output, and returns the exit status that `is_fine` calls for.
Outcome print_changes(const std::vector<ChangeSection>& sections, bool is_fine, bool as_json);

}  // namespace weft::app
