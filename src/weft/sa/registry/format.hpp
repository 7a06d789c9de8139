#pragma once

// How the registry is stored: a header, then one entry for each thing registered.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

/// One moment on two clocks. Leases are stored by the calendar, which runs on while weft does not.
struct Moment {
  TimePoint steady;
  std::chrono::sys_seconds calendar;
};

std::string encode_registry(const Registrations& registrations, Moment now);

/// Leaves out the services whose leases have run out.
Result<std::vector<Registered>> decode_registry(std::string_view bytes, Moment now);

}  // namespace weft::sa
