#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::policy {

inline constexpr std::uint32_t kIpoibQKey = 0x0B1B;
inline constexpr std::uint8_t kLinkLocalScope = 2;

/// IPoIB has no carrier in a partition until this group exists.
constexpr Gid broadcast_mgid(PKey partition) {
  return {0xFF12'401B'0000'0000 | std::uint64_t{as_full_member(partition).value} << 16U,
          Guid(0xFFFF'FFFF)};
}

/// A multicast group that exists whether or not it has members.
struct StandingGroup {
  Gid mgid;    // complete, with the scope and, for an IP group, the P_Key
  PKey p_key;  // of a full member
  std::uint32_t q_key = 0;
  std::uint32_t flow_label = 0;
  wire::Mtu mtu = wire::Mtu::bytes_2048;
  std::uint8_t rate = 3;  // as coded in SA records: 10 Gb/s
  std::uint8_t sl = 0;
  std::uint8_t traffic_class = 0;

  std::uint8_t scope() const { return mgid.prefix >> 48U & 0xFU; }
  std::uint8_t hop_limit() const { return scope() == kLinkLocalScope ? 0 : 255; }

  friend bool operator==(const StandingGroup&, const StandingGroup&) = default;
};

struct Partition {
  PKey key;          // without the membership bit
  std::string name;  // already printable(); may be empty
  std::uint8_t sl = 0;

  friend bool operator==(const Partition&, const Partition&) = default;
};

/// No file can say `none`. It takes back what earlier grants gave.
enum class Membership : std::uint8_t { limited, full, both, none };
/// "both" counts as "full".
constexpr std::string_view name_of(Membership level) {
  if (level == Membership::none) return "none";
  return level == Membership::limited ? "limited" : "full";
}

enum class Ports : std::uint8_t { one, all, adapters, switches, routers, manager, virtual_ports };

/// Puts ports into a partition. Of the grants that name one port and partition, the last counts.
struct Grant {
  PKey partition;
  Ports ports = Ports::all;
  Membership membership = Membership::limited;
  bool at_index_0 = false;
  Guid guid;  // for Ports::one

  friend bool operator==(const Grant&, const Grant&) = default;
};

struct Partitions {
  std::vector<Partition> partitions;  // by key; the default partition is always there
  std::vector<Grant> grants;
  std::vector<StandingGroup> groups;
  bool is_assumed = false;  // no file says so

  const Partition* find(PKey key) const;

  /// For messages: `"storage" (0x0010)`, or just the key.
  std::string name(PKey key) const;

  friend bool operator==(const Partitions&, const Partitions&) = default;
};

/// With the settings of a partition that has just the flag `ipoib`.
StandingGroup broadcast_group(PKey partition);

/// For a site with no partition file: one partition with IPoIB, and every port a full member.
Partitions open_partitions();

/// The options that change what a partition file means.
struct PartitionDialect {
  bool qos = false;               // without it, a partition's sl= has no effect
  bool both_memberships = false;  // without it, "both" means "full"
};

/// Reads partitions.conf; nothing if it holds only comments. What is legal but has no effect, or
/// a surprising one, goes to `remarks`.
Result<std::optional<Partitions>> read_partitions(LineReader& lines, PartitionDialect dialect,
                                                  std::vector<std::string>& remarks);

}  // namespace weft::policy
