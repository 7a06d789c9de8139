#include "weft/sm/sweep/notes.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t kMostChangesLogged = 8;

void explain_new_virtual_lids(Log& log, const Plan& plan) {
  const VirtualPlan& planned = *plan.virtual_ports;
  std::vector<const VirtualPort*> ports;
  for (const auto& adapter : *planned.adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      if (port->is_active() && port->needs_lid && port->lid != planned.lids->of(*port) &&
          port->lid != VirtualLids::kParking)
        ports.push_back(port.get());
    }
  }
  if (ports.empty()) return;
  log.warning(
      "The virtual port {} loses LID {}, which is another port's or is not valid here{}. "
      "Connections to the old LID break.",
      ports[0]->guid, ports[0]->lid,
      ports.size() > 1 ? fmt::format(" ({} alike)", count_of(ports.size() - 1, "more port")) : "");
}

}  // namespace

void note_cabling_changes(Context& context, const CablingChanges& changes,
                          const Topology& topology) {
  LinkHealth& health = context.health;
  const TimePoint now = context.scheduler.now();
  health.expire(now);
  for (const CableChange& change : changes.cables) {
    if (context.has_published() && change.kind != CableChange::Kind::up &&
        context.master()->taken_down.erase(change.cable) == 0)
      health.note_down(change.cable, change.far);
  }
  health.note_boots(changes.boots);
  for (const CableChange& change : changes.cables) {
    if (change.kind != CableChange::Kind::down)
      health.note_up(change.cable, change.name, change.is_trunk, now);
  }
  if (!context.has_published()) return;

  for (Observer* observer : context.observers) observer->on_boots(changes.boots);
  const std::vector<std::string> lines =
      describe_changes(changes, topology, health, context.archivist->lids());
  for (std::size_t i = 0; i < std::min(lines.size(), kMostChangesLogged); ++i)
    context.log.info("{}", lines[i]);
  if (lines.size() > kMostChangesLogged)
    context.log.info("And {}.", count_of(lines.size() - kMostChangesLogged, "more change"));
  if (!lines.empty()) context.agenda.has_news = true;
}

void explain_plan(Log& log, const Plan& plan, const Plan* previous, const Transition& transition) {
  if (!plan.rejected_repair.empty())
    log.error("The verifier rejected a repair ({}), so all routes are made afresh. {}",
              plan.rejected_repair, kReportBug);
  for (const std::string& cut : plan.cuts) {
    if (!previous || std::ranges::count(previous->cuts, cut) == 0) log.warning("{}", cut);
  }
  if (const std::size_t paused = transition.paused_entries()) {
    log.info("Pausing {} while the tables change, since no order of writes is free of deadlock{}.",
             count_of(paused, "route"),
             plan.reordered ? " (the order of the switches has changed)" : "");
  }
}

void explain_new_lids(Log& log, const Plan& plan, const Plan* previous,
                      const discover::Snapshot& snapshot) {
  if (plan.lost_trunks) return;
  if (!previous || previous->virtual_ports->lids->entries != plan.virtual_ports->lids->entries)
    explain_new_virtual_lids(log, plan);
  const Topology& found = snapshot.topology;
  const auto was_planned = [&](PortRef endport) {
    const PortRef old =
        previous ? previous->topology->find(fabric::place_of(found, endport)) : PortRef();
    return old && previous->topology->port(old).lid == plan.topology->port(endport).lid;
  };
  std::vector<PortRef> ports;
  std::ranges::copy_if(plan.topology->endports(), std::back_inserter(ports), [&](PortRef endport) {
    const Lid present = found.port(endport).lid;
    return present && present != plan.topology->port(endport).lid && plan.manages(endport) &&
           snapshot.inventory.carries_traffic(endport) && !was_planned(endport);
  });
  if (ports.empty()) return;
  log.warning(
      "{} gets LID {} in place of {}, which is another port's or is not valid here{}. Connections "
      "to the old LID break.",
      found.name(ports[0]), plan.topology->port(ports[0]).lid, found.port(ports[0]).lid,
      ports.size() > 1 ? fmt::format(" ({} alike)", count_of(ports.size() - 1, "more port")) : "");
}

void note_failures(Context& context, const Failures& failures, const discover::Snapshot& snapshot) {
  const TimePoint now = context.scheduler.now();
  std::set<Place> failed;
  for (const auto& [ref, failure] : failures) {
    const Place place = fabric::place_of(snapshot.topology, ref);
    context.agenda.orders.scope.places.emplace(place.first, 0);
    failed.insert(place);
    const bool is_lossy = failure.is_timeout && ref != snapshot.inventory.local;
    context.health.note_failure(
        place,
        {fmt::format("{} {}: {}.", snapshot.topology.name(ref),
                     is_lossy ? "loses too many SMPs, and counts as silent" : "is left out",
                     failure.text),
         "Check that device.", place},
        is_lossy, now);
  }
  context.health.note_success_except(failed, now);
}

}  // namespace weft::sm
