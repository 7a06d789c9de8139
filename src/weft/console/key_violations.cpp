#include "weft/console/key_violations.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/console/lookup.hpp"

namespace weft::console {
namespace {

constexpr std::size_t kMostKeyReportsPerTenant = 64;
constexpr std::size_t kMostKeyReports = 4096;

/// The port that a trap speaks of: the sender, or the port that a switch names.
PortRef find_reporter(const diag::Chart& chart, Lid sender, PortNumber switch_port) {
  PortRef reporter = find_lid(chart, sender);
  if (reporter && reporter.number == 0 &&
      switch_port <= chart.topology.node(reporter.node).port_count) {
    reporter.number = switch_port;
  }
  return reporter;
}

/// The endport that a reporter is, or stands in front of.
PortRef endport_at(const diag::Chart& chart, PortRef reporter) {
  const PortRef far = chart.topology.port(reporter).peer;
  return far && chart.topology.node(reporter.node).is_switch() ? far : reporter;
}

}  // namespace

bool KeyViolations::note(const View& view, Lid sender, const wire::Notice& notice, TimePoint now) {
  Report report{.last = now};
  switch (notice.trap_number()) {
    case wire::TrapNumber::bad_m_key:
      report.source = wire::decode<wire::BadMKeyDetails>(notice.details()).lid();
      break;
    case wire::TrapNumber::bad_p_key:
      report.p_key = PKey(wire::decode<wire::BadKeyDetails>(notice.details()).key());
      [[fallthrough]];
    case wire::TrapNumber::bad_q_key:
      report.source = wire::decode<wire::BadKeyDetails>(notice.details()).source_lid();
      break;
    case wire::TrapNumber::bad_p_key_at_switch: {
      const auto details = wire::decode<wire::SwitchPKeyDetails>(notice.details());
      report = {details.source_lid(), details.p_key(), details.port(), now};
      break;
    }
    default: return false;
  }
  const std::pair key(sender, notice.trap_number());
  const auto has_lapsed = [&](const auto& entry) {
    return now - entry.second.last >= diag::kErrorSpellGap;
  };
  if (const auto known = reports_.find(key); known != reports_.end() && !has_lapsed(*known)) {
    report.tenant = known->second.tenant;
    known->second = report;
    return false;
  }
  if (const PortRef reporter = find_reporter(*view.chart, sender, report.switch_port)) {
    const PortRef endport = endport_at(*view.chart, reporter);
    if (view.chart->is_present(endport.node)) report.tenant = view.policy->tenant_of(endport);
  }
  std::erase_if(reports_, has_lapsed);
  const std::size_t of_tenant = std::ranges::count(
      reports_, report.tenant, [](const auto& entry) { return entry.second.tenant; });
  if (of_tenant == kMostKeyReportsPerTenant || reports_.size() == kMostKeyReports) return false;
  reports_.emplace(key, report);
  return true;
}

std::vector<diag::Finding> KeyViolations::judge(const diag::Chart& chart, TimePoint now,
                                                const std::set<Guid>& managers) const {
  std::vector<diag::Finding> found;
  for (const auto& [key, report] : reports_) {
    const auto& [sender, number] = key;
    const PortRef reporter = find_reporter(chart, sender, report.switch_port);
    if (!reporter || now - report.last >= diag::kErrorSpellGap) continue;
    const PortRef source = find_lid(chart, report.source);
    // Only the master is a full member of the default partition, and hosts learn late of a
    // handover.
    const auto is_managers = [&](PortRef port) {
      return port && managers.contains(chart.topology.port(port).guid);
    };
    if (partition_of(report.p_key) == kDefaultPartition &&
        (is_managers(endport_at(chart, reporter)) || is_managers(source)))
      continue;
    diag::Finding finding{diag::FindingKind::key_violation, diag::Gravity::note,
                          name_place(chart, reporter)};
    std::string wrong_key =
        number == wire::TrapNumber::bad_m_key ? "a wrong M_Key" : "a wrong Q_Key";
    finding.remedy = "Find the program that sends them.";
    if (number == wire::TrapNumber::bad_p_key || number == wire::TrapNumber::bad_p_key_at_switch) {
      wrong_key = fmt::format("P_Key {}, which it does not accept", report.p_key);
      finding.gravity = diag::Gravity::warning;
      finding.remedy = "Compare the partitions of the two hosts with 'weft explain'.";
    }
    finding.text = fmt::format("{} gets packets{} with {}.", finding.where.name,
                               source ? " from " + chart.topology.name(source) : "", wrong_key);
    found.push_back(std::move(finding));
  }
  return found;
}

}  // namespace weft::console
