#include "weft/sm/fault_log.hpp"

namespace weft::sm {

void FaultLog::update(Source source, const std::vector<std::string>& faults) {
  std::set<std::string> now(faults.begin(), faults.end());
  std::set<std::string>& before = open_[source];
  for (const std::string& fault : before) {
    if (!now.contains(fault)) log_.info("Cleared: {}", fault.substr(0, fault.find(". ")));
  }
  for (const std::string& fault : now) {
    if (!before.contains(fault)) log_.warning("{}", fault);
  }
  before = std::move(now);
}

std::vector<std::string> FaultLog::open() const {
  std::vector<std::string> all;
  for (const auto& [source, faults] : open_) all.insert(all.end(), faults.begin(), faults.end());
  return all;
}

}  // namespace weft::sm
