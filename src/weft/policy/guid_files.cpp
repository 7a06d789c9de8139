#include "weft/policy/guid_files.hpp"

#include <utility>

#include "weft/policy/syntax.hpp"
#include "weft/wire/node_info.hpp"

namespace weft::policy {
namespace {

/// `read_value` gets the rest of the line. No error quotes a line, as it may hold a key.
template <class Value, class ReadValue>
Result<tsl::robin_map<Guid, Value>> read_by_guid(LineReader& lines, ReadValue read_value) {
  tsl::robin_map<Guid, Value> values;
  const auto whole = for_each_line(lines, [&](std::string_view text) -> Result<void> {
    Scanner line(text);
    const auto guid = read_number(line.word(), "a GUID");
    if (!guid) return fail("expected a GUID, such as 0x0002c90300a1b2c3, to start the line.");
    return read_value(line).map([&](Value value) { values.emplace(*guid, std::move(value)); });
  });
  if (!whole) return fail(whole);
  return values;
}

std::optional<fabric::CableEnd> read_cable_end(std::string_view word) {
  const auto [guid_text, number_text] = halve(word, ':');
  const auto guid = read_number(guid_text, "a GUID", {.least = 1});
  const auto number = read_number(number_text.value_or(""), "a port", {0, wire::kMaxPorts});
  if (!guid || !number) return std::nullopt;
  return fabric::CableEnd{Guid(*guid), static_cast<PortNumber>(*number)};
}

}  // namespace

Result<tsl::robin_map<Guid, Lid>> read_guid_to_lid(LineReader& lines) {
  return read_by_guid<Lid>(lines, [](Scanner& line) -> Result<Lid> {
    const auto first = read_number(line.word(), "the first LID", {1, kLastUnicastLid.value});
    if (!first) return fail(first);
    const auto last = read_number(line.word(), "the last LID", {*first, *first + 127});
    if (!last) return fail(last);
    if (!line.at_end()) return fail("expected a GUID and two LIDs, and nothing more.");
    return Lid(*first);
  });
}

Result<tsl::robin_map<Guid, Secret>> read_guid_to_m_key(LineReader& lines) {
  return read_by_guid<Secret>(lines, [](Scanner& line) -> Result<Secret> {
    const auto key = read_number(line.rest(), "a key");
    if (!key) return fail("expected one key, written as 0x and up to 16 digits, after the GUID.");
    return Secret(*key);
  });
}

Result<fabric::Neighbors> read_neighbors(LineReader& lines) {
  fabric::Neighbors neighbors;
  const auto whole = for_each_line(lines, [&](std::string_view text) -> Result<void> {
    Scanner line(text);
    const auto near = read_cable_end(line.word());
    const auto far = read_cable_end(line.word());
    if (!near || !far || !line.at_end())
      return fail("expected the two ends of a cable, each like 0x0002c90300a1b2c3:1.");
    neighbors.emplace(*near, *far);
    return {};
  });
  if (!whole) return fail(whole);
  return neighbors;
}

}  // namespace weft::policy
