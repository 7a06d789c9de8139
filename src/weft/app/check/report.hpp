#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/app/exit_status.hpp"
#include "weft/diag/slow_links.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/verify/quality.hpp"
#include "weft/verify/verifier.hpp"

namespace weft::app {

/// What `weft check` and `weft route` found out about a fabric.
struct CheckReport {
  /// Starts with what the cabling alone shows.
  explicit CheckReport(const Topology& fabric);

  const Topology& topology;
  verify::LidFaults lid_faults;
  std::vector<diag::SlowLink> slow_links;

  // Only if there were tables to judge.
  std::optional<verify::Verdict> verdict;
  verify::Quality quality;

  std::optional<double> route_seconds;  // verification included
  double verify_seconds = 0;

  /// Of a live fabric: silent nodes, ports that are not Active, and the like.
  std::vector<std::string> faults;
  /// Worth knowing, but no fault.
  std::vector<std::string> notes;

  bool is_sound() const;
};

/// One object, with the fields that docs/check.md promises.
std::string report_as_json(const CheckReport& report);

/// Prints a report on standard output, and returns the exit status that it calls for.
Outcome print_report(const CheckReport& report, bool as_json);
Outcome print_report_text(const std::string& text, bool is_fine);

/// Says "Routing 3,840 switches..." on standard error, if the fabric is large enough to wait for.
void announce_step(const Topology& topology, std::string_view doing);

}  // namespace weft::app
