#include "weft/store/format_1.hpp"

#include <algorithm>
#include <utility>

#include "weft/base/scanner.hpp"

namespace weft::store {
namespace {

using Kinds = std::map<std::string_view, state::Records>;
using state::take_number;

/// "v1", then numbers in hexadecimal. Each `width` of them are the key of a record, after its rank
/// if it has one.
bool parse_numbers(std::string_view text, std::size_t width, bool is_ranked,
                   state::Records& records) {
  Scanner words(text);
  if (words.word() != "v1") return false;
  while (!words.at_end()) {
    state::Key key{records.size()};
    for (std::uint64_t& part : std::span(key).subspan(is_ranked ? 1 : 0, width)) {
      const auto number = parse_number(words.word());
      if (!number) return false;
      part = *number;
    }
    records.push_back({key});
  }
  return true;
}

bool parse_files_in_use(std::string_view text, Kinds& kinds) {
  for (std::uint64_t file = 0; const std::string_view name : {"options", "partitions", "qos"}) {
    if (text.find(name) != std::string_view::npos) kinds["file in use"].push_back({{file}});
    ++file;
  }
  return true;
}

std::string_view take(std::string_view& rest, std::size_t size) {
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

/// For each group its MCMemberRecord and a count, then for each member its GUID and 9 more bytes.
bool parse_groups(std::string_view rest, Kinds& kinds) {
  constexpr std::string_view kHeader = "weft groups 1\n";
  constexpr std::size_t kHeadSize = 56;
  constexpr std::size_t kMemberSize = 17;
  if (!rest.starts_with(kHeader)) return false;
  for (rest.remove_prefix(kHeader.size()); rest.size() >= kHeadSize;) {
    const std::string_view head = take(rest, kHeadSize);
    std::string_view mgid = head;
    std::string_view tail = head.substr(kHeadSize - 8);
    const state::Key group{take_number(mgid), take_number(mgid)};
    kinds["group"].push_back({group, std::string(head.substr(0, kHeadSize - 4))});
    for (auto left = static_cast<std::uint32_t>(take_number(tail)); left > 0; --left) {
      if (rest.size() < kMemberSize) return false;
      kinds["member"].push_back(
          {{group[0], group[1], take_number(rest)}, std::string(take(rest, kMemberSize - 8))});
    }
  }
  return rest.empty();
}

/// Each entry is a byte for its kind, a port GUID, and a body whose size depends on the kind.
bool parse_registrations(std::string_view rest, Kinds& kinds) {
  constexpr std::string_view kHeader = "weft registrations 1\n";
  constexpr std::array<std::pair<std::string_view, std::size_t>, 3> kBodies{
      {{"service", 184}, {"subscription", 69}, {"alias", 9}}};
  if (!rest.starts_with(kHeader)) return false;
  std::map<std::pair<std::uint64_t, std::size_t>, std::uint64_t> counts;
  for (rest.remove_prefix(kHeader.size()); !rest.empty();) {
    const std::size_t code = static_cast<unsigned char>(take(rest, 1).front()) - 1U;
    if (code >= kBodies.size() || rest.size() < 8 + kBodies[code].second) return false;
    const std::uint64_t port = take_number(rest);
    const auto [kind, size] = kBodies[code];
    kinds[kind].push_back({{port, counts[{port, code}]++}, std::string(take(rest, size))});
  }
  return true;
}

struct Item {
  std::string_view name;
  std::string_view kind;  // for what cannot be parsed
  bool (*parse)(std::string_view, Kinds&);
};

constexpr std::array<Item, 5> kItems{{
    {"m_keys", "M_Key",
     [](std::string_view text, Kinds& kinds) {
       return parse_numbers(text, 1, true, kinds["M_Key"]);
     }},
    {"drained", "drained",
     [](std::string_view text, Kinds& kinds) {
       return parse_numbers(text, 2, false, kinds["drained"]);
     }},
    {"policy-files-in-use.v1", "file in use", parse_files_in_use},
    {"multicast-groups", "group", parse_groups},
    {"registrations", "service", parse_registrations},
}};

}  // namespace

Result<Kinds> read_format_1(Database& database) {
  Kinds kinds;
  const auto add_lid = [&](const Database::Row& row) {
    kinds["lid"].push_back({{row.bits(0), row.bits(1)}});
  };
  const auto add_item = [&](const Database::Row& row) {
    const std::string name = row.bytes(0);
    const auto* item = std::ranges::find(kItems, name, &Item::name);
    if (item == kItems.end())
      return kinds["unknown"].push_back({{kinds["unknown"].size()}, name + '\n' + row.bytes(1)});
    Kinds parsed;
    if (!item->parse(row.bytes(1), parsed))
      parsed = {{item->kind, {{{}, name + '\n' + row.bytes(1)}}}};
    kinds.merge(parsed);
  };
  return database.query("SELECT port_guid, lid FROM lids", {}, add_lid)
      .and_then([&] { return database.query("SELECT name, value FROM items", {}, add_item); })
      .map([&] { return std::move(kinds); });
}

}  // namespace weft::store
