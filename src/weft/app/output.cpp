#include "weft/app/output.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ranges>

#include "weft/fabric/csv.hpp"

namespace weft::app {
namespace {

struct CsvCell {
  std::string operator()(std::monostate) const { return {}; }
  std::string operator()(const std::string& text) const { return fabric::csv_text(text); }
  std::string operator()(const Table::Code& code) const { return code.text; }
  std::string operator()(auto number) const { return fmt::to_string(number); }
};

struct JsonCell {
  void operator()(std::monostate) const { json.null(); }
  void operator()(const Table::Code& code) const { json.value(code.text); }
  void operator()(const auto& value) const { json.value(value); }

  console::JsonWriter& json;
};

}  // namespace

std::string Table::as_csv() const {
  std::string text = fmt::format("{}\r\n", fmt::join(columns, ","));
  for (std::size_t index = 0; index < rows; ++index) {
    for (std::string_view comma; const Cell& cell : row(index))
      text.append(std::exchange(comma, ",")).append(std::visit(CsvCell(), cell));
    text += "\r\n";
  }
  return text;
}

void Table::write(console::JsonWriter& json) const {
  const auto write_row = [&](std::size_t index) {
    json.object([&] {
      for (std::size_t column = 0; const Cell& cell : row(index)) {
        json.value(columns[column++]);
        std::visit(JsonCell{json}, cell);
      }
    });
  };
  json.value(json.each(std::views::iota(std::size_t{0}, rows), write_row));
}

std::string json_object(const std::function<void(console::JsonWriter&)>& write_members) {
  std::string text;
  console::JsonWriter json(text);
  json.object([&] { write_members(json); });
  text += '\n';
  return text;
}

Outcome print_report_text(const std::string& text, bool is_fine) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    return fail("cannot write the report: {}", std::strerror(errno));
  }
  return is_fine ? ExitStatus::fine : ExitStatus::fabric_fault;
}

}  // namespace weft::app
