#include "weft/policy/node_names.hpp"

#include "weft/policy/syntax.hpp"

namespace weft::policy {
namespace {

constexpr std::size_t kMostSkipsNamed = 10;
constexpr std::string_view kExpectedGuid =
    "expected a GUID, such as 0x0002c90300a1b2c3, to start the line.";

/// Between quotes, '#' starts no comment.
std::string_view name_in(Scanner rest) {
  for (const std::string_view quote : {"\"", "'"}) {
    if (rest.take(quote)) return halve(rest.rest(), quote[0]).left;
  }
  return halve(rest.rest(), '#').left;
}

}  // namespace

Result<tsl::robin_map<Guid, std::string>> read_node_names(LineReader& lines,
                                                          std::vector<std::string>& remarks) {
  tsl::robin_map<Guid, std::string> names;
  std::vector<std::string> skips;
  std::size_t skipped = 0;
  std::size_t first_without_guid = 0;
  bool has_guids = false;
  while (const auto text = lines.next()) {
    Scanner line(*text);
    if (line.at_end() || line.sees("#")) continue;
    const std::string_view word = line.rest().substr(0, line.rest().find_first_of(" \t\"#,;"));
    const auto guid = read_number(word, "a GUID");
    line.take(word);
    if (!line.take(",")) line.take(";");
    const std::string name = printable(name_in(line));
    has_guids = has_guids || guid;
    if (!guid && first_without_guid == 0) first_without_guid = lines.line_number();
    if (guid && !name.empty()) {
      names.emplace(*guid, name);
    } else if (++skipped <= kMostSkipsNamed) {
      // No remark quotes the line: a file of keys may have been named by mistake.
      const std::string_view why = guid ? "expected a name after the GUID." : kExpectedGuid;
      skips.push_back(at_line(lines, fmt::format("{} The line is skipped.", why)));
    }
  }
  if (const auto whole = lines.status(); !whole) return fail(whole);
  if (!has_guids && skipped != 0) return lines.fail_at(first_without_guid, "{}", kExpectedGuid);
  remarks.insert(remarks.end(), skips.begin(), skips.end());
  if (skipped > kMostSkipsNamed) {
    remarks.push_back(fmt::format("{}: skipped {}.", lines.name(),
                                  count_of(skipped - kMostSkipsNamed, "more line")));
  }
  return names;
}

}  // namespace weft::policy
