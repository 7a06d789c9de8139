#pragma once

#include <array>
#include <optional>
#include <span>

#include "weft/policy/partitions.hpp"
#include "weft/sm/keys/key_scheme.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::sm {

/// Checksums of the P_Keys that a policy gives, by which a standby learns that the master's
/// partitions differ from its own, even for hosts that are switched off. Port GUIDs are hashed into
/// groups, with a checksum for each, so that one host's change casts doubt on few others.
struct PartitionDigest {
  static constexpr std::size_t kGroups = 16;

  std::array<std::uint16_t, kGroups> checksums{};

  /// If so, both policies give this port the same keys, but for one chance in 65,536.
  bool agrees_on(Guid port, const PartitionDigest& other) const;

  /// Takes the checksums of `after` for the groups in which it agrees with `before`.
  void follow(const PartitionDigest& before, const PartitionDigest& after);

  friend bool operator==(const PartitionDigest&, const PartitionDigest&) = default;
};

PartitionDigest digest_partitions(std::span<const policy::Grant> grants);

/// What a weft says of itself beyond SMInfo.
struct JournalSigns {
  bool can_follow = false;        // or lead
  bool has_stepped_down = false;  // and does not want the fabric back
  std::uint64_t clock = 0;        // see Fellows; a master does not say
};

/// The whole data of an SMInfo SMP. Other managers ignore the bytes after the attribute's 21. A
/// weft master puts "weft" at byte 28, and the checksums of its digest after that, big-endian.
/// Every weft puts the fingerprint of its M_Keys at byte 24, and the flags of its JournalSigns in
/// byte 23. One that is not master puts their clock at byte 32.
struct LongSmInfo : wire::Layout<64> {
  static constexpr wire::AttributeId kId = wire::SmInfo::kId;
  static constexpr std::string_view kName = wire::SmInfo::kName;

  static LongSmInfo of(const wire::SmInfo& info, KeyFingerprint scheme,
                       const std::optional<PartitionDigest>& digest,
                       const JournalSigns& signs = {});

  wire::SmInfo info() const { return wire::decode<wire::SmInfo>(bytes); }
  /// 0 if it does not say.
  KeyFingerprint scheme() const;
  std::optional<PartitionDigest> digest() const;
  JournalSigns signs() const;
};

}  // namespace weft::sm
