#include "weft/console/composition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/console/cabling_events.hpp"
#include "weft/console/replacements.hpp"
#include "weft/diag/drains.hpp"
#include "weft/diag/key_changes.hpp"

namespace weft::console {
namespace {

using diag::Chart;
using diag::Finding;
using diag::FindingKind;
using diag::Gravity;

constexpr std::size_t kMostNamesLogged = 4;
constexpr std::size_t kMostEventsAtOnce = 200;
constexpr std::size_t kMostLinesLogged = 8;

template <class T>
void append(std::vector<T>& to, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(to));
}

void keep_gravest(std::vector<Event>& events, std::size_t most) {
  if (events.size() <= most) return;
  std::ranges::stable_sort(events, std::greater(), &Event::gravity);
  const Event rest{events[most].gravity,
                   {},
                   fmt::format("And {}.", count_of(events.size() - most, "more change"))};
  events.resize(most);
  events.push_back(rest);
}

bool looks_the_same(const Chart& a, const Chart& b) {
  if (a.nodes.size() != b.nodes.size() || a.links != b.links) return false;
  const auto same_port = [](const fabric::Port& x, const fabric::Port& y) {
    return x.peer == y.peer && x.lid == y.lid && x.rate == y.rate;
  };
  for (NodeIndex node = 0; node < a.nodes.size(); ++node) {
    const fabric::Node& x = a.topology.node(node);
    const fabric::Node& y = b.topology.node(node);
    if (x.guid != y.guid || x.description != y.description ||
        a.nodes[node].condition != b.nodes[node].condition ||
        !std::ranges::equal(a.topology.ports(node), b.topology.ports(node), same_port)) {
      return false;
    }
  }
  return std::ranges::equal(a.ports, b.ports, {}, &Chart::PortFacts::link, &Chart::PortFacts::link);
}

/// The switch port of a host that the fault may only show to be starting up; or none.
PortRef booting_host_at(const Fault& fault, const Chart& chart) {
  const PortRef place = fault.may_be_boot ? chart.find(fault.place) : PortRef();
  if (!place) return {};
  const auto ports = chart.topology.ports(place.node);
  if (chart.topology.node(place.node).is_host()) {
    const auto cabled =
        std::ranges::find_if(ports, [](const fabric::Port& port) { return !!port.peer; });
    return cabled != ports.end() ? cabled->peer : PortRef();
  }
  const PortRef far = ports[place.number].peer;
  return far && chart.topology.node(far.node).is_host() ? place : PortRef();
}

Finding finding_from(const Fault& fault, const Chart& chart, bool is_whole) {
  return {FindingKind::manager_fault,
          is_whole && !fault.is_error ? Gravity::warning : Gravity::error,
          diag::name_place(chart, fault.place), fault.text,
          fault.remedy.empty() ? "Mend the cause. The manager then tries again by itself."
                               : fault.remedy};
}

/// A host that has a link but does not answer yet is still down, and has been since it went.
void add_faults(std::vector<Finding>& findings, const Chart& chart, const Ingredients& from) {
  std::set<Place> booting;
  std::vector<Finding> added;
  for (const Fault& fault : from.standing.faults) {
    Finding& finding = added.emplace_back(finding_from(fault, chart, from.is_whole));
    if (const PortRef socket = booting_host_at(fault, chart)) {
      finding.kind = FindingKind::host_down;
      finding.where = name_place(chart, socket);
      booting.insert(finding.where.place);
    }
  }
  for (const Fault& note : from.standing.notes)
    added.emplace_back(finding_from(note, chart, true)).gravity = Gravity::note;
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::host_down && booting.contains(finding.where.place);
  });
  append(findings, std::move(added));
}

/// A fault of the manager says why a link is not used.
void drop_explained_links(std::vector<Finding>& findings, const Chart& chart,
                          const Ingredients& from) {
  std::set<Place> explained = from.young_links;
  for (const Fault& fault : from.standing.faults) explained.insert(fault.place);
  const auto is_explained = [&](PortRef end) {
    return explained.contains(chart.place_of(end)) ||
           explained.contains(chart.place_of({end.node, 0}));
  };
  const bool lacks_master =
      std::ranges::count(from.watched_findings, FindingKind::no_master, &Finding::kind) != 0;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.kind != FindingKind::link_unused) return false;
    const PortRef end = chart.find(finding.where.place);
    return lacks_master || is_explained(end) || is_explained(chart.topology.port(end).peer);
  });
}

std::set<Guid> find_newly_isolated(const Chart& chart, const policy::PortPolicy& before,
                                   const policy::PortPolicy& now, PortRef manager) {
  std::set<Guid> found;
  for (const diag::Talk talk : {diag::Talk::at_all, diag::Talk::as_full_member}) {
    const std::vector<PortRef> isolated = find_isolated_hosts(chart, now, manager, talk);
    if (isolated.empty()) continue;
    std::set<PortRef> cut_off(isolated.begin(), isolated.end());
    for (const PortRef port : find_isolated_hosts(chart, before, manager, talk))
      cut_off.erase(port);
    for (const PortRef port : cut_off) found.insert(chart.topology.port(port).guid);
  }
  return found;
}

/// Nothing tells what the other manager's operator has meant.
std::vector<Finding> judge_watched_partitions(const Chart& chart,
                                              const policy::PortPolicy& policy) {
  std::vector<Finding> found = diag::judge_partitions(chart, policy, policy.manager(), {}, true);
  for (Finding& finding : found)
    finding.remedy = "If that is not meant, correct the partitions at the master.";
  return found;
}

/// Counters are read in the default partition, whose limited members do not answer each other.
void blame_own_membership(std::vector<Finding>& findings, const View& view) {
  const auto mute = std::ranges::find(findings, FindingKind::no_counters, &Finding::kind);
  if (mute == findings.end()) return;
  const Inventory& inventory = view.subnet->inventory;
  const auto keys = view.p_keys(inventory.endport_of(inventory.local));
  if (std::ranges::count(keys, as_full_member(kDefaultPartition)) != 0) return;
  mute->gravity = Gravity::warning;
  mute->remedy = "Make this port a full member of the default partition, so that it may ask them.";
}

std::vector<Finding> judge_plan(const Chart& chart, const Ingredients& from) {
  if (from.cabling_plan) return judge_against_plan(chart, *from.cabling_plan);
  return from.notes_odd_cabling ? judge_without_plan(chart) : std::vector<Finding>();
}

std::vector<Finding> judge_reload(const ReloadState& reload) {
  std::vector<Finding> found;
  if (!reload.failure.empty()) {
    found.push_back({FindingKind::reload_failed,
                     Gravity::warning,
                     {},
                     "The last reload failed: " + reload.failure,
                     "Correct the file, then run 'weft reload'."});
  }
  if (!reload.awaiting_restart.empty()) {
    found.push_back({FindingKind::restart_needed,
                     Gravity::warning,
                     {},
                     fmt::format("Changed in the options, but not in force: {}.",
                                 fmt::join(reload.awaiting_restart, ", ")),
                     "Restart the manager, or undo the change and run 'weft reload'."});
  }
  return found;
}

}  // namespace

std::vector<Finding> Composer::follow_policy(const Ingredients& from, const Chart& chart,
                                             Work& work) {
  const PortRef manager = from.policy->manager();
  const orders::Orders& orders = *from.standing.orders;
  auto earlier = std::exchange(work.view.charted_policy,
                               policy::PortPolicy::reapply(from.policy, chart.topology, manager));
  const policy::PortPolicy& now = *work.view.charted_policy;
  if (!earlier && from.first_grants && *from.first_grants != now.policy().partitions.grants) {
    auto found = std::make_shared<policy::Policy>(now.policy());
    found->partitions.grants = *from.first_grants;
    earlier = std::make_shared<const policy::PortPolicy>(found, chart.topology, manager);
  }
  if (earlier && earlier->shared_policy() != now.shared_policy()) {
    earlier = policy::PortPolicy::reapply(earlier, chart.topology, manager);
    const policy::PortPolicy& before = *earlier;
    bool is_from_files = false;
    for (const diag::KeyChange& change : diag::list_key_changes(chart.topology, before, now)) {
      const bool was_ordered =
          work.view.is_watched || std::ranges::all_of(change.ports, [&](PortRef port) {
            return orders.has_last_word_on(chart.topology.port(port).guid, change.partition);
          });
      is_from_files = is_from_files || !was_ordered;
      work.events.push_back({change.is_loss() && !was_ordered ? Gravity::warning : Gravity::note,
                             name_place(chart, change.ports.front()),
                             describe_key_change(chart.topology, change, kMostNamesLogged)});
      work.for_the_log.push_back(work.events.back());
    }
    if (is_from_files) had_company_.merge(find_newly_isolated(chart, before, now, manager));
  }
  if (work.view.is_watched) return judge_watched_partitions(chart, now);
  // Where hosts are moved between tenants at run time, it is no mistake that some are in none.
  return diag::judge_partitions(chart, now, manager, had_company_,
                                !orders.decisions.records(orders::Topic::member).empty());
}

void Composer::redraw(const Ingredients& from, const View& previous, Work& work) {
  View& view = work.view;
  if (from.forget) last_chart_ = std::make_shared<const Chart>();
  std::optional<Chart> chart;
  if (from.subnet) {
    const diag::ChartInput input{*from.subnet, *from.reachable, from.drained_in_plan, *from.names};
    if (previous.subnet && !from.forget && !from.redraw)
      chart = follow_chart(input, *last_chart_,
                           {*previous.subnet, *previous.reachable, charted_drains_, *from.names});
    if (!chart) chart = draw_chart(input, *last_chart_);
  }
  view.chart = std::make_shared<const Chart>(std::move(chart).value_or(Chart()));
  const auto& changed_links = view.chart->changed_links;
  if (!changed_links) view.hosts = std::make_shared<const HostFinder>(view.chart);
  if (changed_links ? !changed_links->empty() : !looks_the_same(*view.chart, *previous.chart)) {
    // From the clock, so that a restart does not repeat a version.
    view.topology_version =
        std::max(previous.topology_version + 1, static_cast<std::uint64_t>(from.wall_time * 1000));
  }
  view.census = {};
  chart_findings_.clear();
  if (from.forget) had_company_.clear();
  if (!from.subnet) return view.charted_policy.reset();

  const std::shared_ptr<const Chart> earlier = std::exchange(last_chart_, view.chart);
  charted_drains_ = from.drained_in_plan;
  view.census = changed_links ? previous.census : diag::take_census(*from.subnet->topology);
  if (changed_links)
    view.census.cables -=
        lost_trunks(*previous.subnet->topology, *from.subnet->topology)->size() / 2;
  chart_findings_ = diag::judge_cabling(*view.chart);
  if (!changed_links || from.policy->shared_policy() != view.charted_policy->shared_policy())
    policy_findings_ = follow_policy(from, *view.chart, work);
  append(chart_findings_, policy_findings_);
  if (!changed_links || (!changed_links->empty() && !plan_findings_.empty()))
    plan_findings_ = judge_plan(*view.chart, from);
  append(chart_findings_, plan_findings_);
  if (!changed_links) {
    const std::vector<Event> replaced = list_replacements(*earlier, view);
    append(work.events, replaced);
    append(work.for_the_log, replaced);
  }
  for (const Place& part : view.drained) {
    chart_findings_.push_back(diag::describe_drained(
        *view.chart, part, from.subnet->inventory.local, from.plan && from.plan->is_held(part)));
  }
  if (previous.subnet) {
    const std::vector<Event> changes = list_cabling_events(
        *previous.chart, *view.chart, {from.fresh_boots, *from.excuses, from.now});
    // A manager logs them as it sweeps.
    if (view.is_watched) append(work.for_the_log, changes);
    return append(work.events, changes);
  }
  work.events.push_back(
      {.text = fmt::format("{} {} and {}.", view.is_watched ? "Watching" : "Managing",
                           count_of(view.census.switches, "switch", "switches"),
                           count_of(view.census.hosts, "host port"))});
}

void Composer::inherit(History::Past past) {
  last_chart_ = std::move(past.chart);
  had_company_ = std::move(past.cut_off_hosts);
  findings_.inherit(past.findings);
}

Composer::Work Composer::compose(const Ingredients& from, const View& previous) {
  const Standing& standing = from.standing;
  Work work{.view = previous};
  View& view = work.view;
  view.state = standing.state;
  view.managers = standing.managers;
  view.totals = from.totals;
  view.reload = from.reload;
  view.drained = standing.drained;
  view.orders = standing.orders;
  view.files = standing.files;
  view.wanted = standing.wanted;
  view.counters = from.counters;
  view.faults = standing.faults;
  view.is_reading_routes = standing.is_reading_routes;
  view.virtual_adapters = standing.virtual_adapters;
  view.has_sweep_failed = from.has_sweep_failed;
  view.subnet = from.subnet;
  view.plan = from.plan;
  view.policy = from.policy;
  view.reachable = from.reachable;
  view.now = from.now;
  if (view.state != previous.state) {
    work.events.push_back({.text = fmt::format("This manager is now {}.", name_of(view.state))});
  }
  std::ranges::copy_if(from.remarks, std::back_inserter(work.events), [&](const Event& remark) {
    return std::ranges::count(standing.faults, remark.text, &Fault::line) == 0;
  });
  const std::shared_ptr<const Chart> earlier_chart = last_chart_;
  if (from.redraw || from.forget || view.subnet != previous.subnet ||
      view.drained != previous.drained) {
    redraw(from, previous, work);
  }

  const Chart& chart = *view.chart;
  if (view.plan) view.managers.front().name = chart.topology.name(view.subnet->inventory.local);
  if (view.counters->round > previous.counters->round) {
    view.load_history = std::make_shared<const LoadHistory>(
        previous.load_history->with_poll(view, previous, from.wall_time));
  }
  std::vector<Finding> findings = chart_findings_;
  drop_explained_links(findings, chart, from);
  if (view.charted_policy && !view.is_watched) {
    // Virtual ports come and go between two drawings of the chart.
    if (view.charted_policy != previous.charted_policy || view.chart != previous.chart ||
        view.virtual_adapters != previous.virtual_adapters)
      member_findings_ = diag::judge_members(chart, view.charted_policy->policy().partitions,
                                             *view.virtual_adapters);
    append(findings, member_findings_);
  }
  for (Finding finding : from.watched_findings) {
    finding.where = name_place(chart, finding.where.place);
    findings.push_back(std::move(finding));
  }
  add_faults(findings, chart, from);
  if (standing.lost_partner) findings.push_back(describe_loss(*standing.lost_partner));
  append(findings, diag::judge_counters(chart, *view.counters, from.now, *from.excuses));
  if (view.is_watched) blame_own_membership(findings, view);
  append(findings, from.violations.judge(chart, from.now, from.excuses->managers));
  append(findings, judge_reload(view.reload));
  append(findings, judge_unmanaged_ports(from.unmanaged_ports, view));
  view.findings = std::make_shared<const View::Findings>(
      findings_.follow(std::move(findings), {view, *earlier_chart, from.now, from.wall_time},
                       {work.events, work.for_the_log}));

  keep_gravest(work.events, kMostEventsAtOnce);
  keep_gravest(work.for_the_log, kMostLinesLogged);
  for (Event& event : work.events) event.time = from.wall_time;
  return work;
}

}  // namespace weft::console
