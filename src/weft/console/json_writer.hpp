#pragma once

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <string>
#include <string_view>

#include "weft/base/text.hpp"
#include "weft/console/exchange.hpp"
#include "weft/diag/findings.hpp"

namespace weft::console {

/// Appends one JSON value to a string. A callable stands for the value that it writes.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  template <class T>
  void value(const T& item) {
    if constexpr (std::invocable<T>) {
      item();
    } else if constexpr (std::same_as<T, bool>) {
      write(item ? "true" : "false");
    } else if constexpr (std::integral<T>) {
      write(fmt::format_int(static_cast<std::uint64_t>(item)).c_str());
    } else if constexpr (std::floating_point<T>) {
      write(fmt::format("{}", std::round(item * 1e4) / 1e4));
    } else {
      write(quoted(item));
    }
  }
  void value(Guid guid) { value(fmt::format("{}", guid)); }
  void value(PKey key) { value(fmt::format("{}", key)); }
  void value(const diag::NamedPlace& where) {
    if (!where) return null();
    object("guid", where.place.first, "port", where.place.second, "name", where.name);
  }
  void null() { write("null"); }

  /// `item`, or null unless `known`.
  template <class T>
  auto when(bool known, T item) {
    return [this, known, item = std::move(item)] { known ? value(item) : null(); };
  }

  /// An array of what `write_item` writes for each of `items`.
  template <class Range, class Write>
  auto each(const Range& items, Write write_item) {
    return [this, &items, write_item] {
      enclose('[', ']', [&] {
        for (const auto& item : items) write_item(item);
      });
    };
  }

  /// Takes names and values in turn.
  template <class... Items>
  void object(const Items&... items) {
    enclose('{', '}', [&] { (value(items), ...); });
  }

  /// The same, within an object that is being written.
  template <class... Items>
  void members(const Items&... items) {
    (value(items), ...);
  }

  template <class... Items>
  void row(const Items&... items) {
    enclose('[', ']', [&] { (value(items), ...); });
  }

 private:
  static std::string quoted(std::string_view text);

  void write(std::string_view token) {
    if (level_.items != 0) out_ += level_.is_object && level_.items % 2 == 1 ? ':' : ',';
    ++level_.items;
    out_ += token;
  }

  void enclose(char open, char close, const auto& write_items) {
    write({&open, 1});
    const Level outer = std::exchange(level_, {.is_object = open == '{'});
    write_items();
    level_ = outer;
    out_ += close;
  }

  struct Level {
    bool is_object = false;
    std::size_t items = 0;
  };

  std::string& out_;
  Level level_;
};

/// A whole document that is small.
inline Body json_document(const std::function<void(JsonWriter&)>& write) {
  std::string text;
  JsonWriter json(text);
  write(json);
  return Body(text + "\n");
}

/// Appends an array whose items are written as they are read.
inline void append_json_array(Body& body, std::size_t items,
                              std::function<void(JsonWriter&, std::size_t)> write) {
  body.append("[");
  body.append(items, [write = std::move(write)](std::size_t item, std::string& out) {
    if (item != 0) out += ',';
    JsonWriter json(out);
    write(json, item);
  });
  body.append("]");
}

}  // namespace weft::console
