#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/wire/field.hpp"

namespace weft::state {

using Key = std::array<std::uint64_t, 3>;

/// One stored fact. Records of one kind differ in their keys; docs/manager.md lists the kinds.
struct Record {
  Key key{};
  std::string value;

  friend bool operator==(const Record&, const Record&) = default;
};
inline auto fields_of(Record& record) { return std::tie(record.key, record.value); }
using Records = std::vector<Record>;

struct Change {
  std::string_view kind;
  Key key{};
  std::optional<std::string_view> value;  // without one, the record is deleted
};

/// The disk. Calls block, and any thread may make them, one at a time.
class Store {
 public:
  virtual ~Store() = default;

  virtual Result<Records> load(std::string_view kind) = 0;
  virtual Result<std::vector<std::string>> list_kinds() = 0;
  /// Whole and durable once it returns, or without effect.
  virtual Result<void> commit(std::span<const Change> changes) = 0;
};

// A value is a wire layout, a list of big-endian 64-bit numbers, or packed; see packing.hpp.

template <std::size_t kSize>
std::string value_of(const wire::Layout<kSize>& layout) {
  return {layout.bytes.begin(), layout.bytes.end()};
}

template <class Layout>
std::optional<Layout> layout_in(std::string_view value) {
  if (value.size() != Layout::kSize) return std::nullopt;
  return wire::decode<Layout>({reinterpret_cast<const std::uint8_t*>(value.data()), value.size()});
}

inline void append_number(std::string& value, std::uint64_t number) {
  for (unsigned bits = 64; bits != 0; bits -= 8) value += static_cast<char>(number >> (bits - 8));
}

/// The value must have eight bytes left.
inline std::uint64_t take_number(std::string_view& value) {
  std::uint64_t number = 0;
  for (const unsigned char byte : value.substr(0, sizeof number)) number = number << 8U | byte;
  value.remove_prefix(sizeof number);
  return number;
}

}  // namespace weft::state
