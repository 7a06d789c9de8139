#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/policy/number_set.hpp"
#include "weft/policy/partitions.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::policy {

/// The ports that meet any one of these conditions.
struct PortGroup {
  std::string name;
  NumberSet guids;
  NumberSet partitions;
  std::vector<std::string> port_names;  // "description/P1", sorted
  std::vector<Ports> kinds;

  friend bool operator==(const PortGroup&, const PortGroup&) = default;
};

struct QosLevel {
  std::string name;
  std::optional<std::uint8_t> sl;
  std::optional<wire::Mtu> mtu_limit;
  std::optional<std::uint8_t> rate_limit;  // as coded in SA records
  std::optional<std::uint8_t> packet_life;
  NumberSet partitions;  // those that a path may use; any, if empty

  friend bool operator==(const QosLevel&, const QosLevel&) = default;
};

/// Matches a path query that meets every condition that is not empty.
struct QosRule {
  std::string name;                  // for people: "qos-policy.conf:12 (Storage targets)"
  std::vector<std::size_t> sources;  // port groups
  std::vector<std::size_t> destinations;
  bool either_end = false;  // a match of the source or of the destination is enough
  NumberSet partitions;
  NumberSet service_ids;
  NumberSet qos_classes;
  std::size_t level = 0;

  friend bool operator==(const QosRule&, const QosRule&) = default;
};

struct QosRules {
  std::vector<PortGroup> groups;
  std::vector<QosLevel> levels;
  std::vector<QosRule> rules;  // the first match counts; the last, if any, matches everything

  friend bool operator==(const QosRules&, const QosRules&) = default;
};

/// Reads qos-policy.conf; no rules if it holds only comments. What is legal but has no effect
/// goes to `remarks`.
Result<QosRules> read_qos_rules(LineReader& lines, const Partitions& partitions,
                                std::vector<std::string>& remarks);

}  // namespace weft::policy
