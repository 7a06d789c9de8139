#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/sm/plan.hpp"

namespace weft::sm {

/// Remembers which cables and switches have misbehaved, and keeps them out of the routes for a
/// quiet time that doubles with each relapse.
class LinkHealth {
 public:
  /// The end by which a cable is known: its switch port, or the lower of two.
  static Place key_of(const fabric::Topology& topology, fabric::PortRef near, fabric::PortRef far);

  /// A cable went down, or reported errors. Three times in a minute make it unstable.
  void note_upset(const Place& cable, const std::string& name, std::string_view symptom,
                  TimePoint now);

  /// A port, or with port 0 a switch, could not be programmed. Three sweeps in a row bar it, or
  /// one if it is known to be silent.
  void note_failure(const Place& place, const std::string& fault, bool silent, TimePoint now);

  /// A sweep programmed everything that it tried.
  void note_success(TimePoint now);

  /// A switch that was barred for its silence answers again.
  void pardon_if(const std::function<bool(const Place&)>& answers);

  /// Forgets what has been quiet for long enough.
  void expire(TimePoint now);

  bool is_unstable(const Place& cable) const;
  bool is_avoided(const Place& cable, TimePoint now) const;
  Exclusions exclusions(TimePoint now) const;
  std::vector<fabric::Fault> faults() const;

  /// When exclusions() or faults() will next change by themselves.
  std::optional<TimePoint> next_change(TimePoint now) const;

 private:
  struct Record {
    unsigned strikes = 0;
    bool silent = false;
    TimePoint last_strike;
    Duration quiet_time{};  // zero until it has been excluded
    std::string fault;

    void strike(TimePoint now, unsigned limit);
    TimePoint excluded_until() const { return last_strike + quiet_time; }
    TimePoint remembered_until() const;
  };

  std::map<Place, Record> upsets_;
  std::map<Place, Record> failures_;
};

}  // namespace weft::sm
