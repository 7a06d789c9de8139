#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "weft/base/time.hpp"

namespace weft::fabric {

/// Keeps a fault that comes and goes from filling the log, as when a device garbles every other
/// reply, or fails each time that it is tried again.
template <class Key>
class Relapses {
 public:
  /// Returns what to log of a fault that has just begun, if anything.
  std::optional<std::string> note_start(const Key& fault, const std::string& line, TimePoint now) {
    if (now - pruned_ > kMemory) {
      std::erase_if(records_, [&](const auto& each) { return now - each.second.last > kMemory; });
      pruned_ = now;
    }
    Record& record = records_[fault];
    record = {now - record.last > kMemory ? 1 : record.starts + 1, now};
    if (record.starts < kMostStarts) return line;
    if (record.starts > kMostStarts) return std::nullopt;
    return line + " This keeps coming back, so from now on only 'weft status' shows it.";
  }

  /// Whether to log that it has cleared.
  bool is_end_news(const Key& fault, TimePoint now) const {
    const auto found = records_.find(fault);
    return found == records_.end() || found->second.starts < kMostStarts ||
           now - found->second.last > kMemory;
  }

 private:
  static constexpr unsigned kMostStarts = 4;
  // A device that is left out is tried again at least once an hour.
  static constexpr Duration kMemory = std::chrono::hours(2);

  struct Record {
    unsigned starts = 0;
    TimePoint last;
  };

  std::map<Key, Record> records_;
  TimePoint pruned_;
};

}  // namespace weft::fabric
