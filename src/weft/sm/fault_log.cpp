#include "weft/sm/fault_log.hpp"

namespace weft::sm {

void FaultLog::update(Source source, const std::vector<discover::Fault>& faults) {
  std::set<discover::Fault> now(faults.begin(), faults.end());
  std::set<discover::Fault>& before = open_[source];
  for (const discover::Fault& fault : before) {
    if (!now.contains(fault)) log_.info("Cleared: {}", fault.text.substr(0, fault.text.find(". ")));
  }
  for (const discover::Fault& fault : now) {
    if (!before.contains(fault)) log_.warning("{}", fault.text);
  }
  before = std::move(now);
}

std::vector<discover::Fault> FaultLog::open() const {
  std::vector<discover::Fault> all;
  for (const auto& [source, faults] : open_) all.insert(all.end(), faults.begin(), faults.end());
  return all;
}

}  // namespace weft::sm
