#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "weft/policy/lanes.hpp"
#include "weft/policy/partitions.hpp"

namespace weft::policy {

/// Low byte first, as OpenSM orders partitions, so that hosts get the tables and paths they had.
constexpr unsigned preference(PKey key) {
  return (key.value & 0xFFU) << 8U | partition_of(key).value >> 8U;
}

/// Whether `ALL` or its like includes a kind of port.
bool covers(Ports ports, PortKind kind);

/// By preference; of a partition's two keys the full one first.
constexpr std::pair<unsigned, bool> rank_in_list(PKey key) {
  return {preference(key), !is_full_member(key)};
}

struct PortKeys {
  std::vector<PKey> all;  // by rank_in_list()
  PKey first;             // for index 0
};

/// The P_Keys that some grants give to any port, whether or not it is in the fabric.
class GrantIndex {
 public:
  /// The grants must outlive the index.
  explicit GrantIndex(std::span<const Grant> grants);

  bool names(Guid port) const { return of_guid_.contains(port); }
  PortKeys keys_of(Guid port, PortKind kind, bool is_manager = false) const;

  /// Whether every port is a full member of the default partition, and of no other.
  bool is_open() const;

 private:
  std::span<const Grant> grants_;
  std::array<std::vector<std::uint32_t>, kMemberKinds> of_kind_;
  std::vector<std::uint32_t> of_manager_;
  tsl::robin_map<Guid, std::uint32_t> of_guid_;  // the last grant that names it
  std::vector<std::uint32_t> earlier_;  // by grant: the one before it for that GUID, or itself
};

/// The ports that the differing grants name, in order. Nothing if one of those is for a kind of
/// port.
std::optional<std::vector<Guid>> list_regranted(std::span<const Grant> a, std::span<const Grant> b);

/// The most that `keys` allow in a partition: none, limited or full.
Membership membership_in(std::span<const PKey> keys, PKey partition);

}  // namespace weft::policy
