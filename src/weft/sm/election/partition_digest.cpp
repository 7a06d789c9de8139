#include "weft/sm/election/partition_digest.hpp"

#include <tsl/robin_set.h>

#include <algorithm>

#include "weft/policy/grant_index.hpp"

namespace weft::sm {
namespace {

constexpr std::array<std::uint8_t, 4> kDigestTag{'w', 'e', 'f', 't'};
constexpr std::size_t kSteppedDownBit = 23 * 8 + 6;
constexpr std::size_t kCanFollowBit = 23 * 8 + 7;
constexpr std::size_t kClockBit = 32 * 8;
constexpr std::size_t kSchemeBit = 24 * 8;
constexpr std::size_t kDigestTagOffset = 28;
constexpr std::size_t kChecksumsOffset = kDigestTagOffset + kDigestTag.size();

std::size_t digest_group_of(Guid port) { return mix_bits(port.value) % PartitionDigest::kGroups; }

std::uint64_t hash_keys(std::uint64_t seed, std::span<const PKey> keys) {
  for (const PKey key : keys) seed = mix_bits(mix_bits(seed) + key.value);
  return mix_bits(seed);
}

}  // namespace

bool PartitionDigest::agrees_on(Guid port, const PartitionDigest& other) const {
  return checksums[digest_group_of(port)] == other.checksums[digest_group_of(port)];
}

void PartitionDigest::follow(const PartitionDigest& before, const PartitionDigest& after) {
  for (std::size_t group = 0; group < kGroups; ++group) {
    if (checksums[group] == before.checksums[group]) checksums[group] = after.checksums[group];
  }
}

// It depends on what ports get, and not on how or in which order a file says so.
PartitionDigest digest_partitions(std::span<const policy::Grant> grants) {
  const policy::GrantIndex index(grants);
  const std::vector<PKey> usual = index.keys_of(Guid(), policy::PortKind::adapter).all;
  std::array<std::uint64_t, PartitionDigest::kGroups> sums;
  const std::vector<PKey> of_virtual = index.keys_of(Guid(), policy::PortKind::virtual_port).all;
  sums.fill(hash_keys(1, usual) + (of_virtual != usual ? hash_keys(2, of_virtual) : 0));
  tsl::robin_set<Guid> named;
  for (const policy::Grant& grant : grants) {
    if (grant.ports != policy::Ports::one || !named.insert(grant.guid).second) continue;
    const std::vector<PKey> keys = index.keys_of(grant.guid, policy::PortKind::adapter).all;
    if (keys != usual) sums[digest_group_of(grant.guid)] += hash_keys(grant.guid.value, keys);
  }
  PartitionDigest digest;
  std::ranges::copy(sums, digest.checksums.begin());
  return digest;
}

LongSmInfo LongSmInfo::of(const wire::SmInfo& info, KeyFingerprint scheme,
                          const std::optional<PartitionDigest>& digest, const JournalSigns& signs) {
  auto result = wire::decode<LongSmInfo>(info.bytes);
  wire::write_field<KeyFingerprint>(result.bytes.data(), kSchemeBit, 32, scheme);
  wire::write_field<bool>(result.bytes.data(), kCanFollowBit, 1, signs.can_follow);
  wire::write_field<bool>(result.bytes.data(), kSteppedDownBit, 1, signs.has_stepped_down);
  if (info.state() != wire::SmState::master)
    wire::write_field<std::uint64_t>(result.bytes.data(), kClockBit, 64, signs.clock);
  if (!digest) return result;
  auto* out = std::ranges::copy(kDigestTag, &result.bytes[kDigestTagOffset]).out;
  for (const std::uint16_t checksum : digest->checksums) {
    *out++ = checksum >> 8U;
    *out++ = checksum & 0xFFU;
  }
  return result;
}

KeyFingerprint LongSmInfo::scheme() const {
  return wire::read_field<KeyFingerprint>(bytes.data(), kSchemeBit, 32);
}

JournalSigns LongSmInfo::signs() const {
  const bool is_master = info().state() == wire::SmState::master;
  return {wire::read_field<bool>(bytes.data(), kCanFollowBit, 1),
          wire::read_field<bool>(bytes.data(), kSteppedDownBit, 1),
          is_master ? 0 : wire::read_field<std::uint64_t>(bytes.data(), kClockBit, 64)};
}

std::optional<PartitionDigest> LongSmInfo::digest() const {
  if (!std::equal(kDigestTag.begin(), kDigestTag.end(), &bytes[kDigestTagOffset])) return {};
  PartitionDigest digest;
  for (std::size_t at = kChecksumsOffset; std::uint16_t& checksum : digest.checksums) {
    checksum = bytes[at] << 8U | bytes[at + 1];
    at += 2;
  }
  return digest;
}

}  // namespace weft::sm
