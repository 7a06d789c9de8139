#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/diag/cabling_plan.hpp"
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
  no_standby,
  unmanaged_port,
  port_disabled,
  stuck_counters,
  missing_cable,
  extra_cable,
  miscabled,
  plan_name,
  odd_cabling,
  lost_routes,
  credit_loop,
  lid_fault,
  no_master,
  two_masters,
  no_reports,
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
  bool is_of_many = false;  // its place is only an example

  // For whoever keeps the findings to fill in.
  double since = 0;      // seconds since 1970
  std::uint32_t id = 0;  // the same on every manager
  bool is_acknowledged = false;
};

/// What is down, left out, drained or slow.
std::vector<Finding> judge_cabling(const Chart& chart);

/// Where the cabling departs from a plan. What has been seen and is down is left to
/// judge_cabling().
std::vector<Finding> judge_against_plan(const Chart& chart, const CablingPlan& plan);
/// What find_odd_cabling() finds, as notes.
std::vector<Finding> judge_without_plan(const Chart& chart);

enum class Talk : std::uint8_t { at_all, as_full_member };

/// The host ports, up or down, that can talk to no other machine. `policy` is applied to the
/// chart's topology, and `manager` is the manager's own endport.
std::vector<PortRef> find_isolated_hosts(const Chart& chart, const policy::PortPolicy& policy,
                                         PortRef manager, Talk talk);

/// Hosts whose partitions look like a mistake. `had_company` has the GUIDs of ports that could talk
/// to some host under an earlier policy. With `has_spare_hosts`, others may be waiting for a
/// tenant.
std::vector<Finding> judge_partitions(const Chart& chart, const policy::PortPolicy& policy,
                                      PortRef manager, const std::set<Guid>& had_company,
                                      bool has_spare_hosts);

/// The GUIDs that partitions list, and that no physical or virtual port has.
std::vector<Finding> judge_members(const Chart& chart, const policy::Partitions& partitions,
                                   const fabric::VirtualAdapters& adapters);

/// What explains counters that would otherwise point to a fault.
struct Excuses {
  /// When an endport, or with port 0 a switch, last booted.
  std::map<Place, TimePoint> boots;
  /// Ports that have run a manager. After a handover, requests for the SA still arrive there.
  std::set<Guid> managers;

  bool has_booted(const Chart& chart, PortRef end, TimePoint since) const;
};

/// Rising errors and congestion.
std::vector<Finding> judge_counters(const Chart& chart, const Counters& counters, TimePoint now,
                                    const Excuses& excuses);

/// `"storage" (0x0010) as a limited member`, for each partition of an endport, or `no partition`.
std::string describe_partitions(const policy::PortPolicy& policy, const policy::Party& party);

}  // namespace weft::diag
