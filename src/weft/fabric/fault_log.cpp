#include "weft/fabric/fault_log.hpp"

#include <algorithm>
#include <iterator>

namespace weft::fabric {
namespace {

/// A device that garbles a field gives the same fault with another number each time.
std::pair<Place, std::string> kind_of(const Fault& fault) {
  return {fault.place,
          fault.text.substr(0, fault.place.first ? fault.text.find(" 0x") : std::string::npos)};
}

}  // namespace

void FaultLog::update(Fault::Topic topic, std::vector<Fault> faults) {
  for (Fault& fault : faults) fault.topic = topic;
  std::set<Fault> now(faults.begin(), faults.end());
  std::set<Fault>& before = open_[topic];
  for (const Fault& fault : before) {
    if (!now.contains(fault) && !fault.is_note && relapses_.is_end_news(kind_of(fault), now_()))
      log_.info("Cleared: {}", fault.text);
  }
  for (const Fault& fault : now) {
    if (before.contains(fault)) continue;
    const Severity usual = fault.is_note ? Severity::info : Severity::warning;
    if (const auto line = relapses_.note_start(kind_of(fault), fault.line(), now_()))
      log_.write(fault.is_error ? Severity::error : usual, *line);
  }
  before = std::move(now);
}

std::vector<Fault> FaultLog::list(bool notes) const {
  std::vector<Fault> all;
  for (const auto& [topic, faults] : open_) {
    std::ranges::copy_if(faults, std::back_inserter(all),
                         [&](const Fault& fault) { return fault.is_note == notes; });
  }
  return all;
}

}  // namespace weft::fabric
