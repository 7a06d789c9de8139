#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/base/log.hpp"
#include "weft/discover/fault.hpp"

namespace weft::sm {

/// The faults that are open now. Each is logged when it starts and when it clears.
class FaultLog {
 public:
  enum class Source { discovery, keys, plan, policy, links, election, store };

  explicit FaultLog(Log& log) : log_(log) {}

  /// `faults` replaces all that `source` reported before.
  void update(Source source, const std::vector<discover::Fault>& faults);

  std::vector<discover::Fault> open() const;

 private:
  Log& log_;
  std::map<Source, std::set<discover::Fault>> open_;
};

}  // namespace weft::sm
