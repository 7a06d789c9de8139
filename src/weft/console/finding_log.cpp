#include "weft/console/finding_log.hpp"

#include <algorithm>

#include "weft/console/formats.hpp"
#include "weft/state/digest.hpp"

namespace weft::console {
namespace {

using diag::Chart;
using diag::Finding;
using diag::FindingKind;
using diag::Gravity;

// A host is a warning only between these: a boot is ordinary, and some host is always off.
constexpr double kSecondsOfBoot = 900;
constexpr double kSecondsUntilHostIsOff = 3600;

/// The same finding may change its words, as a count rises.
std::uint32_t identify(const Finding& finding) {
  const bool is_known_by_text =
      finding.kind == FindingKind::manager_fault || finding.kind == FindingKind::unmanaged_port;
  const std::string digest = state::digest_of(state::pack(
      finding.kind, finding.where.place, is_known_by_text ? finding.text : std::string()));
  std::string_view bytes = digest;
  return static_cast<std::uint32_t>(state::take_number(bytes));
}

bool has_event_of_its_own(FindingKind kind) {
  return kind == FindingKind::switch_down || kind == FindingKind::link_down ||
         kind == FindingKind::host_down || kind == FindingKind::drained ||
         kind == FindingKind::restart_needed || kind == FindingKind::reload_failed;
}

/// A switch that turns up on another cable may be another one with the same GUID. So the hosts
/// that it lacks are not taken to be booting.
bool has_moved(const Chart& before, const Chart& now, Guid guid) {
  const PortRef was = before.find({guid, 0});
  return was && std::ranges::any_of(before.topology.sockets(was.node), [&](PortRef old_end) {
           const PortRef end = now.find(before.place_of(old_end));
           return end && before.topology.is_trunk(old_end) && now.topology.port(end).peer &&
                  now.place_of(now.topology.port(end).peer) !=
                      before.place_of(before.topology.port(old_end).peer);
         });
}

Gravity gravity_of_absence(const Finding& host, const Finding* known,
                           const FindingLog::Moment& moment) {
  const double age = moment.wall_time - host.since;
  const bool is_no_boot = age >= kSecondsOfBoot ||
                          (known != nullptr ? known->gravity == Gravity::warning
                                            : has_moved(moment.earlier_chart, *moment.view.chart,
                                                        host.where.place.first));
  return is_no_boot && age < kSecondsUntilHostIsOff ? Gravity::warning : Gravity::note;
}

/// That of the finding, or of a node at either end of its cable. Null if none is running.
const orders::Acknowledgement* find_acknowledgement(const Finding& finding,
                                                    const FindingLog::Moment& moment) {
  using Of = orders::Acknowledgement::Of;
  const auto& all = moment.view.orders->acknowledgements;
  if (all.empty()) return nullptr;
  const Topology& topology = moment.view.chart->topology;
  const Place place = finding.is_of_many ? Place() : finding.where.place;
  const PortRef near = topology.find(place);
  const bool is_of_cable = near && finding.kind != FindingKind::isolated_host;
  const PortRef far = is_of_cable ? topology.port(near).peer : PortRef();
  for (const orders::Acknowledgement::Subject& subject :
       {orders::Acknowledgement::Subject(Of::finding, finding.id),
        {Of::node, place.first.value},
        {Of::node, far ? topology.node(far.node).guid.value : 0}}) {
    const auto found = all.find(subject);
    if (found != all.end() && static_cast<double>(found->second.until) > moment.wall_time)
      return &found->second;
  }
  return nullptr;
}

void mute_if_acknowledged(Finding& finding, const FindingLog::Moment& moment) {
  const orders::Acknowledgement* given = find_acknowledgement(finding, moment);
  if (given == nullptr) return;
  finding.is_acknowledged = true;
  finding.gravity = Gravity::note;
  finding.remedy = fmt::format("Acknowledged by {} until {}: {}", given->by,
                               clock_time(static_cast<double>(given->until)), given->reason);
}

}  // namespace

std::string name_of_finding(std::uint32_t id) { return fmt::format("F{:08x}", id); }

void FindingLog::inherit(const View::Findings& findings) {
  lasting_ = std::make_shared<const View::Findings>();
  inherited_.clear();
  for (const Finding& finding : findings) inherited_.emplace(finding.id, finding);
}

View::Findings FindingLog::follow(View::Findings findings, const Moment& moment, const News& news) {
  const bool has_subnet = moment.view.subnet != nullptr;
  std::multimap<std::uint32_t, const Finding*> open;
  for (const Finding& finding : open_) open.emplace(finding.id, &finding);
  // What is down outlasts a loss of contact.
  for (const Finding& finding : *lasting_) {
    if (has_subnet && !had_subnet_ && has_event_of_its_own(finding.kind))
      open.emplace(finding.id, &finding);
  }
  const auto belongs_in_log = [](const Finding& finding) {
    return finding.kind != FindingKind::manager_fault && finding.gravity != Gravity::note;
  };
  for (Finding& finding : findings) {
    finding.id = identify(finding);
    const auto own = open.extract(finding.id);
    const auto inherited = inherited_.find(finding.id);
    const Finding* known = inherited != inherited_.end() && has_subnet ? &inherited->second
                           : own                                       ? own.mapped()
                                                                       : nullptr;
    finding.since = known != nullptr ? known->since : moment.wall_time;
    if (finding.kind == FindingKind::host_down)
      finding.gravity = gravity_of_absence(finding, known, moment);
    if (has_event_of_its_own(finding.kind) || (own && own.mapped()->gravity >= finding.gravity))
      continue;
    const std::string text = finding.text + " " + finding.remedy;
    if (known == nullptr || known->gravity < finding.gravity)
      news.events.push_back({finding.gravity, finding.where, text});
    if (!belongs_in_log(finding)) continue;
    if (const auto line = relapses_.note_start(finding.id, text, moment.now))
      news.for_the_log.push_back({finding.gravity, finding.where, *line});
  }
  for (const auto& [id, finding] : open) {
    if (!has_subnet || has_event_of_its_own(finding->kind)) continue;
    news.events.push_back({Gravity::note, finding->where, "Cleared: " + finding->text});
    if (belongs_in_log(*finding) && relapses_.is_end_news(id, moment.now))
      news.for_the_log.push_back(news.events.back());
  }

  open_ = findings;
  had_subnet_ = has_subnet;
  if (has_subnet) {
    lasting_ = std::make_shared<const View::Findings>(findings);
    inherited_.clear();
  }
  for (Finding& finding : findings) mute_if_acknowledged(finding, moment);
  // The order in which nodes were found depends on where the manager is.
  std::ranges::stable_sort(findings, [](const Finding& a, const Finding& b) {
    return std::tie(b.gravity, a.kind, a.where.place) < std::tie(a.gravity, b.kind, b.where.place);
  });
  return findings;
}

}  // namespace weft::console
