#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

#include "weft/base/ids.hpp"
#include "weft/base/time.hpp"

namespace weft::mad {

/// Which port answered at the end of a route, and when.
struct Sighting {
  Guid port;
  TimePoint time;
};

/// Keeps the last sighting for each key for at least `lifetime`, and not many more than that.
class RecentSightings {
 public:
  explicit RecentSightings(Duration lifetime) : lifetime_(lifetime) {}

  void note(std::uint64_t key, const Sighting& sighting) {
    if (sighting.time - newer_since_ > lifetime_) {
      older_.swap(newer_);
      newer_.clear();
      newer_since_ = sighting.time;
    }
    newer_[key] = sighting;
  }

  Sighting find(std::uint64_t key) const {
    for (const auto* sightings : {&newer_, &older_}) {
      if (const auto found = sightings->find(key); found != sightings->end()) return found->second;
    }
    return {};
  }

 private:
  Duration lifetime_;
  TimePoint newer_since_;
  tsl::robin_map<std::uint64_t, Sighting> newer_;
  tsl::robin_map<std::uint64_t, Sighting> older_;
};

}  // namespace weft::mad
