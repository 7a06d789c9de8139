#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "weft/app/exit_status.hpp"
#include "weft/console/json_writer.hpp"

namespace weft::app {

enum class OutputFormat : std::uint8_t { text, json, csv };

/// Rows for a spreadsheet or for JSON. Each is made as it is written.
struct Table {
  /// A GUID, a rate or a version. As weft has formatted it, it needs no guard in a spreadsheet.
  struct Code {
    std::string text;
  };
  /// The first alternative is for what is not known.
  using Cell = std::variant<std::monostate, std::string, Code, std::uint64_t, double>;
  using Row = std::vector<Cell>;

  static Cell text_if_any(std::string text) {
    return text.empty() ? Cell() : Cell(std::move(text));
  }

  std::string as_csv() const;
  /// An array of objects.
  void write(console::JsonWriter& json) const;

  std::vector<std::string_view> columns;
  std::size_t rows = 0;
  std::function<Row(std::size_t)> row;
};

/// One object, of the names and values that `write_members` writes.
std::string json_object(const std::function<void(console::JsonWriter&)>& write_members);

/// Prints on standard output, and returns the exit status that `is_fine` calls for.
Outcome print_report_text(const std::string& text, bool is_fine);

}  // namespace weft::app
