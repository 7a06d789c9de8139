#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft::wire {

/// The values are PortInfo's bits, which are not in order of width.
enum class LinkWidth : std::uint8_t { unknown = 0, x1 = 1, x4 = 2, x8 = 4, x12 = 8, x2 = 16 };

/// In order of speed. On the wire a speed is spread over several fields; see active_rate().
enum class LinkSpeed : std::uint8_t { unknown, sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

std::string_view name_of(LinkWidth width);
std::string_view name_of(LinkSpeed speed);

/// 0 if the width is not a known one.
unsigned lanes_in(LinkWidth width);

struct LinkRate {
  LinkWidth width = LinkWidth::unknown;
  LinkSpeed speed = LinkSpeed::unknown;

  /// The rate by which the link is sold (4x QDR is 40), or 0 if unknown.
  double nominal_gbps() const;
  /// What is left after the line code (4x QDR carries 32), or 0 if unknown.
  double data_gbps() const;

  friend bool operator==(LinkRate, LinkRate) = default;
};

/// As ibnetdiscover writes it: "4xHDR".
std::string to_string(LinkRate rate);

/// Reads "4xHDR" in any case.
std::optional<LinkRate> parse_link_rate(std::string_view text);

}  // namespace weft::wire
