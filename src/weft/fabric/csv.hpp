#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv names it

namespace weft::fabric {

/// Reads some columns of a table, by their names. Cells are separated by commas, semicolons, tabs
/// or bars. In a name only letters and digits count, in any case: "From Port" is "fromport".
class CsvReader {
 public:
  using Row = std::vector<std::string>;

  /// Nothing unless `line` names the first `required` of `columns`.
  static std::optional<CsvReader> for_header(std::string_view line,
                                             std::span<const std::string_view> columns,
                                             std::size_t required);

  /// The cells of the row that `line` ends, in the order of the columns. Nothing if they are all
  /// empty, or if a quoted cell goes on in the next line.
  std::optional<Row> read(std::string_view line);
  bool is_within_row() const { return is_within_row_; }

 private:
  explicit CsvReader(char separator);
  /// Returns whether `cells_` is a whole row now.
  bool parse(std::string_view line);

  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  std::vector<std::size_t> places_;  // of each column in a row
  Row cells_;
  bool is_within_row_ = false;
};

/// A cell for text from outside, which no spreadsheet takes for a formula, a number or a date.
std::string csv_text(std::string_view text);

}  // namespace weft::fabric
