#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::sm {

/// Remembers which cables and switches have misbehaved, and keeps them out of the routes for a
/// quiet time that doubles with each relapse. Cables are known by fabric::cable_of().
class LinkHealth {
 public:
  static constexpr unsigned kStrikes = 3;

  /// A cable that goes down and comes back is upset, unless a node at either end has booted in
  /// between. `far` is its other end.
  void note_down(const Place& cable, const Place& far);
  /// A host's link gets twice as many upsets: its firmware, its network boot and its driver may
  /// each drop it, after the boot that was seen.
  void note_up(const Place& cable, const std::string& name, bool is_trunk, TimePoint now);
  /// Port 0 stands for a switch.
  void note_boots(const std::set<Place>& endports);

  /// Three upsets, with under a minute between them, make a cable unstable.
  void note_upset(const Place& cable, const std::string& name, std::string_view symptom,
                  TimePoint now, unsigned upsets_allowed = kStrikes);

  /// A port, or with port 0 a switch, could not be programmed. Three sweeps in a row bar it,
  /// once it has failed for two seconds.
  /// One that `is_lossy` may forward as well as ever, so it is ignored instead.
  void note_failure(const Place& place, const Fault& fault, bool is_lossy, TimePoint now);

  /// Ends the row of failures of every place but these.
  void note_success_except(const std::set<Place>& failed, TimePoint now);

  void forget_failures() {
    failures_.clear();
    failed_sweeps_ = 0;
  }

  /// Forgets what has been quiet for long enough.
  void expire(TimePoint now);

  bool is_unstable(const Place& cable) const;
  /// Whether a node has been reported for losing SMPs. It vanishes and returns with each new try.
  bool is_lossy(Guid node) const;
  bool is_avoided(const Place& cable, TimePoint now) const;
  Exclusions exclusions(TimePoint now) const;
  /// The endports that surveys are to take for silent.
  std::set<Place> ignored(TimePoint now) const;
  std::vector<Fault> faults() const;

  /// When exclusions() or faults() will next change by themselves.
  std::optional<TimePoint> next_change(TimePoint now) const;

 private:
  static constexpr unsigned kMostFailedSweeps = 12;

  struct Record {
    unsigned strikes = 0;
    TimePoint first_strike;
    TimePoint last_strike;
    Duration quiet_time{};  // zero until it has been excluded
    std::optional<Fault> fault;
    bool is_lossy = false;

    void strike(TimePoint now, unsigned limit, Duration least_span);
    TimePoint excluded_until() const { return last_strike + quiet_time; }
    TimePoint remembered_until() const;
  };

  /// Ports that fail by turns could halt every sweep. So after this many, some 40 s of retries, one
  /// failure bars a place, and no bar ends until a sweep gets through.
  bool is_stuck() const { return failed_sweeps_ >= kMostFailedSweeps; }

  unsigned failed_sweeps_ = 0;   // in a row
  std::map<Place, Place> down_;  // the far end of each cable whose loss no boot has explained
  std::map<Place, Record> upsets_;
  std::map<Place, Record> failures_;
};

}  // namespace weft::sm
