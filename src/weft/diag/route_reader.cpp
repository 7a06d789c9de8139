#include "weft/diag/route_reader.hpp"

#include <algorithm>

#include "weft/discover/read_lanes.hpp"

namespace weft::diag {
namespace {

/// Whether packets of SL 0 leave by `exit` on one lane, wherever they came in.
bool has_one_lane(const Topology& topology, const fabric::LaneMap& lanes, PortRef exit) {
  const auto lane_from = [&](PortRef input) {
    return lanes.table(topology.node(exit.node).switch_index, input.number, exit.number).entry(0);
  };
  std::set<unsigned> used;
  for (const PortRef input : topology.sockets(exit.node)) {
    if (topology.port(input).peer && input != exit) used.insert(lane_from(input));
  }
  return used.size() == 1 && *used.begin() < fabric::kMostLanes;
}

}  // namespace

RouteReader::RouteReader(mad::SmpClient& client, std::shared_ptr<const discover::Snapshot> snapshot,
                         std::shared_ptr<const Topology> judged, Done done)
    : scheduler_(client.scheduler()),
      snapshot_(std::move(snapshot)),
      judged_(std::move(judged)),
      done_(std::move(done)),
      courier_(client) {
  read_unicast_tables(courier_, *snapshot_, [this](discover::FoundTables found) {
    *reading_ = {std::move(found)};
    judge_on_one_lane();
  });
}

void RouteReader::judge_on_one_lane() {
  scheduler_.run_in_background(
      [reading = reading_, judged = judged_] {
        if (judged) reading->verdict = verify::verify_routes(*judged, reading->tables);
      },
      courier_.unless_abandoned(
          [this] { reading_->verdict.any_credit_loop ? look_at_loop() : finish(); }));
}

// All tables take an SMP for each two ports of each switch. Mostly those of the loop settle it.
void RouteReader::look_at_loop() {
  std::set<PortRef> exits;
  for (const verify::LoopHop& hop : reading_->verdict.credit_loop) exits.insert(hop.exit);
  const auto on_read = [this, exits](const fabric::LaneMap& lanes) {
    if (std::ranges::all_of(exits,
                            [&](PortRef exit) { return has_one_lane(*judged_, lanes, exit); }))
      return finish();
    read_lane_tables(courier_, *snapshot_, std::bind_front(&RouteReader::judge_on_lanes, this));
  };
  read_lane_tables(courier_, *snapshot_, on_read, exits);
}

void RouteReader::judge_on_lanes(fabric::LaneMap lanes) {
  scheduler_.run_in_background(
      [reading = reading_, judged = judged_, lanes = std::move(lanes)] {
        verify::Verdict on_lanes = verify::verify_routes(*judged, reading->tables, lanes);
        // Tables that do not help are most likely the switches' defaults, which nobody asked about.
        if (!on_lanes.any_credit_loop) reading->verdict = std::move(on_lanes);
      },
      courier_.unless_abandoned([this] { finish(); }));
}

void RouteReader::finish() { std::exchange(done_, nullptr)(std::move(*reading_)); }

}  // namespace weft::diag
