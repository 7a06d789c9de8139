#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace weft {

/// A number that cannot be mistaken for a number of another kind.
template <class Tag, class Number>
struct Id {
  Number value{};

  constexpr Id() = default;
  constexpr explicit Id(std::uint64_t number) : value(static_cast<Number>(number)) {}

  constexpr explicit operator bool() const { return value != 0; }
  friend constexpr auto operator<=>(Id, Id) = default;
};

using Guid = Id<struct GuidTag, std::uint64_t>;
using Lid = Id<struct LidTag, std::uint16_t>;
using PKey = Id<struct PKeyTag, std::uint16_t>;
/// An M_Key, SM_Key or SA key. It has no formatter, so it cannot reach a log by accident.
using Secret = Id<struct SecretTag, std::uint64_t>;

/// The key that stock tools send and OpenSM has by default, in either byte order.
constexpr bool is_well_known(Secret key) {
  return key == Secret(1) || key == Secret(std::uint64_t{1} << 56U);
}

using PortNumber = std::uint8_t;

struct Gid {
  std::uint64_t prefix = 0;
  Guid guid;

  constexpr explicit operator bool() const { return prefix != 0 || guid.value != 0; }
  friend constexpr auto operator<=>(const Gid&, const Gid&) = default;
};

inline constexpr Lid kLastUnicastLid{0xBFFF};
inline constexpr Lid kFirstMulticastLid{0xC000};
inline constexpr Lid kPermissiveLid{0xFFFF};
inline constexpr std::uint64_t kDefaultSubnetPrefix = 0xFE80'0000'0000'0000;

constexpr bool is_unicast(Lid lid) { return lid && lid <= kLastUnicastLid; }
constexpr bool is_multicast(Lid lid) { return lid >= kFirstMulticastLid && lid != kPermissiveLid; }

inline constexpr std::uint16_t kFullMemberBit = 0x8000;
inline constexpr PKey kDefaultPartition{0x7FFF};

constexpr PKey partition_of(PKey key) { return PKey(key.value & 0x7FFFU); }
constexpr PKey as_full_member(PKey key) { return PKey(key.value | kFullMemberBit); }
constexpr bool is_full_member(PKey key) { return (key.value & kFullMemberBit) != 0; }

/// Two ports may talk if they share a partition and at least one is a full member of it.
constexpr bool can_talk(PKey a, PKey b) {
  return partition_of(a) && partition_of(a) == partition_of(b) &&
         (is_full_member(a) || is_full_member(b));
}

/// Spreads the bits of a number. GUIDs differ in few bits, which open addressing needs mixed.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  x = (x ^ (x >> 27U)) * 0x94D0'49BB'1331'11EB;
  return x ^ (x >> 31U);
}

}  // namespace weft

template <class Tag, class Number>
struct std::hash<weft::Id<Tag, Number>> {
  std::size_t operator()(weft::Id<Tag, Number> id) const noexcept {
    return weft::mix_bits(id.value);
  }
};

template <>
struct std::hash<weft::Gid> {
  std::size_t operator()(const weft::Gid& gid) const noexcept {
    return weft::mix_bits(weft::mix_bits(gid.prefix) ^ gid.guid.value);
  }
};
