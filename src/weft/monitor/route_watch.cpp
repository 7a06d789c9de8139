#include "weft/monitor/route_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::monitor {
namespace {

using diag::Finding;
using diag::FindingKind;
using diag::Gravity;

// The manager needs a moment to follow a change.
constexpr Duration kManagersTime = std::chrono::seconds(2);
constexpr Duration kTimeToSecondReading = std::chrono::seconds(1);
// In a fabric that never settles, the tables are being read for a quarter of the time.
constexpr int kRestPerReading = 3;
constexpr std::size_t kMostHopsNamed = 8;

Finding describe_lost_routes(const Topology& topology, const verify::Verdict& verdict) {
  std::string text =
      fmt::format("The tables lose {} and {}.", count_of(verdict.lost_host_pairs, "host pair"),
                  count_of(verdict.lost_switch_routes - verdict.lost_idle_routes, "switch route"));
  Place place;
  if (!verdict.worst_breaks.empty()) {
    text += fmt::format(" {}.", describe(verdict.worst_breaks.front(), topology));
    place = place_of(topology, {verdict.worst_breaks.front().at.node, 0});
  }
  return {FindingKind::lost_routes,
          verdict.lost_host_pairs != 0 ? Gravity::error : Gravity::warning,
          {place},
          text,
          "See the log of the subnet manager. 'weft check' lists the routes.",
          true};
}

Finding describe_credit_loop(const Topology& topology, const verify::Verdict& verdict) {
  std::vector<std::string> hops;
  for (const verify::LoopHop& hop : verdict.credit_loop | std::views::take(kMostHopsNamed))
    hops.push_back(topology.name(hop.exit));
  return {
      FindingKind::credit_loop,
      Gravity::warning,
      {place_of(topology, verdict.credit_loop.front().exit)},
      fmt::format("The routes {} hold a credit loop of {}, which can deadlock under load: {}{}.",
                  verdict.host_credit_loop ? "between hosts" : "to or from switches",
                  count_of(verdict.credit_loop.size(), "link"), fmt::join(hops, ", "),
                  verdict.credit_loop.size() > hops.size() ? " and more" : ""),
      "Give the subnet manager a routing engine that is free of deadlock, such as updn or nue.",
      true};
}

Finding describe_lid_clash(const Topology& topology, const verify::LidFaults& lids) {
  const verify::LidClash& clash = lids.duplicate_examples.front();
  return {FindingKind::lid_fault,
          Gravity::error,
          {place_of(topology, clash.second)},
          fmt::format("{} a LID that is in use, such as LID {} on both {} and {}.",
                      count_of(lids.duplicates, "port has", "ports have"), clash.lid,
                      topology.name(clash.first), topology.name(clash.second)),
          "Have the subnet manager sweep the whole fabric, and look for a second master.",
          true};
}

std::vector<Finding> judge_reading(const Topology& topology, const diag::RouteReading& reading) {
  const verify::Verdict& verdict = reading.verdict;
  std::vector<Finding> found;
  // A table that could not be read may well have the routes.
  if (verdict.loses_routes_in_use() && reading.unread.empty())
    found.push_back(describe_lost_routes(topology, verdict));
  if (verdict.any_credit_loop) found.push_back(describe_credit_loop(topology, verdict));
  if (verdict.lid_faults.duplicates != 0)
    found.push_back(describe_lid_clash(topology, verdict.lid_faults));
  return found;
}

}  // namespace

RouteWatch::RouteWatch(mad::SmpClient& client, bool judges, mad::Task on_news, mad::Task survey)
    : client_(client),
      scheduler_(client.scheduler()),
      judges_(judges),
      on_news_(std::move(on_news)),
      survey_(std::move(survey)),
      timer_(scheduler_) {}

void RouteWatch::follow(const Sighting& sighting) {
  snapshot_ = sighting.snapshot;
  if (sighting.is_whole && std::exchange(awaits_survey_, false)) read_after(kTimeToSecondReading);
  if (std::exchange(in_use_, sighting.in_use) == in_use_) return;
  if (in_use_) return doubt();
  reader_.reset();
  timer_.stop();
  awaits_survey_ = false;
  last_seen_.clear();
  findings_.clear();
  faults_.clear();
}

void RouteWatch::doubt() {
  is_outdated_ = true;
  if (!in_use_ || !is_current()) return;
  read_after(top_lid_ ? std::max(kManagersTime, rest_until_ - scheduler_.now()) : Duration());
}

void RouteWatch::read_after(Duration delay) {
  timer_.start(delay, [this] { read(); });
}

void RouteWatch::read() {
  is_outdated_ = false;
  reader_.emplace(client_, snapshot_, judges_ ? in_use_ : nullptr,
                  [this, topology = in_use_, began = scheduler_.now()](diag::RouteReading reading) {
                    reader_.reset();
                    take(*topology, std::move(reading), scheduler_.now() - began);
                  });
}

void RouteWatch::take(const Topology& topology, diag::RouteReading reading, Duration taken) {
  auto earlier = std::exchange(rows_, {});
  for (SwitchIndex index = 0; index < topology.switches().size(); ++index) {
    const Guid guid = topology.node(topology.switches()[index]).guid;
    // A silent switch goes on forwarding as it did.
    const bool keeps_row = reading.unread.contains(index) && earlier.contains(guid);
    rows_.emplace(guid, keeps_row ? earlier.at(guid) : reading.tables.row(index));
  }
  mad::destroy_in_background(scheduler_, std::move(earlier));
  top_lid_ = reading.tables.top_lid();
  faults_ = reading.faults;

  findings_ = judge_reading(topology, reading);
  const std::set<FindingKind> seen_before = std::exchange(last_seen_, {});
  for (const Finding& finding : findings_) last_seen_.insert(finding.kind);
  const bool has_doubts = std::erase_if(findings_, [&](const Finding& each) {
                            return !seen_before.contains(each.kind);
                          }) != 0;
  has_verdict_ = has_verdict_ || !has_doubts;
  rest_until_ = scheduler_.now() + kRestPerReading * taken;
  if (has_doubts) {
    awaits_survey_ = true;
    survey_();
  } else if (is_outdated_) {
    doubt();
  }
  on_news_();
}

std::shared_ptr<const ForwardingTables> RouteWatch::tables_for(const Topology& topology) const {
  if (!top_lid_) return nullptr;
  std::vector<fabric::TableRow> rows;
  for (const NodeIndex node : topology.switches()) {
    const auto known = rows_.find(topology.node(node).guid);
    rows.push_back(known != rows_.end() ? known->second : fabric::TableRow());
  }
  return std::make_shared<const ForwardingTables>(std::move(rows), *top_lid_);
}

}  // namespace weft::monitor
