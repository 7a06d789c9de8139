#pragma once

#include <array>
#include <chrono>
#include <optional>

#include "weft/app/process/daemon_log.hpp"
#include "weft/sm/observer.hpp"

namespace weft::app {

/// Prints the outcome of each sweep that is news, on standard output. Sweeps that had to be
/// followed by another count towards the one that finished the job.
class SweepSummary {
 public:
  SweepSummary(DaemonLog& log, bool json) : log_(log), json_(json) {}

  void on_phase(sm::Phase phase);

  /// Stops the clock, and returns what prints the summary.
  mad::Task finish(const sm::SweepReport& report);

 private:
  using Clock = std::chrono::steady_clock;

  struct Totals {
    std::array<double, 3> phase_seconds{};
    mad::SmpCounters smps;
    bool was_full = false;

    double seconds() const { return phase_seconds[0] + phase_seconds[1] + phase_seconds[2]; }
  };

  void end_phase();
  std::string as_text(const sm::SweepReport& report) const;
  std::string as_json(const sm::SweepReport& report) const;

  DaemonLog& log_;
  bool json_;
  std::optional<sm::Phase> phase_;
  Clock::time_point phase_start_;
  Totals totals_;
};

}  // namespace weft::app
