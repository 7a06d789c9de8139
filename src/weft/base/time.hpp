#pragma once

#include <chrono>

namespace weft {

using Duration = std::chrono::nanoseconds;

/// Monotonic time, real or simulated. Only a Scheduler can tell what time it is.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

constexpr double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace weft
