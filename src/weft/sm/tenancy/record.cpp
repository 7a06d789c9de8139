#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {
namespace {

using policy::Grant;

constexpr std::string_view kTenancyKind = "tenancy";
constexpr std::string_view kHeardKind = "master's digest";
constexpr std::string_view kPolicyKind = "policy";
constexpr std::string_view kKeptPortKind = "kept port";

/// For each grant a port GUID and a code.
std::string value_of(std::span<const Grant> grants) {
  std::string value;
  for (const Grant& grant : grants) {
    state::append_number(value, grant.guid.value);
    state::append_number(value, grant.partition.value | static_cast<unsigned>(grant.ports) << 16U |
                                    static_cast<unsigned>(grant.membership) << 20U |
                                    (grant.at_index_0 ? 1U << 24U : 0));
  }
  return value;
}

std::optional<std::vector<Grant>> grants_in(std::string_view value) {
  if (value.size() % (2 * sizeof(std::uint64_t)) != 0) return std::nullopt;
  std::vector<Grant> grants;
  while (!value.empty()) {
    const Guid guid(state::take_number(value));
    const std::uint64_t code = state::take_number(value);
    grants.push_back({partition_of(PKey(code)), static_cast<policy::Ports>(code >> 16U & 7U),
                      static_cast<policy::Membership>(code >> 20U & 3U), (code >> 24U & 1U) != 0,
                      guid});
  }
  return grants;
}

}  // namespace

Result<void> load_tenancy(state::Journal& journal, TenancyRecord& record) {
  const auto take_flags = [&](const state::Record& each) {
    record.has_looked = each.key[0] != 0;
    record.has_seen_tenants = each.key[1] != 0;
    record.has_kept_tenants_apart = each.key[2] != 0;
    return each.value.empty();
  };
  const auto take_heard = [&](const state::Record& each) {
    std::string_view rest = each.value;
    if (rest.size() != 2 * PartitionDigest::kGroups * sizeof(std::uint64_t)) return false;
    HeardDigest& heard = record.heard.emplace(HeardDigest{.is_explained = each.key[0] != 0});
    for (PartitionDigest* digest : {&heard.of_master, &heard.of_files})
      std::ranges::generate(digest->checksums, [&] { return state::take_number(rest); });
    return true;
  };
  const auto take_policy = [&](const state::Record& each) {
    auto grants = grants_in(each.value);
    if (grants)
      record.history.push_back(std::make_shared<const std::vector<Grant>>(std::move(*grants)));
    return grants.has_value();
  };
  KeptPorts kept;
  const auto take_kept = [&](const state::Record& each) {
    const auto grants = grants_in(each.value);
    if (!grants || each.key[1] >= policy::kPortKinds) return false;
    const Guid port(each.key[0]);
    kept[port] = {static_cast<policy::PortKind>(each.key[1]), *grants,
                  fmt::format("the port {}", port)};
    return true;
  };
  return journal.read(kTenancyKind, take_flags)
      .and_then([&] { return journal.read(kHeardKind, take_heard); })
      .and_then([&] { return journal.read(kPolicyKind, take_policy); })
      .and_then([&] { return journal.read(kKeptPortKind, take_kept); })
      .map([&] { record.kept = std::make_shared<const KeptPorts>(std::move(kept)); });
}

void stage_tenancy(state::Journal& journal, const TenancyRecord& record) {
  const state::Key flags{record.has_looked, record.has_seen_tenants, record.has_kept_tenants_apart};
  std::map<std::string_view, state::Journal::Encoder> kinds;
  kinds.emplace(kTenancyKind, [flags] { return state::Records{{flags}}; });
  kinds.emplace(kHeardKind, [heard = record.heard] {
    if (!heard) return state::Records();
    state::Record digests{{heard->is_explained}};
    for (const PartitionDigest& digest : {heard->of_master, heard->of_files}) {
      for (const std::uint16_t checksum : digest.checksums)
        state::append_number(digests.value, checksum);
    }
    return state::Records{digests};
  });
  kinds.emplace(kPolicyKind, [history = record.history] {
    state::Records records;
    for (const auto& grants : history) records.push_back({{records.size()}, value_of(*grants)});
    return records;
  });
  kinds.emplace(kKeptPortKind, [kept = record.kept] {
    state::Records records;
    for (const auto& [guid, port] : *kept) {
      if (!port.is_withheld)
        records.push_back(
            {{guid.value, static_cast<std::uint64_t>(port.kind)}, value_of(port.grants)});
    }
    return records;
  });
  journal.stage(std::move(kinds));
}

}  // namespace weft::sm
