#include "weft/console/key_violations.hpp"

#include "weft/base/text.hpp"
#include "weft/console/lookup.hpp"

namespace weft::console {
namespace {

constexpr std::size_t kMostKeyReports = 64;

}  // namespace

bool KeyViolations::note(Lid sender, const wire::Notice& notice, TimePoint now) {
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
  std::erase_if(reports_,
                [&](const auto& entry) { return now - entry.second.last >= diag::kErrorSpellGap; });
  const std::pair key(sender, notice.trap_number());
  if (reports_.size() == kMostKeyReports && !reports_.contains(key)) return false;
  return reports_.insert_or_assign(key, report).second;
}

std::vector<diag::Finding> KeyViolations::judge(const diag::Chart& chart, TimePoint now) const {
  std::vector<diag::Finding> found;
  for (const auto& [key, report] : reports_) {
    const auto& [sender, number] = key;
    fabric::PortRef reporter = find_lid(chart, sender);
    if (!reporter || now - report.last >= diag::kErrorSpellGap) continue;
    if (reporter.number == 0 &&
        report.switch_port <= chart.topology.node(reporter.node).port_count) {
      reporter.number = report.switch_port;
    }
    const fabric::PortRef source = find_lid(chart, report.source);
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
