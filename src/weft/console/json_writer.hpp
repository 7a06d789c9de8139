#pragma once

#include <rapidjson/writer.h>

#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "weft/base/text.hpp"
#include "weft/console/exchange.hpp"
#include "weft/diag/findings.hpp"

namespace weft::console {

/// Appends one JSON value to a string. A callable stands for the value that it writes.
class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : stream_{out}, writer_(stream_) {
    writer_.SetMaxDecimalPlaces(4);
  }

  template <class T>
  void value(const T& item) {
    if constexpr (std::invocable<T>) {
      item();
    } else if constexpr (std::same_as<T, bool>) {
      writer_.Bool(item);
    } else if constexpr (std::integral<T>) {
      writer_.Uint64(item);
    } else if constexpr (std::floating_point<T>) {
      const double rounded = std::round(item * 1e4) / 1e4;
      const bool is_whole = rounded == std::trunc(rounded) && rounded < 1e15;
      is_whole ? writer_.Int64(static_cast<std::int64_t>(rounded)) : writer_.Double(rounded);
    } else {
      const std::string_view text = item;
      writer_.String(text.empty() ? "" : text.data(), text.size());
    }
  }
  void value(Guid guid) { value(fmt::format("{}", guid)); }
  void value(PKey key) { value(fmt::format("{}", key)); }
  void value(const diag::NamedPlace& where) {
    if (!where) return null();
    object("guid", where.place.first, "port", where.place.second, "name", where.name);
  }
  void null() { writer_.Null(); }

  /// `item`, or null unless `known`.
  template <class T>
  auto when(bool known, T item) {
    return [this, known, item = std::move(item)] { known ? value(item) : null(); };
  }

  /// An array of what `write` writes for each of `items`.
  template <class Range, class Write>
  auto each(const Range& items, Write write) {
    return [this, &items, write] {
      writer_.StartArray();
      for (const auto& item : items) write(item);
      writer_.EndArray(0);
    };
  }

  /// Takes names and values in turn.
  template <class... Items>
  void object(const Items&... items) {
    writer_.StartObject();
    (value(items), ...);
    writer_.EndObject(0);
  }

  template <class... Items>
  void row(const Items&... items) {
    writer_.StartArray();
    (value(items), ...);
    writer_.EndArray(0);
  }

 private:
  struct Stream {
    using Ch = char;
    // NOLINTBEGIN(readability-identifier-naming): RapidJSON's names
    void Put(char c) { out.push_back(c); }
    void Flush() {}
    // NOLINTEND(readability-identifier-naming)
    std::string& out;
  };

  Stream stream_;
  rapidjson::Writer<Stream> writer_;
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
