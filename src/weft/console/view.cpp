#include "weft/console/view.hpp"

#include <algorithm>

namespace weft::console {

void Histogram::add(double value) {
  for (std::size_t i = 0; i < kBounds.size(); ++i) up_to.at(i) += value <= kBounds.at(i) ? 1 : 0;
  ++count;
  sum += value;
}

std::string_view View::role() const {
  if (is_monitor()) return "watching";
  return state == wire::SmState::not_active ? "inactive" : name_of(state);
}

bool View::is_healthy() const {
  const bool is_at_work = state == wire::SmState::standby || policy != nullptr;
  return is_at_work && (findings->empty() || findings->front().gravity == diag::Gravity::note);
}

std::span<const diag::Finding> View::listed_findings() const {
  return std::span(*findings).first(std::min(findings->size(), kMostListed));
}

const diag::PortCounters* View::counters_of(PortRef port) const {
  return counters->find(chart->topology.node(port.node).guid, port.number);
}

diag::PortCounters::Rates View::rates_of(PortRef port) const {
  const diag::PortCounters* read = counters_of(port);
  const bool is_down = chart->facts(port).link == diag::Condition::down;
  return read != nullptr && !is_down ? read->rates() : diag::PortCounters::Rates{};
}

std::uint64_t View::recent_errors_of(PortRef port) const {
  const diag::PortCounters* read = counters_of(port);
  return read != nullptr ? read->recent_errors(now) : 0;
}

diag::PortCounters::Rates View::rates_of_cable(PortRef end) const {
  const auto near = rates_of(end);
  const auto far = rates_of(chart->topology.port(end).peer);
  return {std::max(near.sent, far.received), std::max(far.sent, near.received),
          std::max(near.waiting, far.waiting), near.errors_per_minute + far.errors_per_minute};
}

std::span<const PKey> View::p_keys(const policy::Party& party) const {
  return chart->is_present(party.port.node) ? policy->p_keys(party) : std::span<const PKey>();
}

std::vector<const diag::Finding*> View::findings_on(PortRef port) const {
  const PortRef far = chart->topology.port(port).peer;
  const Place near_place = chart->place_of(port);
  const Place far_place = chart->place_of(far ? far : port);
  std::vector<const diag::Finding*> found;
  for (const diag::Finding& finding : listed_findings()) {
    const Place& place = finding.where.place;
    if (place == near_place || place == far_place) found.push_back(&finding);
  }
  return found;
}

std::shared_ptr<const View> View::without_routes() const {
  auto copy = std::make_shared<View>(*this);
  copy->subnet.reset();
  copy->plan.reset();
  return copy;
}

View with_fabric(const View& standby, const View& watched) {
  View view = watched;
  view.state = standby.state;
  view.started = standby.started;
  view.managers = standby.managers;
  View::Findings findings = *standby.findings;
  // What is wrong with the fabric is for the master to raise an alarm about.
  for (const diag::Finding& finding : *watched.findings)
    findings.emplace_back(finding).gravity = diag::Gravity::note;
  view.findings = std::make_shared<const View::Findings>(std::move(findings));
  return view;
}

}  // namespace weft::console
