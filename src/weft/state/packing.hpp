#pragma once

// Values as bytes, for the store and for other managers. A number is LEB128. A string, a vector or
// an optional is its length and then its elements. A struct is what `fields_of()` ties together, so
// fields may only ever be added at the end of the outermost one.

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "weft/base/ids.hpp"

namespace weft {

template <class Tag, class Number>
auto fields_of(Id<Tag, Number>& id) {
  return std::tie(id.value);
}
inline auto fields_of(Gid& gid) { return std::tie(gid.prefix, gid.guid); }

}  // namespace weft

namespace weft::state {

template <class T>
concept PackedNumber = std::unsigned_integral<T> || std::is_enum_v<T>;

/// A pair, a tuple or an array.
template <class T>
concept PackedTuple = requires { std::tuple_size<T>::value; };

class Packer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (PackedNumber<T>) {
      auto number = static_cast<std::uint64_t>(value);
      for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
      bytes += static_cast<char>(number);
    } else if constexpr (PackedTuple<T>) {
      std::apply([this](const auto&... each) { (put(each), ...); }, value);
    } else {
      put(fields_of(const_cast<T&>(value)));
    }
  }
  void put(double value) { put(std::bit_cast<std::uint64_t>(value)); }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  std::string bytes;
};

/// The bytes are untrusted. It checks lengths and widths, but not that an enumerator exists.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  bool take(T& value) {
    if constexpr (PackedNumber<T>) {
      std::uint64_t number = 0;
      if (!take_number(number)) return false;
      value = static_cast<T>(number);
      return static_cast<std::uint64_t>(value) == number;
    } else if constexpr (PackedTuple<T>) {
      return std::apply([this](auto&... each) { return (take(each) && ...); }, value);
    } else {
      auto fields = fields_of(value);
      return take(fields);
    }
  }
  bool take(double& value) {
    std::uint64_t bits = 0;
    const bool is_there = take(bits);
    value = std::bit_cast<double>(bits);
    return is_there;
  }
  /// It points into the bytes.
  bool take(std::string_view& text) {
    std::size_t size = 0;
    if (!take(size) || size > rest_.size()) return false;
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }
  bool take(std::string& text) {
    std::string_view view;
    const bool is_there = take(view);
    text = view;
    return is_there;
  }
  template <class T>
  bool take(std::vector<T>& values) {
    std::size_t count = 0;
    bool is_sound = take(count);
    for (values.clear(); is_sound && count != 0; --count) is_sound = take(values.emplace_back());
    return is_sound;
  }
  template <class T>
  bool take(std::optional<T>& value) {
    bool has_value = false;
    value.reset();
    return take(has_value) && (!has_value || take(value.emplace()));
  }

 private:
  bool take_number(std::uint64_t& number) {
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  std::string_view rest_;
};

template <class... Values>
std::string pack(const Values&... values) {
  Packer packer;
  (packer.put(values), ...);
  return std::move(packer.bytes);
}

/// Bytes that are left over are ignored.
template <class T>
std::optional<T> unpack(std::string_view bytes) {
  T value{};
  return Unpacker(bytes).take(value) ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace weft::state
