#pragma once

#include <algorithm>
#include <set>

#include "weft/discover/snapshot.hpp"

namespace weft::sm {

/// Decides whether a survey can be believed, or has to be repeated.
class Admission {
 public:
  /// Cables that are moved under a survey's own paths can make any node look like two, or like a
  /// faulty one. So an oddity is believed only when the next survey, of everything, finds it again.
  /// Only such a survey ends it, too: one of a few ports may see another side of the same device.
  bool admits_oddities(std::set<Place> found, bool was_full) {
    const bool has_new = !std::ranges::includes(oddities_, found);
    if (was_full) oddities_.clear();
    oddities_.merge(found);
    doubted_surveys_ = has_new ? doubted_surveys_ + 1 : 0;
    return !has_new || doubted_surveys_ > kMostDoubtedSurveys;
  }

  /// A survey that waited for timeouts may have missed a master that started, or was plugged in,
  /// meanwhile. If this manager has yet to write, it is repeated once.
  bool admits_age(bool is_stale) {
    has_repeated_ = is_stale && !has_repeated_;
    return !has_repeated_;
  }

 private:
  // A node that keeps inventing oddities must not keep the fabric from being managed.
  static constexpr unsigned kMostDoubtedSurveys = 4;

  std::set<Place> oddities_;
  unsigned doubted_surveys_ = 0;
  bool has_repeated_ = false;
};

}  // namespace weft::sm
