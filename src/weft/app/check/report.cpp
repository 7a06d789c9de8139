#include "weft/app/check/report.hpp"

#include <algorithm>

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
      if (report_.adaptive) write_groups(*report_.adaptive);
    } else {
      heading("Routes", "not judged: this is the cabling alone");
    }
    write_links();
    if (report_.plan != nullptr) write_plan(*report_.plan);
    write_odd_cabling();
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
    if (report_.is_inspection && !verdict.loses_routes_in_use())
      return heading("Routes", "every one that is in use arrives");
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
    write_loop(verdict.credit_loop, on_lanes);
  }

  void write_groups(const verify::GroupVerdict& verdict) {
    heading("Adaptive", fmt::format("on {}, with up to {}: {}",
                                    count_of(verdict.adaptive_switches, "switch", "switches"),
                                    count_of(verdict.most_groups, "group"), summary(verdict)));
    for (const verify::GroupVerdict::DeadEnd& end : verdict.dead_end_examples)
      detail(fmt::format("packets for LID {} may take port {} of {}, and be lost", end.lid,
                         end.at.number, topology_.name(end.at.node)));
    write_loop(verdict.credit_loop, false);
    detail(fmt::format("bandwidth {:.3f} with the groups, in a model without queues",
                       report_.adaptive_bandwidth));
  }

  void write_loop(const std::vector<verify::LoopHop>& loop, bool on_lanes) {
    for (const verify::LoopHop& hop : loop) {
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
    const std::vector<diag::DegradedLink>& slow = report_.slow_links;
    if (slow.empty()) return heading("Slow links", "none runs below its peers");
    heading("Slow links", count_of(slow.size(), "runs below its peers", "run below their peers"));
    details(slow, slow.size(),
            [&](const diag::DegradedLink& link) { return describe(link, topology_); });
  }

  void write_plan(const diag::CablingPlan& plan) {
    constexpr std::array kHeadings{"Missing", "Extra", "Miscabled", "Too slow"};
    const auto& [departures, doubts] = report_.comparison;
    heading("Plan",
            fmt::format("{} in {}", count_of(plan.cables.size(), "cable"), printable(plan.file)));
    for (const diag::Departure::Kind kind : diag::kDepartureKinds) {
      std::vector<diag::Departure> listed;
      std::ranges::copy_if(departures, std::back_inserter(listed),
                           [&](const diag::Departure& one) { return one.kind == kind; });
      if (listed.empty()) continue;
      heading(kHeadings.at(static_cast<std::size_t>(kind)), count_of(listed.size(), "cable"));
      for (const diag::Departure& departure : listed) detail(describe(departure, topology_, plan));
    }
    if (doubts.empty()) return;
    heading("Names", count_of(doubts.size(), "does not fit one port", "do not fit one port"));
    for (const diag::Doubt& doubt : doubts) detail(describe(doubt, plan));
  }

  void write_odd_cabling() {
    const std::vector<diag::Oddity>& odd = report_.odd_cabling;
    if (odd.empty()) return;
    heading("Odd cabling", "--plan tells whether it is meant");
    details(odd, odd.size(), [](const diag::Oddity& oddity) { return oddity.text; });
  }

  std::string verdict_line() const {
    std::vector<std::string> causes;
    const auto add = [&](std::size_t count, std::string_view one, std::string_view many) {
      if (count != 0) causes.push_back(count_of(count, one, many));
    };
    add(report_.faults.size(), "fault listed above", "faults listed above");
    add(report_.comparison.departures.size(), "cable is not as planned",
        "cables are not as planned");
    add(report_.comparison.doubts.size(), "name is in doubt", "names are in doubt");
    if (report_.is_inspection) add(report_.other_slow_links().size(), "slow link", "slow links");
    if (report_.is_strict) add(report_.odd_cabling.size(), "oddity", "oddities");
    if (report_.verdict) {
      causes.push_back(summary(*report_.verdict, report_.is_inspection));
    } else {
      add(report_.lid_faults.duplicates, "duplicate LID", "duplicate LIDs");
    }
    if (report_.adaptive) causes.push_back("with the groups " + summary(*report_.adaptive));
    if (causes.empty()) causes.emplace_back("no fault in the cabling");
    return fmt::format("{}: {}", report_.grade(), fmt::join(causes, ", "));
  }

  const CheckReport& report_;
  const Topology& topology_;
  std::string text_;
};

}  // namespace

CheckReport::CheckReport(const Topology& fabric, const Inventory* inventory)
    : topology(fabric),
      lid_faults(verify::find_lid_faults(fabric)),
      slow_links(diag::find_degraded_links(fabric, inventory)) {
  for (auto& [example, text] : describe_common(slow_links, fabric))
    notes.push_back(std::move(text));
  std::erase_if(slow_links, [](const diag::DegradedLink& link) { return link.is_common; });
  if (diag::is_within_directed_reach(fabric)) return;
  notes.emplace_back(
      "No manager can bring up all of this fabric: from every switch, something is more than 63 "
      "hops away, where directed routes end.");
}

std::vector<diag::DegradedLink> CheckReport::other_slow_links() const {
  std::set<PortRef> listed;
  for (const diag::Departure& departure : comparison.departures) {
    if (departure.kind == diag::Departure::Kind::slow)
      listed.insert({departure.from, departure.to});
  }
  std::vector<diag::DegradedLink> links = slow_links;
  std::erase_if(links, [&](const diag::DegradedLink& link) { return listed.contains(link.end); });
  return links;
}

bool CheckReport::is_sound() const {
  if (!faults.empty() || !comparison.departures.empty() || !comparison.doubts.empty()) return false;
  if (adaptive && !adaptive->safe()) return false;
  // Cabling that no manager has addressed yet is not at fault for lacking LIDs.
  if (!verdict) return lid_faults.duplicates == 0;
  if (!is_inspection) return verdict->safe();
  return !verdict->loses_routes_in_use() && verdict->lid_faults.none() && !verdict->any_credit_loop;
}

std::string_view CheckReport::grade() const {
  if (!is_sound()) return "FAULTY";
  const bool has_slow_links = is_inspection && !slow_links.empty();
  return has_slow_links || (is_strict && !odd_cabling.empty()) ? "DEGRADED" : "OK";
}

Outcome print_report(const CheckReport& report, OutputFormat format) {
  return print_report_text(format == OutputFormat::json  ? report_as_json(report)
                           : format == OutputFormat::csv ? report_as_csv(report)
                                                         : ReportText(report).write(),
                           report.passes());
}

void announce_step(const Topology& topology, std::string_view doing) {
  constexpr std::size_t kEntriesWorthAWord = 10'000'000;
  const std::size_t switches = topology.switches().size();
  if (switches * topology.endports().size() < kEntriesWorthAWord) return;
  fmt::print(stderr, "{} {}...\n", doing, count_of(switches, "switch", "switches"));
}

}  // namespace weft::app
