#pragma once

#include <map>
#include <memory>
#include <set>

#include "weft/fabric/fault.hpp"
#include "weft/orders/decisions.hpp"
#include "weft/orders/policy_in_force.hpp"

namespace weft::orders {

/// The settings of a partition's IPoIB group, and the SL of its paths.
struct PartitionQos {
  wire::Mtu mtu = wire::Mtu::bytes_2048;
  std::uint8_t rate = policy::StandingGroup().rate;
  std::uint8_t sl = 0;

  /// The defaults, for what `all` lacks.
  static PartitionQos of(const policy::Partitions& all, PKey partition);

  friend bool operator==(const PartitionQos&, const PartitionQos&) = default;
};

/// A partition that was made at run time. Of one that the file has too, only the QoS counts.
struct Partition {
  std::string name;
  bool has_ipoib = true;
  std::optional<PartitionQos> qos;
  /// When it was made. It tells this tenant from an earlier one with the same P_Key.
  Stamp founded;
};

struct Membership {
  policy::Membership level = policy::Membership::full;  // `none` overrules the file
  bool at_index_0 = false;
};

/// The operator knows of a finding, or of all that concern a node.
struct Acknowledgement {
  enum class Of : std::uint8_t { finding, node };
  /// A finding's number, or a node's GUID.
  using Subject = std::pair<Of, std::uint64_t>;

  std::uint64_t until = 0;  // seconds since 1970
  std::string by;
  std::string reason;

  friend bool operator==(const Acknowledgement&, const Acknowledgement&) = default;
};

inline auto fields_of(PartitionQos& x) { return std::tie(x.mtu, x.rate, x.sl); }
inline auto fields_of(Partition& x) { return std::tie(x.name, x.has_ipoib, x.qos, x.founded); }
inline auto fields_of(Membership& x) { return std::tie(x.level, x.at_index_0); }
inline auto fields_of(Acknowledgement& x) { return std::tie(x.until, x.by, x.reason); }

/// Nothing if the value is missing or not sound.
std::optional<Membership> membership_in(std::optional<std::string_view> value);
std::optional<Partition> partition_in(std::optional<std::string_view> value);

/// Not the default partition: without it a host cannot reach the SA.
constexpr bool is_tenant_key(std::uint64_t key) {
  return key != 0 && key < kDefaultPartition.value;
}

/// What the operator has ordered through any master. It is immutable.
struct Orders {
  /// What has not changed is taken from `before`. Nothing if some decision is not sound.
  static std::optional<Orders> of(Decisions decisions, const Orders* before = nullptr);

  Decisions decisions;
  std::uint64_t revision = 0;  // counts the changes in this run
  std::set<Place> drained;
  std::shared_ptr<const PolicyInForce> in_force;  // null until a master has had its files in force
  std::map<PKey, Partition> partitions;
  /// By port, and for each port in the order of their making.
  std::vector<policy::Grant> grants;
  std::map<Acknowledgement::Subject, Acknowledgement> acknowledgements;

  bool has_same(Topic topic, const Orders& other) const {
    return &decisions.records(topic) == &other.decisions.records(topic);
  }
  bool has_tenants_of(const Orders& other) const {
    return has_same(Topic::partition, other) && has_same(Topic::member, other);
  }

  /// The run-time partitions come after the file's, so for one port and partition they count.
  std::shared_ptr<const policy::Policy> amend(std::shared_ptr<const policy::Policy> files) const;

  /// The ports and partitions on which there has been a decision since `before`.
  std::vector<std::pair<Guid, PKey>> memberships_decided_since(const Orders& before) const;
  /// Whether a command, and not the files, has last decided on this port and partition.
  bool has_last_word_on(Guid port, PKey partition) const;
  /// Those on which the last decision was a removal.
  std::vector<std::pair<Guid, PKey>> removals() const;
};

}  // namespace weft::orders
