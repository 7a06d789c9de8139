#include "weft/console/tenants/ufm_changes.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "weft/base/scanner.hpp"
#include "weft/console/tenants/host_finder.hpp"
#include "weft/policy/link_codes.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::console {
namespace {

using Action = orders::PartitionChange::Verb;
using Json = nlohmann::json;

// No request has more than three arrays and objects, so this also limits their nesting.
constexpr std::ptrdiff_t kMostBrackets = 64;

/// Null if it is missing.
const Json& field(const Json& object, const char* name) {
  static const Json kMissing;
  const auto found = object.find(name);
  return found != object.end() ? *found : kMissing;
}

/// Empty unless it is a string.
std::string_view text_of(const Json& value) {
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

Result<Guid> read_guid(std::string_view text) {
  // One that has been cut short is some other port's.
  const std::optional<Guid> guid =
      parse_guid(Scanner(text).sees("0x") ? trimmed(text).substr(2) : text);
  if (guid) return *guid;
  return fail("a GUID is a string of 16 hexadecimal digits, and not {}", policy::quoted_word(text));
}

Result<void> read_flag(const Json& object, const char* name, bool& flag) {
  const Json& value = field(object, name);
  if (value.is_boolean()) flag = value.get<bool>();
  if (value.is_boolean() || value.is_null()) return {};
  return fail("{} must be true or false", name);
}

Result<policy::Membership> read_level(const Json& value) {
  if (value.is_null() || equal_ignoring_case(text_of(value), "full"))
    return policy::Membership::full;
  if (equal_ignoring_case(text_of(value), "limited")) return policy::Membership::limited;
  return fail(R"(a membership is "full" or "limited")");
}

Result<void> read_members(const Json& body, orders::PartitionChange& change) {
  const Json& guids = field(body, "guids");
  const Json& levels = field(body, "memberships");
  if (!guids.is_array()) return fail("guids must be an array");
  if (!levels.is_null() && (!levels.is_array() || levels.size() != guids.size()))
    return fail("memberships must have one entry for each GUID");
  bool at_index_0 = false;
  if (auto read = read_flag(body, "index0", at_index_0); !read) return read;
  for (std::size_t i = 0; i < guids.size(); ++i) {
    const Result<Guid> guid = read_guid(text_of(guids[i]));
    const auto level = read_level(levels.is_null() ? field(body, "membership") : levels[i]);
    if (!guid) return fail(guid);
    if (!level) return fail(level);
    change.ports.emplace_back(*guid, orders::Membership{*level, at_index_0});
  }
  return {};
}

Result<void> read_qos_fields(const Json& body, const orders::PartitionQos& present,
                             std::optional<orders::PartitionQos>& qos) {
  const Json& mtu = field(body, "mtu_limit");
  const Json& sl = field(body, "service_level");
  const Json& rate = field(body, "rate_limit");
  if (mtu.is_null() && sl.is_null() && rate.is_null()) return {};
  qos = present;
  if (!mtu.is_null() && mtu != 2 && mtu != 4) return fail("mtu_limit must be 2 or 4");
  if (!mtu.is_null()) qos->mtu = mtu == 4 ? wire::Mtu::bytes_4096 : wire::Mtu::bytes_2048;
  if (!sl.is_null() && !(sl.is_number_unsigned() && sl < 16))
    return fail("service_level must be from 0 to 15");
  if (!sl.is_null()) qos->sl = sl.get<std::uint8_t>();
  if (rate.is_null()) return {};
  const auto code =
      policy::read_rate(rate.is_number() ? fmt::format("{}G", rate.get<double>()) : "", "");
  if (!code) return fail("rate_limit must be a rate of InfiniBand in Gb/s, such as 2.5 or 200");
  qos->rate = *code;
  return {};
}

}  // namespace

Result<PKey> read_ufm_key(std::string_view text) {
  const auto number = Scanner(text).sees("0x") ? parse_number(text) : std::nullopt;
  if (number && *number != 0 && *number <= kDefaultPartition.value) return PKey(*number);
  return fail("pkey must be a string from 0x1 to 0x7ffe, and not {}", policy::quoted_word(text));
}

Result<orders::PartitionChange> read_ufm_change(Action verb, std::string_view body,
                                                const policy::Partitions& present) {
  if (std::ranges::count(body, '[') + std::ranges::count(body, '{') > kMostBrackets)
    return fail("the body has more than {} arrays and objects", kMostBrackets);
  const Json json = Json::parse(body, nullptr, false);
  if (!json.is_object()) return fail("the body must be an object in JSON");
  const Result<PKey> key = read_ufm_key(text_of(field(json, "pkey")));
  if (!key) return fail(key);
  orders::PartitionChange change{verb, *key, {printable(text_of(field(json, "partition_name")))}};
  change.sets_ipoib = !field(json, "ip_over_ib").is_null();
  const bool has_members = verb != Action::create && verb != Action::set_qos;
  return read_flag(json, "ip_over_ib", change.settings.has_ipoib)
      .and_then([&] {
        return read_qos_fields(json, orders::PartitionQos::of(present, *key), change.settings.qos);
      })
      .and_then([&] { return has_members ? read_members(json, change) : Result<void>(); })
      .map([&] { return std::move(change); });
}

Result<orders::PartitionChange> read_ufm_removal(std::string_view key, std::string_view guids) {
  const Result<PKey> partition = read_ufm_key(key);
  if (!partition) return fail(partition);
  orders::PartitionChange change{Action::remove, *partition};
  const std::string list = fmt::format("{},", guids);
  for (Scanner rest(list); !rest.at_end();) {
    const Result<Guid> guid = read_guid(*rest.until(","));
    if (!guid) return fail(guid);
    change.ports.emplace_back(*guid, orders::Membership());
  }
  return change;
}

}  // namespace weft::console
