#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/app/output.hpp"
#include "weft/diag/odd_cabling.hpp"
#include "weft/diag/plan_comparison.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/verify/group_verifier.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {

/// What `weft check` and `weft route` found out about a fabric.
struct CheckReport {
  /// Starts with what the cabling alone shows. Only a live fabric has an inventory.
  explicit CheckReport(const Topology& fabric, const Inventory* inventory = nullptr);

  const Topology& topology;
  verify::LidFaults lid_faults;
  std::vector<diag::DegradedLink> slow_links;

  /// For `weft check`, which judges the cables too, and routes that need not be weft's.
  bool is_inspection = false;
  bool is_strict = false;
  const diag::CablingPlan* plan = nullptr;
  diag::PlanComparison comparison;
  std::vector<diag::Oddity> odd_cabling;  // only without a plan

  // Only if there were tables to judge.
  std::optional<verify::Verdict> verdict;
  verify::Quality quality;
  std::optional<verify::GroupVerdict> adaptive;
  double adaptive_bandwidth = 0;

  std::optional<double> route_seconds;  // verification included
  double verify_seconds = 0;

  /// Of a live fabric: silent nodes, ports that are not Active, and the like.
  std::vector<std::string> faults;
  /// Worth knowing, but no fault.
  std::vector<std::string> notes;

  /// Without those that the comparison with the plan lists.
  std::vector<diag::DegradedLink> other_slow_links() const;
  bool is_sound() const;
  /// "OK", "DEGRADED" or "FAULTY"
  std::string_view grade() const;
  /// Whether the exit status is 0.
  bool passes() const { return is_sound() && !(is_strict && grade() != "OK"); }
};

/// One object, with the fields that docs/check.md promises.
std::string report_as_json(const CheckReport& report);
/// A row for each cable that the installer has to look at.
std::string report_as_csv(const CheckReport& report);

/// Prints a report on standard output, and returns the exit status that it calls for.
Outcome print_report(const CheckReport& report, OutputFormat format);

/// Says "Routing 3,840 switches..." on standard error, if the fabric is large enough to wait for.
void announce_step(const Topology& topology, std::string_view doing);

}  // namespace weft::app
