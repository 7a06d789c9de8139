#pragma once

#include "weft/diag/explanation.hpp"
#include "weft/diag/findings.hpp"
#include "weft/diag/rails.hpp"

namespace weft::diag {

/// What a job on some computers gets of the fabric, if each sends to every other on each rail.
struct Job {
  struct RailState : Rail {
    std::vector<std::string> problems;  // sentences; none if all its ports can talk
    /// Of the links on its routes, or 0 if it has none.
    double slowest_gbps = 0;
    double fastest_gbps = 0;
  };

  std::size_t machines = 0;
  std::vector<RailState> rails;
  /// By the chart's PortIndex: the pairs of ports whose route leaves there.
  std::vector<std::uint64_t> pairs;
  /// The same: whether it is one of the job's ports, or on one of its routes. Port 0 stands for its
  /// node.
  std::vector<bool> is_involved;

  bool is_touched_by(const Finding& finding, const Chart& chart) const;
  /// The exits to another switch that the most pairs take, most first.
  std::vector<PortRef> most_shared(const Chart& chart, std::size_t count) const;
};

Job survey_job(const KnownFabric& known, std::span<const Machine> machines);

}  // namespace weft::diag
