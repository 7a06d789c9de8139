#include "weft/console/view.hpp"

#include <algorithm>

namespace weft::console {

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

std::span<const PKey> View::p_keys(PortRef port) const {
  return chart->is_present(port.node) ? policy->p_keys(port) : std::span<const PKey>();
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

}  // namespace weft::console
