#include "weft/wire/link_rate.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace weft::wire {
namespace {

struct WidthFacts {
  LinkWidth width;
  std::string_view name;
  unsigned lanes;
};

constexpr std::array<WidthFacts, 5> kWidths{{{LinkWidth::x1, "1x", 1},
                                             {LinkWidth::x2, "2x", 2},
                                             {LinkWidth::x4, "4x", 4},
                                             {LinkWidth::x8, "8x", 8},
                                             {LinkWidth::x12, "12x", 12}}};

struct SpeedFacts {
  std::string_view name;
  double nominal_lane_gbps;
  double data_lane_gbps;
};

// Indexed by LinkSpeed.
constexpr std::array<SpeedFacts, 10> kSpeeds{{{"", 0, 0},
                                              {"SDR", 2.5, 2},
                                              {"DDR", 5, 4},
                                              {"QDR", 10, 8},
                                              {"FDR10", 10, 10},
                                              {"FDR", 14, 13.64},
                                              {"EDR", 25, 25},
                                              {"HDR", 50, 50},
                                              {"NDR", 100, 100},
                                              {"XDR", 200, 200}}};

WidthFacts facts_of(LinkWidth width) {
  for (const WidthFacts& facts : kWidths) {
    if (facts.width == width) return facts;
  }
  return {};
}

const SpeedFacts& facts_of(LinkSpeed speed) { return kSpeeds.at(static_cast<std::size_t>(speed)); }

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

std::string_view name_of(LinkWidth width) { return facts_of(width).name; }
std::string_view name_of(LinkSpeed speed) { return facts_of(speed).name; }
unsigned lanes_in(LinkWidth width) { return facts_of(width).lanes; }

double LinkRate::nominal_gbps() const {
  return lanes_in(width) * facts_of(speed).nominal_lane_gbps;
}

double LinkRate::data_gbps() const { return lanes_in(width) * facts_of(speed).data_lane_gbps; }

std::string to_string(LinkRate rate) {
  return std::string(name_of(rate.width)).append(name_of(rate.speed));
}

std::optional<LinkRate> parse_link_rate(std::string_view text) {
  for (const WidthFacts& width : kWidths) {
    if (!same_letters(text.substr(0, width.name.size()), width.name)) continue;
    for (std::size_t speed = 1; speed < kSpeeds.size(); ++speed) {
      if (same_letters(text.substr(width.name.size()), kSpeeds[speed].name)) {
        return LinkRate{width.width, static_cast<LinkSpeed>(speed)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace weft::wire
