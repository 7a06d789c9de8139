#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {
namespace {

using policy::Grant;

constexpr std::string_view kTenancyKind = "tenancy";
constexpr std::string_view kHeardKind = "master's digest";
constexpr std::string_view kPolicyKind = "policy";
constexpr std::string_view kKeptPortKind = "kept port";
// A policy is stored in pieces, so that a change of one tenant does not rewrite all the others.
constexpr std::size_t kGrantsPerPiece = 128;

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

std::span<const Grant> piece_of(std::span<const Grant> grants, std::size_t piece) {
  grants = grants.subspan(std::min(piece * kGrantsPerPiece, grants.size()));
  return grants.first(std::min(kGrantsPerPiece, grants.size()));
}

/// The key is a policy's place in the history, a piece, and for piece 0 the number of grants. Any
/// other piece is left out if the policy before has the same.
state::Records records_of_history(const KeyHistory& history) {
  state::Records records;
  std::span<const Grant> before;
  for (std::size_t index = 0; index < history.size(); ++index) {
    const std::span<const Grant> grants = *history[index];
    records.push_back({{index, 0, grants.size()}, value_of(piece_of(grants, 0))});
    for (std::size_t piece = 1; piece * kGrantsPerPiece < grants.size(); ++piece) {
      if (!std::ranges::equal(piece_of(grants, piece), piece_of(before, piece)))
        records.push_back({{index, piece}, value_of(piece_of(grants, piece))});
    }
    before = grants;
  }
  return records;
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
  auto latest = std::make_shared<std::vector<Grant>>();
  const auto take_policy = [&](const state::Record& each) {
    const auto piece = grants_in(each.value);
    if (each.key[1] == 0) {
      const auto kept = std::min<std::size_t>(each.key[2], latest->size());
      record.history.push_back(
          latest = std::make_shared<std::vector<Grant>>(
              latest->begin(), latest->begin() + static_cast<std::ptrdiff_t>(kept)));
    }
    if (!piece || each.key[1] > latest->size() / kGrantsPerPiece) return false;
    const std::size_t first = each.key[1] * kGrantsPerPiece;
    latest->resize(std::max(latest->size(), first + piece->size()));
    std::ranges::copy(*piece, std::span(*latest).subspan(first).begin());
    return true;
  };
  KeptPorts kept;
  const auto take_kept = [&](const state::Record& each) {
    const auto grants = grants_in(each.value);
    if (!grants || each.key[1] >= policy::kMemberKinds) return false;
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
  kinds.emplace(kPolicyKind, std::bind_front(records_of_history, record.history));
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
