#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/base/log.hpp"
#include "weft/fabric/fault.hpp"

namespace weft::fabric {

/// The faults that are open now. Each is logged when it starts and when it clears.
class FaultLog {
 public:
  explicit FaultLog(Log& log) : log_(log) {}

  /// `faults` replaces all that was reported under `topic` before.
  void update(Fault::Topic topic, std::vector<Fault> faults);

  std::vector<Fault> open() const { return list(false); }
  std::vector<Fault> notes() const { return list(true); }

 private:
  std::vector<Fault> list(bool notes) const;

  Log& log_;
  std::map<Fault::Topic, std::set<Fault>> open_;
};

}  // namespace weft::fabric
