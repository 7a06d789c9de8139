#include "weft/store/format_1.hpp"

#include <algorithm>
#include <utility>

#include "weft/base/scanner.hpp"

namespace weft::store {
namespace {

using Kinds = std::map<std::string_view, state::Records>;
using state::take_number;

/// Reads an item that is "v1", then numbers in hexadecimal.
class Numbers {
 public:
  explicit Numbers(std::string_view text) : words_(text), is_sound_(words_.word() == "v1") {}

  bool has_more() { return is_sound_ && !words_.at_end(); }
  bool is_sound() const { return is_sound_; }

  std::uint64_t take() {
    const auto number = parse_number(words_.word());
    is_sound_ = is_sound_ && number.has_value();
    return number.value_or(0);
  }

  std::string take_value(std::uint64_t count) {
    std::string value;
    for (; count > 0 && is_sound_; --count) state::append_number(value, take());
    return value;
  }

 private:
  Scanner words_;
  bool is_sound_;
};

/// For an item that is a list of records of one kind.
template <auto kTakeRecord>
bool parse_list(std::string_view text, std::string_view kind, Kinds& kinds) {
  Numbers numbers(text);
  while (numbers.has_more()) kinds[kind].push_back(kTakeRecord(numbers, kinds[kind].size()));
  return numbers.is_sound();
}

state::Record take_m_key(Numbers& numbers, std::uint64_t rank) { return {{rank, numbers.take()}}; }
state::Record take_port(Numbers& numbers, std::uint64_t /*rank*/) { return {{numbers.take()}}; }
state::Record take_place(Numbers& numbers, std::uint64_t /*rank*/) {
  return {{numbers.take(), numbers.take()}};
}
state::Record take_cables(Numbers& numbers, std::uint64_t /*rank*/) {
  return {{numbers.take()}, numbers.take_value(numbers.take())};
}

bool parse_tenancy(std::string_view text, std::string_view kind, Kinds& kinds) {
  constexpr std::size_t kChecksums = 32;
  Numbers numbers(text);
  kinds[kind].push_back({{numbers.take(), numbers.take(), numbers.take()}});
  if (numbers.take() != 0) {
    const std::string digests = numbers.take_value(kChecksums);
    kinds["master's digest"].push_back({{numbers.take()}, digests});
  }
  for (std::uint64_t rank = 0, count = numbers.take(); rank < count && numbers.is_sound(); ++rank)
    kinds["policy"].push_back({{rank}, numbers.take_value(2 * numbers.take())});
  while (numbers.has_more()) {
    const std::uint64_t port_kind = numbers.take();
    const std::string grants = numbers.take_value(2 * numbers.take());
    if (std::string_view first = grants; !first.empty())
      kinds["kept port"].push_back({{take_number(first), port_kind}, grants});
  }
  return numbers.is_sound();
}

bool parse_files_in_use(std::string_view text, std::string_view kind, Kinds& kinds) {
  for (std::uint64_t file = 0; const std::string_view name : {"options", "partitions", "qos"}) {
    if (text.find(name) != std::string_view::npos) kinds[kind].push_back({{file}});
    ++file;
  }
  return true;
}

std::string_view take(std::string_view& rest, std::size_t size) {
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

/// For each group its MCMemberRecord and a count, then for each member its GUID and 9 more bytes.
bool parse_groups(std::string_view rest, std::string_view kind, Kinds& kinds) {
  constexpr std::string_view kHeader = "weft groups 1\n";
  constexpr std::size_t kHeadSize = 56;
  constexpr std::size_t kMemberSize = 17;
  if (!rest.starts_with(kHeader)) return false;
  for (rest.remove_prefix(kHeader.size()); rest.size() >= kHeadSize;) {
    const std::string_view head = take(rest, kHeadSize);
    std::string_view mgid = head;
    std::string_view tail = head.substr(kHeadSize - 8);
    const state::Key group{take_number(mgid), take_number(mgid)};
    kinds[kind].push_back({group, std::string(head.substr(0, kHeadSize - 4))});
    for (auto left = static_cast<std::uint32_t>(take_number(tail)); left > 0; --left) {
      if (rest.size() < kMemberSize) return false;
      kinds["member"].push_back(
          {{group[0], group[1], take_number(rest)}, std::string(take(rest, kMemberSize - 8))});
    }
  }
  return rest.empty();
}

/// Each entry is a byte for its kind, a port GUID, and a body whose size depends on the kind.
bool parse_registrations(std::string_view rest, std::string_view /*kind*/, Kinds& kinds) {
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
  std::string_view kind;  // of its records, or of the first among several
  bool (*parse)(std::string_view text, std::string_view kind, Kinds& kinds);
};

constexpr std::array<Item, 8> kItems{{
    {"m_keys", "M_Key", parse_list<take_m_key>},
    {"drained", "drained", parse_list<take_place>},
    {"cables", "cables", parse_list<take_cables>},
    {"cut-off-hosts", "cut-off host", parse_list<take_port>},
    {"tenancy", "tenancy", parse_tenancy},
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
    if (!item->parse(row.bytes(1), item->kind, parsed))
      parsed = {{item->kind, {{{}, name + '\n' + row.bytes(1)}}}};
    kinds.merge(parsed);
  };
  return database.query("SELECT port_guid, lid FROM lids", {}, add_lid)
      .and_then([&] { return database.query("SELECT name, value FROM items", {}, add_item); })
      .map([&] { return std::move(kinds); });
}

}  // namespace weft::store
