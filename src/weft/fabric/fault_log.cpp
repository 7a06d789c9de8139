#include "weft/fabric/fault_log.hpp"

namespace weft::fabric {

void FaultLog::update(Fault::Topic topic, std::vector<Fault> faults) {
  for (Fault& fault : faults) fault.topic = topic;
  std::set<Fault> now(faults.begin(), faults.end());
  std::set<Fault>& before = open_[topic];
  for (const Fault& fault : before) {
    if (!now.contains(fault)) log_.info("Cleared: {}", fault.text);
  }
  for (const Fault& fault : now) {
    if (before.contains(fault)) continue;
    log_.write(fault.is_error ? Severity::error : Severity::warning, fault.line());
  }
  before = std::move(now);
}

std::vector<Fault> FaultLog::open() const {
  std::vector<Fault> all;
  for (const auto& [topic, faults] : open_) all.insert(all.end(), faults.begin(), faults.end());
  return all;
}

}  // namespace weft::fabric
