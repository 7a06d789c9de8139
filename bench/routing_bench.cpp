// Routing and repair of each fabric named, or of some standard shapes:
//
//   build/bench/routing_bench [FABRIC...]

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/fabric/lid_assignment.hpp"
#include "weft/fabric/load.hpp"
#include "weft/routing/repair.hpp"
#include "weft/routing/write_schedule.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace {

using namespace weft;
using fabric::PortRef;
using fabric::Topology;
using routing::Routes;

constexpr int kRoutings = 3;
constexpr int kCuts = 9;

class Samples {
 public:
  void add(double value) { values_.push_back(value); }

  template <class Work>
  auto time_ms(Work work) {
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    add(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
    return result;
  }

  /// "median (highest)"
  std::string summary(int decimals) {
    std::ranges::sort(values_);
    return fmt::format("{0:.{2}f} ({1:.{2}f})", values_[values_.size() / 2], values_.back(),
                       decimals);
  }

 private:
  std::vector<double> values_;
};

struct RepairCosts {
  Samples reroute_ms;
  Samples schedule_ms;
  Samples writes;
  bool safe = true;

  Routes measure(const Topology& previous, const Routes& routes, const Topology& topology) {
    Routes next =
        reroute_ms.time_ms([&] { return routing::reroute(previous, routes, topology).routes; });
    const routing::WriteSchedule schedule = schedule_ms.time_ms(
        [&] { return routing::schedule_writes(topology, routes.tables, next); });
    writes.add(static_cast<double>(schedule.write_count()));
    safe = safe && verify::verify_routes(topology, next.tables).safe();
    return next;
  }
};

/// The cabled ports of switches that lead to switches, or else to hosts.
std::vector<PortRef> cable_ends(const Topology& topology, bool to_switches) {
  std::vector<PortRef> ends;
  for (const fabric::NodeIndex node : topology.switches()) {
    for (const fabric::Port& port : topology.ports(node)) {
      if (!port.peer) continue;
      const fabric::Node& peer = topology.node(port.peer.node);
      if (to_switches ? peer.is_switch() : peer.is_host()) ends.push_back(port.peer);
    }
  }
  return ends;
}

bool measure_repairs(const Topology& whole, const Routes& routes, bool of_switches) {
  const std::vector<PortRef> ends = cable_ends(whole, of_switches);
  if (ends.empty()) return true;
  Random random(1);
  RepairCosts lost;
  RepairCosts back;
  for (int cut = 0; cut < kCuts; ++cut) {
    fabric::TopologyBuilder builder(whole);
    builder.disconnect(ends[random.below(ends.size())]);
    const Topology damaged = std::move(builder).build();
    back.measure(damaged, lost.measure(whole, routes, damaged), whole);
  }
  for (RepairCosts* costs : {&lost, &back}) {
    fmt::print("  {:5} {}: reroute {} ms, schedule {} ms, {} writes\n",
               of_switches ? "cable" : "host", costs == &lost ? "lost" : "back",
               costs->reroute_ms.summary(1), costs->schedule_ms.summary(1),
               costs->writes.summary(0));
  }
  return lost.safe && back.safe;
}

bool measure(const Topology& topology) {
  Samples route_ms;
  Routes routes;
  for (int round = 0; round < kRoutings; ++round) {
    routes = {};
    routes = route_ms.time_ms([&] { return routing::route(topology); });
  }
  fmt::print("  route {} ms, bandwidth {:.4f}\n", route_ms.summary(1),
             verify::measure_quality(topology, routes.tables).bandwidth);
  return verify::verify_routes(topology, routes.tables).safe() &&
         measure_repairs(topology, routes, true) && measure_repairs(topology, routes, false);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> fabrics(argv + 1, argv + argc);
  if (fabrics.empty()) {
    fabrics = {"fat-tree:radix=36,pods=6,fail=2", "fat-tree:radix=36,pods=36",
               "torus:dims=6x6x6,hosts=4", "dragonfly:switches=8,hosts=4,global=4"};
  }
  fmt::print("Each figure is the median, with the highest in brackets.\n");
  for (const std::string& name : fabrics) {
    const Result<Topology> topology = fabric::load_fabric(name);
    const auto lids = topology.and_then([](const Topology& it) { return fabric::assign_lids(it); });
    if (!lids) {
      fmt::print(stderr, "{}\n", lids.error().message);
      return 2;
    }
    fmt::print("{}\n", name);
    if (!measure(topology->with_lids(*lids))) {
      fmt::print(stderr, "The routes failed verification.\n");
      return 1;
    }
  }
}
