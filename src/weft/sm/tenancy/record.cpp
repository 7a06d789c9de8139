// The item is a list of numbers: the three flags; whether a digest was heard, and if so its
// members; the count of policies in the history, and the grants of each; then for each kept port
// its kind and its grants. A list of grants is its length, and for each grant a port GUID and a
// code.

#include "weft/sm/tenancy/record.hpp"

#include <algorithm>
#include <span>

#include "weft/base/text.hpp"
#include "weft/sm/state/stored_numbers.hpp"

namespace weft::sm {
namespace {

using policy::Grant;

constexpr std::string_view kTenancyItem = "tenancy";

void put_grants(std::vector<std::uint64_t>& numbers, std::span<const Grant> grants) {
  numbers.push_back(grants.size());
  for (const Grant& grant : grants) {
    numbers.push_back(grant.guid.value);
    numbers.push_back(grant.partition.value | static_cast<unsigned>(grant.ports) << 16U |
                      static_cast<unsigned>(grant.membership) << 20U |
                      (grant.at_index_0 ? 1U << 24U : 0));
  }
}

/// Reads past the end as zeros, and notes that.
struct NumberReader {
  std::span<const std::uint64_t> rest;
  bool is_sound = true;

  std::uint64_t take() {
    is_sound = is_sound && !rest.empty();
    if (!is_sound) return 0;
    return std::exchange(rest, rest.subspan(1)).front();
  }

  std::vector<Grant> take_grants() {
    std::vector<Grant> grants;
    for (std::uint64_t left = take(); left > 0 && is_sound; --left) {
      const Guid guid(take());
      const std::uint64_t code = take();
      grants.push_back({partition_of(PKey(code)), static_cast<policy::Ports>(code >> 16U & 7U),
                        static_cast<policy::Membership>(code >> 20U & 3U), (code >> 24U & 1U) != 0,
                        guid});
    }
    return grants;
  }
};

}  // namespace

Result<TenancyRecord> load_tenancy(Store& store) {
  const auto numbers = load_numbers(store, kTenancyItem);
  if (!numbers) return fail(numbers);
  if (numbers->empty()) return TenancyRecord();
  NumberReader reader{*numbers};
  TenancyRecord record{reader.take() != 0, reader.take() != 0, reader.take() != 0};
  if (reader.take() != 0) {
    HeardDigest& heard = record.heard.emplace();
    for (PartitionDigest* digest : {&heard.of_master, &heard.of_files})
      std::ranges::generate(digest->checksums, [&] { return reader.take(); });
    heard.is_explained = reader.take() != 0;
  }
  for (std::uint64_t left = reader.take(); left > 0 && reader.is_sound; --left) {
    record.history.push_back(std::make_shared<const std::vector<Grant>>(reader.take_grants()));
  }
  KeptPorts kept;
  while (reader.is_sound && !reader.rest.empty()) {
    KeptPort port{static_cast<policy::PortKind>(reader.take() % policy::kPortKinds),
                  reader.take_grants()};
    if (port.grants.empty()) continue;
    const Guid guid = port.grants.front().guid;
    port.name = fmt::format("the port {}", guid);
    kept.emplace(guid, std::move(port));
  }
  if (!reader.is_sound) return damaged_item(kTenancyItem);
  record.kept = std::make_shared<const KeptPorts>(std::move(kept));
  return record;
}

Result<void> save_tenancy(Store& store, const TenancyRecord& record) {
  std::vector<std::uint64_t> numbers{record.has_looked, record.has_seen_tenants,
                                     record.has_kept_tenants_apart, record.heard.has_value()};
  if (record.heard) {
    for (const PartitionDigest& digest : {record.heard->of_master, record.heard->of_files})
      std::ranges::copy(digest.checksums, std::back_inserter(numbers));
    numbers.push_back(record.heard->is_explained);
  }
  numbers.push_back(record.history.size());
  for (const auto& grants : record.history) put_grants(numbers, *grants);
  for (const auto& [guid, port] : *record.kept) {
    if (port.is_withheld) continue;
    numbers.push_back(static_cast<std::uint64_t>(port.kind));
    put_grants(numbers, port.grants);
  }
  return save_numbers(store, kTenancyItem, numbers);
}

}  // namespace weft::sm
