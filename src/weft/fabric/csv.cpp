#include "weft/fabric/csv.hpp"

#include <csv.h>

#include <algorithm>
#include <cctype>

#include "weft/base/scanner.hpp"

namespace weft::fabric {
namespace {

std::string letters_and_digits(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  return text;
}

void free_parser(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

}  // namespace

CsvReader::CsvReader(char separator) : parser_(new csv_parser, free_parser) {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator);
}

bool CsvReader::parse(std::string_view line) {
  if (!std::exchange(is_within_row_, true)) cells_.clear();
  const auto on_cell = [](void* text, std::size_t size, void* self) {
    static_cast<CsvReader*>(self)->cells_.emplace_back(
        trimmed({static_cast<const char*>(text), size}));
  };
  const auto on_row = [](int, void* self) {
    static_cast<CsvReader*>(self)->is_within_row_ = false;
  };
  for (const std::string_view piece : {line, std::string_view("\n")})
    csv_parse(parser_.get(), piece.data(), piece.size(), on_cell, on_row, this);
  return !is_within_row_;
}

std::optional<CsvReader> CsvReader::for_header(std::string_view line,
                                               std::span<const std::string_view> columns,
                                               std::size_t required) {
  for (const char separator : {',', ';', '\t', '|'}) {
    if (line.find(separator) == std::string_view::npos) continue;
    CsvReader reader(separator);
    if (!reader.parse(line)) continue;
    for (const std::string_view column : columns) {
      const auto named = std::ranges::find_if(reader.cells_, [&](const std::string& cell) {
        return equal_ignoring_case(letters_and_digits(cell), column);
      });
      if (named == reader.cells_.end() && reader.places_.size() < required) break;
      reader.places_.push_back(named == reader.cells_.end() ? SIZE_MAX
                                                            : named - reader.cells_.begin());
    }
    if (reader.places_.size() == columns.size()) return reader;
  }
  return std::nullopt;
}

std::optional<CsvReader::Row> CsvReader::read(std::string_view line) {
  if (!parse(line)) return std::nullopt;
  Row row;
  for (const std::size_t place : places_)
    row.push_back(place < cells_.size() ? std::move(cells_[place]) : std::string());
  return std::ranges::all_of(row, &std::string::empty) ? std::nullopt : std::optional(row);
}

// An apostrophe makes text of what follows. Where the semicolon separates, each one begins a cell.
std::string csv_text(std::string_view text) {
  std::string guarded;
  for (bool is_first = true; const unsigned char c : text) {
    if (is_first && std::isalpha(c) == 0) guarded += '\'';
    guarded += static_cast<char>(c);
    is_first = c == ';';
  }
  std::string cell(2 * guarded.size() + 2, 0);
  cell.resize(csv_write(cell.data(), cell.size(), guarded.data(), guarded.size()));
  return cell;
}

}  // namespace weft::fabric
