#include "weft/app/sm/summary.hpp"

#include <nlohmann/json.hpp>

namespace weft::app {
namespace {

using SweepOutcome = sm::SweepReport::Outcome;

struct ManagedCounts {
  std::size_t switches = 0;
  std::size_t adapters = 0;
  std::size_t routers = 0;
  std::size_t links = 0;
};

ManagedCounts count_managed(const sm::Plan& plan) {
  ManagedCounts counts;
  for (NodeIndex node = 0; node < plan.managed.size(); ++node) {
    if (!plan.managed[node]) continue;
    const wire::NodeType type = plan.topology->node(node).type;
    ++(type == wire::NodeType::switch_node ? counts.switches
       : type == wire::NodeType::router    ? counts.routers
                                           : counts.adapters);
    for (const fabric::Port& port : plan.topology->ports(node)) counts.links += port.peer ? 1 : 0;
  }
  counts.links /= 2;
  return counts;
}

std::string_view headline_of(SweepOutcome outcome) {
  switch (outcome) {
    case SweepOutcome::up: return "SUBNET UP";
    case SweepOutcome::partly_up: return "SUBNET INCOMPLETE";
    case SweepOutcome::standing_by: return "STANDBY";
    default: return "SUBNET NOT MANAGED";
  }
}

std::string describe_managed(const sm::Plan& plan) {
  const ManagedCounts counts = count_managed(plan);
  return fmt::format("{}, {}, {}{}", count_of(counts.switches, "switch", "switches"),
                     count_of(counts.adapters, "adapter"),
                     counts.routers != 0 ? count_of(counts.routers, "router") + ", " : "",
                     count_of(counts.links, "link"));
}

}  // namespace

void SweepSummary::end_phase() {
  const Clock::time_point now = Clock::now();
  if (phase_)
    totals_.phase_seconds.at(static_cast<std::size_t>(*phase_)) += seconds(now - phase_start_);
  phase_.reset();
  phase_start_ = now;
}

void SweepSummary::on_phase(sm::Phase phase) {
  // A sweep that was abandoned never reports.
  if (phase == sm::Phase::discover) phase_.reset();
  end_phase();
  phase_ = phase;
}

mad::Task SweepSummary::finish(const sm::SweepReport& report) {
  end_phase();
  totals_.smps.gets += report.smps.gets;
  totals_.smps.sets += report.smps.sets;
  totals_.smps.retries += report.smps.retries;
  totals_.was_full = totals_.was_full || report.was_full;
  mad::Task print = [] {};
  if (report.is_news) {
    print = [this, text = as_text(report), json = json_ ? as_json(report) : ""] {
      if (log_.has_file()) log_.info("{}", text.substr(0, text.find('\n')));
      std::fputs((json_ ? json : text).c_str(), stdout);
      std::fflush(stdout);
    };
  }
  if (report.outcome != SweepOutcome::unfinished) totals_ = {};
  return print;
}

std::string SweepSummary::as_text(const sm::SweepReport& report) const {
  std::string text(headline_of(report.outcome));
  if (report.outcome == SweepOutcome::standing_by)
    return text + ": another manager has the fabric\n";
  if (report.plan) text += ": " + describe_managed(*report.plan);
  if (!report.faults.empty())
    text += fmt::format("; {} open", count_of(report.faults.size(), "fault"));
  const std::string smps = fmt::format("{}, {}, {}", count_of(totals_.smps.gets, "read"),
                                       count_of(totals_.smps.sets, "write"),
                                       count_of(totals_.smps.retries, "retry", "retries"));
  if (!report.plan) return text + "\n";
  if (!totals_.was_full)
    return fmt::format("{} ({:.1f} ms; {})\n", text, 1000 * totals_.seconds(), smps);

  const auto& [discover, plan, program] = totals_.phase_seconds;
  return fmt::format(
      "{}\n  routes  verified: {}\n"
      "  time    {:.2f} s: discover {:.2f}, route and verify {:.2f}, program {:.2f}\n"
      "  SMPs    {}\n",
      text, report.plan->verdict, totals_.seconds(), discover, plan, program, smps);
}

std::string SweepSummary::as_json(const sm::SweepReport& report) const {
  const auto& [discover, plan, program] = totals_.phase_seconds;
  nlohmann::ordered_json json{{"status", headline_of(report.outcome)},
                              {"full_sweep", totals_.was_full},
                              {"seconds",
                               {{"total", totals_.seconds()},
                                {"discover", discover},
                                {"route", plan},
                                {"program", program}}},
                              {"smps",
                               {{"reads", totals_.smps.gets},
                                {"writes", totals_.smps.sets},
                                {"retries", totals_.smps.retries}}},
                              {"faults", nlohmann::ordered_json::array()}};
  for (const Fault& fault : report.faults) json["faults"].push_back(fault.line());
  if (report.plan) {
    const ManagedCounts counts = count_managed(*report.plan);
    json["switches"] = counts.switches;
    json["adapters"] = counts.adapters;
    json["routers"] = counts.routers;
    json["links"] = counts.links;
    json["verdict"] = report.plan->verdict;
  }
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace weft::app
