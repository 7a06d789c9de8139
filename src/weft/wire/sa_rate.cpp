#include "weft/wire/sa_rate.hpp"

#include <array>

namespace weft::wire {
namespace {

struct RateCode {
  std::uint32_t mbps = 0;
  std::string_view name;
};

// Indexed by code.
constexpr std::array<RateCode, 25> kRateCodes{{{},
                                               {},
                                               {2500, "2.5 Gb/s"},
                                               {10000, "10 Gb/s"},
                                               {30000, "30 Gb/s"},
                                               {5000, "5 Gb/s"},
                                               {20000, "20 Gb/s"},
                                               {40000, "40 Gb/s"},
                                               {60000, "60 Gb/s"},
                                               {80000, "80 Gb/s"},
                                               {120000, "120 Gb/s"},
                                               {14000, "14 Gb/s"},
                                               {56000, "56 Gb/s"},
                                               {112000, "112 Gb/s"},
                                               {168000, "168 Gb/s"},
                                               {25000, "25 Gb/s"},
                                               {100000, "100 Gb/s"},
                                               {200000, "200 Gb/s"},
                                               {300000, "300 Gb/s"},
                                               {28000, "28 Gb/s"},
                                               {50000, "50 Gb/s"},
                                               {400000, "400 Gb/s"},
                                               {600000, "600 Gb/s"},
                                               {800000, "800 Gb/s"},
                                               {1200000, "1200 Gb/s"}}};

RateCode look_up(Rate rate) {
  const auto code = static_cast<std::size_t>(rate);
  return code < kRateCodes.size() ? kRateCodes[code] : RateCode{};
}

}  // namespace

std::string_view name_of(Rate rate) { return look_up(rate).name; }

std::uint32_t mbps_of(Rate rate) { return look_up(rate).mbps; }

Rate rate_at_most(std::uint32_t mbps, Rate newest) {
  Rate best = Rate::gbps_2_5;
  for (std::size_t code = 0; code < kRateCodes.size() && static_cast<Rate>(code) <= newest;
       ++code) {
    const std::uint32_t candidate = kRateCodes[code].mbps;
    if (candidate <= mbps && candidate > mbps_of(best)) best = static_cast<Rate>(code);
  }
  return best;
}

}  // namespace weft::wire
