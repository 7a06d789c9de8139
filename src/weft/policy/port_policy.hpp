#pragma once

#include <tl/expected.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/fabric/virtual_ports.hpp"
#include "weft/policy/policy.hpp"

namespace weft::policy {

/// Ports that are in the same partitions, apart from the default one, are one tenant. So two that
/// only share a storage partition are not. The value is a hash of those partitions, and never zero.
enum class Tenant : std::uint64_t {};

/// Whoever holds P_Keys: an endport, or a virtual port of one.
struct Party {
  Party(PortRef endport = {}, VirtualHandle virtual_one = {})
      : port(endport), guest(std::move(virtual_one)) {}

  PortRef port;
  VirtualHandle guest;

  explicit operator bool() const { return static_cast<bool>(port); }
  friend bool operator==(const Party& a, const Party& b) {
    return a.port == b.port && (a.guest ? b.guest && a.guest->guid == b.guest->guid : !b.guest);
  }
};

Tenant tenant_with(std::span<const PKey> keys);

struct PathQuery {
  Party source;
  Party destination;
  std::optional<PKey> p_key;
  std::optional<std::uint64_t> service_id;
  std::optional<std::uint16_t> qos_class;
  std::optional<std::uint8_t> sl;
};

/// What the policy says about a path. The route may lower its MTU and rate further.
struct PathTerms {
  PKey p_key;  // as asked for, or else as in the source's table
  std::uint8_t sl = 0;
  std::uint8_t packet_life = 0;  // 0 from a port to itself
  std::optional<wire::Mtu> mtu_limit;
  std::optional<std::uint8_t> rate_limit;  // as coded in SA records
  std::string_view rule;                   // the QoS rule that matched, or empty
};

struct PathRefusal {
  enum class Cause : std::uint8_t {
    no_shared_partition,  // none at all, or not the one asked for
    partition_not_in_level,
    sl_not_in_level,
    sl_is_dropped,
  };
  Cause cause = Cause::no_shared_partition;
  std::string_view rule;
};

/// To follow "A cannot reach B: ".
std::string_view name_of(PathRefusal::Cause cause);

/// A policy applied to the endports of one topology. Immutable; no query allocates unless it
/// returns a vector. A port that is not an endport is in no partition.
class PortPolicy {
 public:
  /// `manager` is the manager's own endport. The topology need not outlive the call.
  PortPolicy(std::shared_ptr<const Policy> policy, const Topology& topology, PortRef manager);

  /// The same for the endports of `before`, whose keys it takes where no grant has changed.
  PortPolicy(std::shared_ptr<const Policy> policy, const Topology& topology,
             const PortPolicy& before);

  /// `known` if it was applied to the same endports, or else its policy applied to `topology`.
  static std::shared_ptr<const PortPolicy> reapply(const std::shared_ptr<const PortPolicy>& known,
                                                   const Topology& topology, PortRef manager);

  PortRef manager() const { return manager_; }
  const Policy& policy() const { return *policy_; }
  const std::shared_ptr<const Policy>& shared_policy() const { return policy_; }

  /// With their membership bits, in the order in which partitions are preferred for a path.
  std::span<const PKey> p_keys(const Party& party) const {
    if (party.guest) return party.guest->keys;
    const Entry& entry = entries_[index_of(party.port)];
    return {keys_.data() + entry.start, entry.count};
  }

  /// The key that belongs at index 0 of the port's table.
  PKey first_p_key(PortRef port) const { return entries_[index_of(port)].first; }

  /// The port's key for a partition, the full one if it has both; 0 if it is not a member.
  /// The membership bit of `partition` does not matter, here or below.
  PKey p_key_in(const Party& port, PKey partition) const;

  /// Whose quotas a port uses.
  Tenant tenant_of(const Party& port) const { return tenant_with(p_keys(port)); }
  /// Such as: "red" (0x0010) and "storage" (0x0030)
  std::string name_tenant_of(const Party& port) const;
  /// How many host ports each tenant has, apart from the manager's.
  const std::map<Tenant, std::size_t>& tenant_sizes() const { return tenant_sizes_; }

  /// False if each port is a full member of just one partition, so that there is nothing to
  /// enforce.
  bool isolates() const { return isolates_; }

  /// Whether both ports are members, and at least one is a full member.
  bool share(const Party& a, const Party& b, PKey partition) const {
    return can_talk(p_key_in(a, partition), p_key_in(b, partition));
  }

  /// The keys of `a` with which it can talk to `b`, one for each partition.
  std::vector<PKey> shared_p_keys(const Party& a, const Party& b) const;

  /// Whether `a` may learn about `b`: they share a partition, or are one port.
  bool may_see(const Party& a, const Party& b) const;

  tl::expected<PathTerms, PathRefusal> path(const PathQuery& query) const;

  /// The groups that must exist: those of every partition that has a member in this fabric.
  std::span<const StandingGroup> groups() const { return groups_; }

 private:
  struct Entry {
    std::uint32_t start = 0;  // in keys_
    std::uint16_t count = 0;
    PKey first;
    PortKind kind = PortKind::adapter;
    bool is_common = false;  // no grant names its port
  };

  fabric::PortIndex index_of(PortRef port) const { return topology_.index_of(port); }

  /// Without `before`, all ports count as changed.
  void assign_keys(std::span<const Grant> grants, const PortPolicy* before = nullptr,
                   std::span<const Guid> changed = {});
  void derive_from_keys();
  void keep_groups_in_use();
  void fill_port_groups();
  const QosRule* first_match(const PathQuery& query) const;
  PKey choose_p_key(const PathQuery& query, const NumberSet& allowed) const;
  bool drops(const PathQuery& query, std::uint8_t sl) const;

  std::shared_ptr<const Policy> policy_;
  Topology topology_;
  PortRef manager_;
  std::vector<Entry> entries_;  // by PortIndex
  std::vector<PKey> keys_;
  std::map<Tenant, std::size_t> tenant_sizes_;
  bool isolates_ = false;
  std::vector<StandingGroup> groups_;
  std::vector<std::vector<bool>> in_port_group_;  // by port group, then PortIndex
};

}  // namespace weft::policy
