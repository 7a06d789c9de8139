// routing_bench FABRIC: the computation and the table writes that it takes to repair the routes
// when a cable goes, and when it returns. It prints a line of JSON for each repair.

#include <fmt/format.h>

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/base/time.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/repair/repair.hpp"
#include "weft/routing/write_schedule.hpp"
#include "weft/verify/verifier.hpp"

namespace {

using namespace weft;
using fabric::PortRef;
using fabric::Topology;
using routing::Routes;

constexpr int kCuts = 5;

/// Nothing if the repaired routes are unsafe.
std::optional<Routes> repair(std::string_view event, const Topology& previous, const Routes& routes,
                             const Topology& topology) {
  const auto start = std::chrono::steady_clock::now();
  Routes next = routing::reroute(previous, routes, topology).routes;
  const auto rerouted = std::chrono::steady_clock::now();
  const routing::WriteSchedule schedule = routing::schedule_writes(topology, routes.tables, next);
  const auto scheduled = std::chrono::steady_clock::now();
  if (!verify::verify_routes(topology, next.tables).safe()) return std::nullopt;
  fmt::print(R"({{"event": "{}", "reroute_s": {}, "schedule_s": {}, "writes": {}}}{})", event,
             seconds(rerouted - start), seconds(scheduled - rerouted), schedule.write_count(),
             '\n');
  return next;
}

bool measure_repairs(const Topology& whole, const Routes& routes) {
  std::vector<PortRef> ends;
  for (const PortRef end : whole.switch_sockets()) {
    if (whole.is_trunk(end)) ends.push_back(end);
  }
  if (ends.empty()) return true;
  Random random(1);
  for (int cut = 0; cut < kCuts; ++cut) {
    fabric::TopologyBuilder builder(whole);
    builder.disconnect(ends[random.below(ends.size())]);
    const Topology damaged = std::move(builder).build();
    const auto around = repair("cable lost", whole, routes, damaged);
    if (!around || !repair("cable back", damaged, *around, whole)) {
      return false;
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: routing_bench FABRIC\n");
    return 2;
  }
  const Result<Topology> cabling = fabric::load_fabric(argv[1]);
  const auto lids = cabling.and_then([](const Topology& it) { return fabric::assign_lids(it); });
  if (!lids) {
    fmt::print(stderr, "{}\n", lids.error().message);
    return 2;
  }
  const Topology topology = cabling->with_lids(*lids);
  const Routes routes = routing::route(topology);
  if (measure_repairs(topology, routes)) return 0;
  fmt::print(stderr, "Repaired routes failed verification.\n");
  return 1;
}
