#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <cstdint>

#include "weft/base/time.hpp"
#include "weft/wire/mad.hpp"

namespace weft::mad {

/// How long answers have taken of late, for each attribute and method.
class RoundTrips {
 public:
  void note(wire::AttributeId attribute, wire::Method method, Duration taken) {
    for (Duration* peak : {&peaks_[key_of(attribute, method)], &peak_of_all_})
      *peak = std::max({taken, *peak - *peak / kAnswersToFade, Duration(1)});
  }

  /// After this long an answer is late. It is Duration::max() until one has been seen.
  Duration late_after() const { return with_margin(peak_of_all_); }
  Duration late_after(wire::AttributeId attribute, wire::Method method) const {
    const auto found = peaks_.find(key_of(attribute, method));
    return with_margin(found == peaks_.end() ? Duration() : found->second);
  }

 private:
  static constexpr int kAnswersToFade = 64;
  static constexpr int kMargin = 3;
  // A kernel's timers may tick only every 10 ms.
  static constexpr Duration kLeast = std::chrono::milliseconds(10);

  static std::uint32_t key_of(wire::AttributeId attribute, wire::Method method) {
    return std::uint32_t{attribute} << 8U | static_cast<std::uint8_t>(method);
  }
  // In whole steps, as each length of timeout takes a timer.
  static Duration with_margin(Duration peak) {
    return peak == Duration() ? Duration::max() : (kMargin * peak / kLeast + 1) * kLeast;
  }

  tsl::robin_map<std::uint32_t, Duration> peaks_;
  Duration peak_of_all_{};
};

}  // namespace weft::mad
