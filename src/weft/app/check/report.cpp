#include "weft/app/check/report.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "weft/base/text.hpp"
#include "weft/diag/census.hpp"
#include "weft/diag/directed_reach.hpp"

namespace weft::app {
namespace {

/// One heading of the report, its value, and indented lines of detail.
class ReportText {
 public:
  explicit ReportText(const CheckReport& report) : report_(report), topology_(report.topology) {}

  std::string write() && {
    write_fabric();
    write_lids();
    if (report_.verdict) {
      write_routes(*report_.verdict);
      write_credit_loop(*report_.verdict);
      write_quality(report_.quality);
    } else {
      heading("Routes", "not judged: no tables were given, so this is the cabling alone");
    }
    write_links();
    if (!report_.faults.empty()) {
      heading("Faults", count_of(report_.faults.size(), "fault"));
      details(report_.faults, report_.faults.size(), [](const std::string& line) { return line; });
    }
    for (const std::string& note : report_.notes) heading("Note", note);
    if (report_.route_seconds) {
      heading("Time", fmt::format("{:.3f} s to route, of which {:.3f} s to verify",
                                  *report_.route_seconds, report_.verify_seconds));
    }
    heading("Verdict", verdict_line());
    return std::move(text_);
  }

 private:
  void heading(std::string_view name, std::string_view value) {
    text_ += fmt::format("{:<13}{}\n", fmt::format("{}:", name), value);
  }
  void detail(std::string_view line) { text_ += fmt::format("  {}\n", line); }

  template <class Item, class Describe>
  void details(const std::vector<Item>& items, std::size_t total, Describe describe) {
    const std::size_t shown = std::min(items.size(), verify::kMaxExamples);
    for (std::size_t i = 0; i < shown; ++i) detail(describe(items[i]));
    if (total == shown) return;
    detail(fmt::format("and {}{}", count_of(total - shown, "more", "more"),
                       items.size() == total ? "; --json lists them all" : ""));
  }

  void write_fabric() {
    const diag::Census census = diag::take_census(topology_);
    std::string line = fmt::format("{}, {}", count_of(census.switches, "switch", "switches"),
                                   count_of(census.hosts, "host port"));
    if (census.aggregation_nodes > 0) {
      line += ", " + count_of(census.aggregation_nodes, "aggregation node");
    }
    heading("Fabric", fmt::format("{}, {}", line, count_of(census.cables, "link")));
    if (census.parts > 1) {
      detail(fmt::format("it is in {} that are not cabled to each other, and so cannot talk",
                         count_of(census.parts, "part")));
    }
  }

  void write_lids() {
    const verify::LidFaults& lids = report_.lid_faults;
    if (lids.missing == topology_.endports().size()) return heading("LIDs", "none is assigned");
    if (lids.none()) return heading("LIDs", "every port has its own");
    heading("LIDs", fmt::format("{} without one, {}", count_of(lids.missing, "port"),
                                count_of(lids.duplicates, "duplicate")));
    details(lids.duplicate_examples, lids.duplicates, [&](const verify::LidClash& clash) {
      return fmt::format("LID {} is on both {} and {}", clash.lid, topology_.name(clash.first),
                         topology_.name(clash.second));
    });
    details(lids.missing_examples, lids.missing,
            [&](PortRef port) { return topology_.name(port) + " has no LID"; });
  }

  void write_routes(const verify::Verdict& verdict) {
    if (verdict.lost_switch_routes == 0) return heading("Routes", "every one arrives");
    heading("Routes",
            fmt::format("{} and {} are lost", count_of(verdict.lost_host_pairs, "host pair"),
                        count_of(verdict.lost_switch_routes, "switch route")));
    details(verdict.worst_breaks, verdict.break_count,
            [&](const verify::RouteBreak& broken) { return describe(broken, topology_); });
  }

  void write_credit_loop(const verify::Verdict& verdict) {
    const bool on_lanes = verdict.lanes > 1;
    if (on_lanes) heading("Lanes", fmt::format("{}, judged for packets of any SL", verdict.lanes));
    if (!verdict.any_credit_loop) return heading("Credit loop", "none");
    heading("Credit loop",
            fmt::format("{}, {}. {} can wait on the next for ever:",
                        count_of(verdict.credit_loop.size(), "link"),
                        verdict.host_credit_loop ? "from traffic between hosts alone"
                                                 : "only with traffic to or from switches",
                        on_lanes ? "Each" : "On one lane, each"));
    for (const verify::LoopHop& hop : verdict.credit_loop) {
      detail(fmt::format("{} -> {}, with packets for LID {}{}", topology_.name(hop.exit),
                         topology_.name(topology_.port(hop.exit).peer), hop.lid,
                         on_lanes ? fmt::format(" on lane {}", hop.lane) : ""));
    }
  }

  void write_quality(const verify::Quality& quality) {
    heading("Bandwidth",
            fmt::format("{:.3f} of line rate per flow, when each host sends to one at random",
                        quality.bandwidth));
    detail(fmt::format("{:.3f} with each link at its own rate", quality.weighted_bandwidth));
    if (!quality.busiest_exit) return;
    heading("Link load", fmt::format("at most {}, out of {}; the mean is {:.0f}",
                                     count_of(quality.max_link_load, "host pair"),
                                     topology_.name(quality.busiest_exit), quality.mean_link_load));
    heading("Stretch", fmt::format("{:.3f} times the shortest paths", quality.stretch));
  }

  void write_links() {
    const std::vector<diag::SlowLink>& slow = report_.slow_links;
    if (slow.empty()) return heading("Slow links", "none runs below its peers");
    heading("Slow links", count_of(slow.size(), "runs below its peers", "run below their peers"));
    details(slow, slow.size(),
            [&](const diag::SlowLink& link) { return describe(link, topology_); });
  }

  std::string verdict_line() const {
    std::string line = "no fault in the cabling";
    if (report_.verdict) {
      line = summary(*report_.verdict);
    } else if (!report_.is_sound()) {
      line = count_of(report_.lid_faults.duplicates, "duplicate LID");
    }
    if (!report_.faults.empty())
      line = count_of(report_.faults.size(), "fault") + " listed above, " + line;
    return (report_.is_sound() ? "OK: " : "FAULTY: ") + line;
  }

  const CheckReport& report_;
  const Topology& topology_;
  std::string text_;
};

}  // namespace

CheckReport::CheckReport(const Topology& fabric)
    : topology(fabric),
      lid_faults(verify::find_lid_faults(fabric)),
      slow_links(diag::find_slow_links(fabric)) {
  if (diag::is_within_directed_reach(fabric)) return;
  notes.emplace_back(
      "No manager can bring up all of this fabric: from every switch, something is more than 63 "
      "hops away, where directed routes end.");
}

bool CheckReport::is_sound() const {
  // Cabling that no manager has addressed yet is not at fault for lacking LIDs.
  return faults.empty() && (verdict ? verdict->safe() : lid_faults.duplicates == 0);
}

Outcome print_report(const CheckReport& report, bool as_json) {
  return print_report_text(as_json ? report_as_json(report) : ReportText(report).write(),
                           report.is_sound());
}

Outcome print_report_text(const std::string& text, bool is_fine) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    return fail("cannot write the report: {}", std::strerror(errno));
  }
  return is_fine ? ExitStatus::fine : ExitStatus::fabric_fault;
}

void announce_step(const Topology& topology, std::string_view doing) {
  constexpr std::size_t kEntriesWorthAWord = 10'000'000;
  const std::size_t switches = topology.switches().size();
  if (switches * topology.endports().size() < kEntriesWorthAWord) return;
  fmt::print(stderr, "{} {}...\n", doing, count_of(switches, "switch", "switches"));
}

}  // namespace weft::app
