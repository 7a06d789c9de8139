#include "weft/base/text.hpp"
#include "weft/diag/findings.hpp"
#include "weft/diag/odd_cabling.hpp"
#include "weft/diag/plan_comparison.hpp"

namespace weft::diag {

std::vector<Finding> judge_against_plan(const Chart& chart, const CablingPlan& plan) {
  using Kind = Departure::Kind;
  const PlanComparison compared = compare_with_plan(chart.topology, plan, {});
  std::vector<Finding> found;
  for (const Departure& departure : compared.departures) {
    const PortRef place = departure.from ? departure.from : departure.to;
    const bool is_of_cable_found = departure.kind == Kind::extra || departure.kind == Kind::slow;
    // A link that is slow by the usual rule has a finding already.
    if (is_of_cable_found && chart.facts(place).link >
                                 (departure.kind == Kind::slow ? Condition::up : Condition::unused))
      continue;
    constexpr std::array kKinds{FindingKind::missing_cable, FindingKind::extra_cable,
                                FindingKind::miscabled, FindingKind::slow_link};
    found.push_back({kKinds.at(static_cast<std::size_t>(departure.kind)), Gravity::warning,
                     place ? name_place(chart, place) : NamedPlace(),
                     describe(departure, chart.topology, plan),
                     "Mend the cabling; or else the plan, and run 'weft reload'."});
  }
  if (const std::size_t count = compared.doubts.size()) {
    found.push_back({FindingKind::plan_name,
                     Gravity::note,
                     {},
                     fmt::format("The plan has {} that fit no port or several, such as {}",
                                 count_of(count, "name"), describe(compared.doubts.front(), plan)),
                     "'weft check --plan' lists them."});
  }
  return found;
}

std::vector<Finding> judge_without_plan(const Chart& chart) {
  std::vector<Finding> found;
  for (Oddity& oddity : find_odd_cabling(chart.topology)) {
    found.push_back({FindingKind::odd_cabling, Gravity::note, name_place(chart, oddity.where),
                     std::move(oddity.text),
                     "If that is meant, give the cabling as a plan, with --plan."});
  }
  return found;
}

}  // namespace weft::diag
