#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/base/log.hpp"

namespace weft::sm {

/// The faults that are open now. Each is logged when it starts and when it clears.
class FaultLog {
 public:
  enum class Source { discovery, plan, links, election, store };

  explicit FaultLog(Log& log) : log_(log) {}

  /// `faults` replaces all that `source` reported before.
  void update(Source source, const std::vector<std::string>& faults);

  std::vector<std::string> open() const;

 private:
  Log& log_;
  std::map<Source, std::set<std::string>> open_;
};

}  // namespace weft::sm
