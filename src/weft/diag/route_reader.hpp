#pragma once

#include "weft/discover/read_fabric.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::diag {

struct RouteReading : discover::FoundTables {
  verify::Verdict verdict;
};

/// Reads the routes of a live fabric, whoever has programmed them, and judges them in the
/// background. It reads SL-to-VL tables only to see whether they break a credit loop.
class RouteReader {
 public:
  using Done = std::function<void(RouteReading)>;

  /// `judged` has the snapshot's nodes, and the cables that count. Without it there is no verdict.
  /// `done` comes later, and may destroy the reader.
  RouteReader(mad::SmpClient& client, std::shared_ptr<const discover::Snapshot> snapshot,
              std::shared_ptr<const Topology> judged, Done done);

 private:
  void judge_on_one_lane();
  void look_at_loop();
  void judge_on_lanes(fabric::LaneMap lanes);
  void finish();

  mad::Scheduler& scheduler_;
  std::shared_ptr<const discover::Snapshot> snapshot_;
  std::shared_ptr<const Topology> judged_;
  Done done_;
  std::shared_ptr<RouteReading> reading_ = std::make_shared<RouteReading>();
  discover::Courier courier_;
};

}  // namespace weft::diag
