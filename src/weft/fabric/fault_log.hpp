#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "weft/base/log.hpp"
#include "weft/fabric/fault.hpp"
#include "weft/fabric/relapses.hpp"

namespace weft::fabric {

/// The faults that are open now. Each is logged when it starts and when it clears, unless it keeps
/// coming back.
class FaultLog {
 public:
  using Now = std::function<TimePoint()>;

  /// Without a clock, no relapse is ever forgotten.
  explicit FaultLog(
      Log& log, Now now = [] { return TimePoint(); })
      : log_(log), now_(std::move(now)) {}

  /// `faults` replaces all that was reported under `topic` before.
  void update(Fault::Topic topic, std::vector<Fault> faults);

  std::vector<Fault> open() const { return list(false); }
  std::vector<Fault> notes() const { return list(true); }

 private:
  std::vector<Fault> list(bool notes) const;

  Log& log_;
  Now now_;
  Relapses<std::pair<Place, std::string>> relapses_;
  std::map<Fault::Topic, std::set<Fault>> open_;
};

}  // namespace weft::fabric
