#pragma once

// What an MGID says: ff, flags, scope, a signature, and for IPoIB the P_Key and the IP group.

#include <cstdint>
#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/text.hpp"
#include "weft/policy/partitions.hpp"
#include "weft/sa/core/subnet_view.hpp"

namespace weft::sa {

inline constexpr std::uint16_t kIpv4GroupSignature = 0x401B;
inline constexpr std::uint16_t kIpv6GroupSignature = 0x601B;
inline constexpr std::uint16_t kAssignedGroupSignature = 0xA01B;

constexpr std::uint8_t flags_of(const Gid& mgid) { return mgid.prefix >> 52U & 0xFU; }
constexpr std::uint8_t scope_of(const Gid& mgid) { return mgid.prefix >> 48U & 0xFU; }
constexpr std::uint16_t signature_of(const Gid& mgid) { return mgid.prefix >> 32U & 0xFFFFU; }

constexpr bool is_ipoib(const Gid& mgid) {
  return names_group(mgid) &&
         (signature_of(mgid) == kIpv4GroupSignature || signature_of(mgid) == kIpv6GroupSignature);
}

constexpr PKey ipoib_partition_of(const Gid& mgid) {
  return partition_of(PKey(mgid.prefix >> 16U));
}

/// The group whose parameters an IPoIB group copies.
constexpr Gid broadcast_for(const Gid& mgid) {
  constexpr std::uint64_t kScope = std::uint64_t{0xF} << 48U;
  Gid broadcast = policy::broadcast_mgid(ipoib_partition_of(mgid));
  broadcast.prefix = (broadcast.prefix & ~kScope) | (mgid.prefix & kScope);
  return broadcast;
}

/// For an IPv6 solicited-node group, the lowest of those that share its MLID. Otherwise zero.
constexpr Gid solicited_node_family(const Gid& mgid) {
  const bool is_one = names_group(mgid) && signature_of(mgid) == kIpv6GroupSignature &&
                      (mgid.prefix & 0xFFFFU) == 0 && mgid.guid.value >> 24U == 0x1FF;
  return is_one ? Gid{mgid.prefix, Guid(mgid.guid.value >> 24U << 24U)} : Gid();
}

/// Whoever can talk to this key may know of the group. The name of a solicited-node group gives
/// away a host, which limited members must not see.
constexpr PKey audience_of(const Gid& mgid, PKey partition) {
  return solicited_node_family(mgid) ? partition_of(partition) : as_full_member(partition);
}

/// RDMA-CM names its UDP groups as IPoIB does, with 0x01 for the last byte of the signature.
constexpr bool names_its_partition(const Gid& mgid) {
  return is_ipoib(mgid) || signature_of(mgid) == 0x4001 || signature_of(mgid) == 0x6001;
}

/// For messages.
inline std::string group_name(const Gid& mgid, const policy::Partitions& partitions) {
  if (!mgid) return "a new multicast group";
  if (mgid != broadcast_for(mgid)) return "the multicast group " + to_string(mgid);
  const PKey partition = ipoib_partition_of(mgid);
  return partition == kDefaultPartition
             ? "the IPoIB broadcast group"
             : "the IPoIB broadcast group of partition " + partitions.name(partition);
}

}  // namespace weft::sa
