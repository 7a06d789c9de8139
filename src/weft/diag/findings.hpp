#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/diag/chart.hpp"
#include "weft/diag/counters.hpp"
#include "weft/policy/port_policy.hpp"

namespace weft::diag {

/// A note leaves the fabric healthy.
enum class Gravity : std::uint8_t { note, warning, error };

std::string_view name_of(Gravity gravity);

enum class FindingKind : std::uint8_t {
  manager_fault,
  switch_down,
  link_down,
  host_down,
  link_unused,
  drained,
  drained_in_use,
  slow_link,
  link_errors,
  old_errors,
  congestion,
  no_counters,
  isolated_host,
  odd_partition,
  unknown_member,
  key_violation,
  restart_needed,
  reload_failed,
};

std::string_view name_of(FindingKind kind);

/// A place with the name that it had. It is false for the fabric as a whole.
struct NamedPlace {
  Place place;
  std::string name;

  explicit operator bool() const { return static_cast<bool>(place.first); }
};

NamedPlace name_place(const Chart& chart, PortRef ref);
/// By its GUID if it is not on the chart.
NamedPlace name_place(const Chart& chart, const Place& place);

/// Something that an operator should know, for as long as it holds.
struct Finding {
  FindingKind kind{};
  Gravity gravity = Gravity::warning;
  NamedPlace where;
  std::string text;
  std::string remedy;
  double since = 0;  // seconds since 1970; for whoever keeps the findings to fill in
};

/// What is down, left out, drained or slow.
std::vector<Finding> judge_cabling(const Chart& chart);

/// Hosts whose partitions look like a mistake. `manager` is the manager's own endport.
std::vector<Finding> judge_partitions(const Chart& chart, const policy::PortPolicy& policy,
                                      PortRef manager);

/// Rising errors and congestion.
std::vector<Finding> judge_counters(const Chart& chart, const Counters& counters, TimePoint now);

/// `"storage" (0x0010) as a limited member`, for each partition of an endport, or `no partition`.
std::string describe_partitions(const policy::PortPolicy& policy, PortRef endport);

}  // namespace weft::diag
