#pragma once

// A layout owns its wire bytes, so bits that weft does not know survive a read-modify-write.
// Its fields are declared once, as rows of a macro, from which WEFT_FIELDS makes the accessors
// and the table that printing, JSON and SA matching walk:
//
//   #define WEFT_EXAMPLE(F) F(lid, Lid, 0, 16) F(hops, std::uint8_t, 16, 6)
//   struct Example : Layout<4> { WEFT_FIELDS(Example, WEFT_EXAMPLE) };
//
// gives lid(), set_lid(), the typed handle Example::Fields::lid and the array Example::kFields.
// A row is: name, type, offset in bits, width in bits, then any further members of Field.

#include <algorithm>
#include <array>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "weft/base/ids.hpp"

namespace weft::wire {

using ByteSpan = std::span<const std::uint8_t>;
using MutableByteSpan = std::span<std::uint8_t>;

/// Reads a big-endian number that lies within eight bytes. Bit 0 is the top bit of byte 0.
constexpr std::uint64_t read_bits(const std::uint8_t* bytes, std::size_t offset,
                                  std::size_t width) {
  const std::size_t end = (offset + width + 7) / 8;
  std::uint64_t word = 0;
#pragma GCC unroll 8
  for (std::size_t i = offset / 8; i < end; ++i) word = word << 8U | bytes[i];
  return word >> (end * 8 - offset - width) & (~std::uint64_t{0} >> (64 - width));
}

constexpr void write_bits(std::uint8_t* bytes, std::size_t offset, std::size_t width,
                          std::uint64_t value) {
  const std::size_t end = (offset + width + 7) / 8;
  const std::size_t shift = end * 8 - offset - width;
  std::uint64_t mask = (~std::uint64_t{0} >> (64 - width)) << shift;
  value <<= shift;
#pragma GCC unroll 8
  for (std::size_t i = end; i > offset / 8; --i, mask >>= 8U, value >>= 8U) {
    bytes[i - 1] = static_cast<std::uint8_t>((bytes[i - 1] & ~mask) | (value & mask));
  }
}

/// How a field is shown to a person.
enum class Format : std::uint8_t { decimal, hex, flag, name, gid, text, secret, bytes, nested };

template <class T>
concept Named = std::is_enum_v<T> && requires(T value) {
  { name_of(value) } -> std::same_as<std::string_view>;
};

/// A layout that is a field of another.
template <class T>
concept Nested = requires { T::kFields; };

template <class T>
constexpr Format format_of() {
  if (Nested<T>) return Format::nested;
  if (std::same_as<T, bool>) return Format::flag;
  if (std::same_as<T, Guid> || std::same_as<T, PKey>) return Format::hex;
  if (std::same_as<T, Gid>) return Format::gid;
  if (std::same_as<T, Secret>) return Format::secret;
  if (std::same_as<T, std::string_view>) return Format::text;
  if (std::same_as<T, ByteSpan>) return Format::bytes;
  return Named<T> ? Format::name : Format::decimal;
}

/// The name of an enumerated value, or an empty one if the value has none.
using Namer = std::string_view (*)(std::uint64_t);

template <class T>
constexpr Namer namer_of() {
  if constexpr (Named<T>) {
    return [](std::uint64_t value) { return name_of(static_cast<T>(value)); };
  } else {
    return nullptr;
  }
}

/// How the SA compares a record's field with a query's. See sa_match.hpp.
enum class Match : std::uint8_t {
  equal,
  none,           // it steers the query, and selects nothing
  all_bits,       // the record has every bit that the query has
  capabilities,   // all_bits if bit 31 of the attribute modifier is set, otherwise equal
  partition,      // equal but for the membership bit
  selected,       // as the Selector in the two bits before it says
  selected_rate,  // the same, by Gb/s
};

/// Bits of the SA's component mask.
constexpr std::uint64_t component(unsigned first, unsigned count = 1) {
  return ((std::uint64_t{1} << count) - 1) << first;
}

struct Field {
  std::string_view name;
  std::uint16_t offset = 0;  // in bits
  std::uint16_t width = 0;   // in bits, of one entry
  Format format = Format::decimal;
  Namer namer = nullptr;
  const Field* first_member = nullptr;  // of a nested layout
  std::uint16_t member_count = 0;
  bool hex = false;         // a plain number that reads better in hexadecimal
  std::uint16_t count = 1;  // entries, laid end to end
  /// Its bits in the component mask of the SA record that it is, or is nested, in. A nested table
  /// has one for each entry.
  std::uint64_t mask = 0;
  Match match = Match::equal;

  constexpr std::span<const Field> members() const { return {first_member, member_count}; }
};

template <class T>
constexpr std::span<const Field> members_of() {
  if constexpr (Nested<T>) {
    return T::kFields;
  } else {
    return {};
  }
}

template <class Owner, class T>
struct TypedField : Field {};

template <class T>
constexpr T read_field(const std::uint8_t* bytes, std::size_t offset, std::size_t width) {
  if constexpr (std::same_as<T, Gid>) {
    return {read_bits(bytes, offset, 64), Guid(read_bits(bytes, offset + 64, 64))};
  } else if constexpr (Nested<T>) {
    T nested;
    std::copy_n(bytes + offset / 8, T::kSize, nested.bytes.begin());
    return nested;
  } else if constexpr (std::same_as<T, ByteSpan>) {
    return {bytes + offset / 8, width / 8};
  } else if constexpr (std::same_as<T, std::string_view>) {
    const std::string_view padded(reinterpret_cast<const char*>(bytes + offset / 8), width / 8);
    return padded.substr(0, padded.find('\0'));
  } else {
    return static_cast<T>(read_bits(bytes, offset, width));
  }
}

template <class T>
constexpr void write_field(std::uint8_t* bytes, std::size_t offset, std::size_t width, T value) {
  if constexpr (std::same_as<T, Gid>) {
    write_bits(bytes, offset, 64, value.prefix);
    write_bits(bytes, offset + 64, 64, value.guid.value);
  } else if constexpr (Nested<T>) {
    std::copy_n(value.bytes.begin(), T::kSize, bytes + offset / 8);
  } else if constexpr (std::same_as<T, ByteSpan> || std::same_as<T, std::string_view>) {
    const std::size_t size = std::min(value.size(), width / 8);
    std::fill_n(std::copy_n(value.begin(), size, bytes + offset / 8), width / 8 - size, 0);
  } else if constexpr (requires { value.value; }) {
    write_bits(bytes, offset, width, value.value);
  } else {
    write_bits(bytes, offset, width, static_cast<std::uint64_t>(value));
  }
}

template <std::size_t Size>
struct Layout {
  static constexpr std::size_t kSize = Size;

  std::array<std::uint8_t, Size> bytes{};

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Copies a layout out of `bytes`. What `bytes` lacks reads as zero.
template <class T>
constexpr T decode(ByteSpan bytes) {
  T layout;
  std::copy_n(bytes.begin(), std::min(bytes.size(), T::kSize), layout.bytes.begin());
  return layout;
}

/// A layout that is one array of `Count` entries, each `Width` bits wide.
template <class Entry, std::size_t Count, std::size_t Width>
struct Table : Layout<Count * Width / 8> {
  static constexpr std::size_t kEntries = Count;
  static constexpr std::array kFields{
      Field{.name = "entries", .width = Width, .format = format_of<Entry>(), .count = Count}};

  constexpr Entry entry(std::size_t index) const {
    assert(index < Count);
    return read_field<Entry>(this->bytes.data(), index * Width, Width);
  }
  constexpr void set_entry(std::size_t index, Entry value) {
    assert(index < Count);
    write_field<Entry>(this->bytes.data(), index * Width, Width, value);
  }
};

}  // namespace weft::wire

#define WEFT_FIELD_ACCESSORS(field, Type, bit, bits, ...)                  \
  constexpr Type field() const {                                           \
    static_assert(bit + bits <= kSize * 8);                                \
    return ::weft::wire::read_field<Type>(this->bytes.data(), bit, bits);  \
  }                                                                        \
  constexpr void set_##field(Type value) {                                 \
    ::weft::wire::write_field<Type>(this->bytes.data(), bit, bits, value); \
  }

#define WEFT_FIELD_HANDLE(field, Type, bit, bits, ...)          \
  static constexpr ::weft::wire::TypedField<Owner, Type> field{ \
      {.name = #field,                                          \
       .offset = bit,                                           \
       .width = bits,                                           \
       .format = ::weft::wire::format_of<Type>(),               \
       .namer = ::weft::wire::namer_of<Type>(),                 \
       .first_member = ::weft::wire::members_of<Type>().data(), \
       .member_count = ::weft::wire::members_of<Type>().size(), \
       __VA_ARGS__}};

#define WEFT_FIELD_ROW(field, ...) ::weft::wire::Field(Fields::field),

#define WEFT_FIELDS(Self, ROWS) \
  ROWS(WEFT_FIELD_ACCESSORS)    \
  struct Fields {               \
    using Owner = Self;         \
    ROWS(WEFT_FIELD_HANDLE)     \
  };                            \
  static constexpr std::array kFields{ROWS(WEFT_FIELD_ROW)};
