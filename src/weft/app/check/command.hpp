#pragma once

#include <string>
#include <vector>

#include "weft/app/live/surveyed_fabric.hpp"
#include "weft/app/output.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/routing/adaptive/groups.hpp"

namespace weft::app {

struct CheckOptions {
  std::string fabric;  // empty: the live fabric
  std::string tables;  // empty: judge the cabling alone
  std::string lanes;   // empty: all on one lane
  std::string groups;  // empty: those in the tables' file, if any
  std::string plan;
  LiveOptions live;
  OutputFormat format = OutputFormat::text;
  bool is_strict = false;
  bool skips_routes = false;
};

struct RouteOptions {
  std::string fabric;
  std::string out_dir;               // empty: only report
  std::vector<std::string> without;  // NODE or NODE:PORT
  unsigned lanes = 1;
  bool is_adaptive = false;
  bool for_ibdm = false;
  bool json = false;
};

/// Empty unless `options` ask for them.
fabric::PortGroups groups_for(const Topology& topology, const routing::Routes& routes,
                              const RouteOptions& options);

Outcome run_check(const CheckOptions& options);
Outcome run_route(const RouteOptions& options);
/// Routes `intact`, takes away what `options.without` names, and repairs as the manager would.
Outcome run_what_if(const Topology& intact, const RouteOptions& options);

}  // namespace weft::app
