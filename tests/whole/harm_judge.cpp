#include "whole/harm_judge.hpp"

#include <algorithm>
#include <map>

#include "whole/guests.hpp"
#include "whole/trace.hpp"

namespace weft::test {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;

/// A link that lags counts as down from the write that takes it down, so that this gets the blame.
bool carries_packets(const sim::DevicePort& port) {
  const auto is_active = [](const sim::DevicePort& end) {
    return end.info.state() == wire::PortState::active && !end.is_going_down;
  };
  return port.peer && is_active(port) && is_active(*port.peer);
}

const sim::DevicePort* exit_for(const sim::Device& device, Lid lid) {
  const PortNumber number = device.output_port(lid);
  return number != 0 && device.has_port(number) ? &device.ports[number] : nullptr;
}

}  // namespace

void HarmJudge::Witness::on_phase(sm::Phase phase) {
  if (world_.is_traced && phase == sm::Phase::discover)
    world_.note(fmt::format("  {}: a survey begins", world_.topology.name(host_.place)));
  if (phase == sm::Phase::plan) lines_before_plan_ = host_.log.lines.size();
}

void HarmJudge::Witness::on_plan(const sm::Plan& plan, const fabric::Inventory& inventory) {
  const auto is_pause = [](const std::string& line) { return line.starts_with("Pausing "); };
  const auto is_logged = [&](const std::string& cut) { return host_.log.count(cut) != 0; };
  has_reported_cut = std::ranges::any_of(plan.cuts, is_logged);
  served_ports.clear();
  for (const PortRef endport : plan.topology->endports()) {
    if (plan.manages(endport) && inventory.answers(endport))
      served_ports.insert(plan.topology->port(endport).guid);
  }
  paused_lids.clear();
  if (std::ranges::any_of(std::span(host_.log.lines).subspan(lines_before_plan_), is_pause)) {
    const sm::Transition& transition = host_.manager->transition();
    paused_lids = transition.diverted_lids;
    paused_lids.insert(transition.schedule.paused_lids.begin(),
                       transition.schedule.paused_lids.end());
  }
  note_renumbered_ports(*plan.topology);
  note_lost_virtual_lids(plan);
  note_time();
  if (world_.is_traced)
    world_.note(fmt::format("  {}: {}", world_.topology.name(host_.place), describe_plan(plan)));
  surprises.clear();
  const fabric::Topology& believed = *plan.topology;
  for (NodeIndex node = 0; node < believed.nodes().size(); ++node) {
    const NodeIndex real = world_.node_with(believed.node(node).guid);
    const bool was_reset = believed.node(node).is_switch() &&
                           inventory.port({node, 0}).info.lid() &&
                           !world_.network.port_info({real, 0}).lid();
    const PortNumber ports =
        std::min(believed.node(node).port_count, world_.topology.node(real).port_count);
    for (PortNumber number = 1; number <= ports; ++number) {
      const sim::DevicePort& port = world_.network.port({real, number});
      const PortRef far = believed.port({node, number}).peer;
      const bool is_cabled_so =
          !far || (port.peer && port.peer->number == far.number &&
                   port.peer->device->info.node_guid() == believed.node(far.node).guid);
      // Of two running nodes with one GUID one is cut off, and that is reported.
      const fabric::PortRecord& record = inventory.port({node, number});
      const bool is_to_twin =
          record.link_trouble == fabric::Trouble::duplicate && record.is_active();
      has_reported_cut = has_reported_cut || is_to_twin;
      if (was_reset || is_to_twin || !is_cabled_so || record.info.state() > port.info.state())
        surprises.insert(port.ref());
    }
  }
}

// Two islands have given out one LID, or a silent switch still has it for another host. Both are
// reported.
void HarmJudge::Witness::note_lost_virtual_lids(const sm::Plan& plan) {
  paused_lids.insert(plan.unrouted_lids.begin(), plan.unrouted_lids.end());
  std::multiset<Lid> in_use;
  std::vector<Lid> of_guests;
  for (const PortRef endport : world_.topology.endports()) {
    const sim::DevicePort& port = world_.network.port(endport);
    for (unsigned offset = 0; offset < 1U << port.info.lmc(); ++offset)
      in_use.emplace(port.info.lid().value + offset);
    for (const sim::Function* guest : guests_of(port))
      in_use.insert(of_guests.emplace_back(guest->own_lid));
  }
  if (host_.log.count("Connections to the old LID break") == 0) return;
  std::ranges::copy_if(of_guests, std::inserter(paused_lids, paused_lids.end()),
                       [&](Lid lid) { return in_use.count(lid) > 1; });
}

void HarmJudge::Witness::note_renumbered_ports(const fabric::Topology& planned) {
  renumbered_ports.clear();
  if (host_.log.count("Connections to the old LID break") == 0) return;
  std::map<Guid, Lid> planned_lids;
  for (const PortRef endport : planned.endports())
    planned_lids[planned.port(endport).guid] = planned.port(endport).lid;
  std::multimap<Lid, Guid> holders;
  std::set<Lid> kept;
  for (const PortRef endport : world_.topology.endports()) {
    const sim::DevicePort& port = world_.network.port(endport);
    for (unsigned offset = 0; port.info.lid() && offset < 1U << port.info.lmc(); ++offset) {
      const Lid lid(port.info.lid().value + offset);
      planned_lids[port.guid] == port.info.lid() ? void(kept.insert(lid))
                                                 : void(holders.emplace(lid, port.guid));
    }
  }
  for (const auto& [lid, port] : holders) {
    if (kept.contains(lid)) renumbered_ports.insert(port);
  }
}

bool HarmJudge::Witness::is_ending_adaptive_routing() const {
  const auto has_said = [this](std::string_view start) {
    return std::ranges::any_of(std::span(host_.log.lines).subspan(lines_before_plan_),
                               [&](const std::string& line) { return line.starts_with(start); });
  };
  return has_said("Turning off adaptive routing") && !has_said("Turned off adaptive routing");
}

HarmJudge::HarmJudge(World& world) : world_(world) {
  for (const PortRef port : world.topology.endports()) {
    if (port.number != 0 && !world.is_impostor(port.node))
      hosts_.push_back(&world.network.port(port));
  }
  for (ManagerHost& host : world.managers) host.observer = &witnesses_.emplace_back(world, host);
  remember_links();
}

std::vector<HarmJudge::Link> HarmJudge::list_links() const {
  std::vector<Link> links;
  for (NodeIndex node = 0; node < world_.topology.nodes().size(); ++node) {
    for (const sim::DevicePort& port : world_.network.device(node).ports) {
      links.push_back(
          {port.link_is_up() ? port.peer : nullptr, port.errors(sim::ErrorCounter::link_downs)});
    }
  }
  return links;
}

void HarmJudge::remember_links() {
  links_ = list_links();
  for (Witness& witness : witnesses_) witness.note_time();
}

void HarmJudge::note_disturbances() {
  const std::vector<Link> now = list_links();
  for (NodeIndex node = 0; node < world_.topology.nodes().size(); ++node) {
    for (const sim::DevicePort& port : world_.network.device(node).ports) {
      const fabric::PortIndex index = world_.topology.index_of(port.ref());
      if (now[index] == links_[index]) continue;
      for (Witness& witness : witnesses_) witness.surprises.insert(port.ref());
    }
  }
  destinations_ = list_destinations();
}

std::vector<bool> HarmJudge::find_senders(const sim::DevicePort& to, Lid lid) const {
  enum class Route : std::uint8_t { unknown, lost, arrives };
  std::vector<Route> routes(world_.topology.nodes().size());
  const auto follow = [&](const auto& self, const sim::DevicePort* out) -> bool {
    if (out == nullptr || !carries_packets(*out)) return false;
    const sim::Device& next = *out->peer->device;
    if (!next.is_switch()) return out->peer == &to;
    if (routes[next.index] == Route::unknown) {
      routes[next.index] = Route::lost;
      if (self(self, exit_for(next, lid))) routes[next.index] = Route::arrives;
    }
    return routes[next.index] == Route::arrives;
  };
  std::vector<bool> arrives;
  arrives.reserve(hosts_.size());
  for (const sim::DevicePort* from : hosts_)
    arrives.push_back(from != &to && from->info.lid() && follow(follow, from));
  return arrives;
}

std::vector<HarmJudge::Destination> HarmJudge::list_destinations() const {
  std::vector<Destination> all;
  for (const sim::DevicePort* to : hosts_) {
    for (unsigned offset = 0; carries_packets(*to) && offset < 1U << to->info.lmc(); ++offset) {
      const Lid lid(to->info.lid().value + offset);
      all.push_back({to, lid, find_senders(*to, lid)});
    }
    for (const sim::Function* guest : guests_of(*to)) {
      if (guest->is_active() && guest->own_lid && !has_twin(world_, *guest))
        all.push_back({to, guest->own_lid, find_senders(*to, guest->own_lid)});
    }
  }
  return all;
}

bool HarmJudge::is_excused(const sim::DevicePort& from, Lid lid, const sim::DevicePort& to) const {
  std::set<PortRef> trail;
  std::set<PortRef> ends{to.ref()};
  for (const sim::DevicePort* out = &from; out != nullptr && trail.insert(out->ref()).second;) {
    if (out->peer) ends.insert(out->peer->ref());
    out = carries_packets(*out) && out->peer->device->is_switch()
              ? exit_for(*out->peer->device, lid)
              : nullptr;
  }
  trail.merge(ends);
  return std::ranges::any_of(witnesses_, [&](const Witness& witness) {
    const bool is_cut = witness.has_reported_cut && !(witness.served_ports.contains(from.guid) &&
                                                      witness.served_ports.contains(to.guid));
    return witness.is_writing() &&
           (is_cut || witness.paused_lids.contains(lid) ||
            witness.renumbered_ports.contains(to.guid) || witness.is_ending_adaptive_routing() ||
            std::ranges::any_of(trail,
                                [&](PortRef port) { return witness.surprises.contains(port); }));
  });
}

void HarmJudge::judge_write() {
  for (Witness& witness : witnesses_) witness.note_time();
  const std::vector<Destination> earlier = std::exchange(destinations_, list_destinations());
  auto now = destinations_.begin();
  for (const Destination& before : earlier) {
    const auto is_same = [&](const Destination& each) {
      return each.port == before.port && each.lid == before.lid;
    };
    now = std::find_if(now, destinations_.end(), is_same);
    const bool is_gone = now == destinations_.end();
    for (std::size_t from = 0;
         from < hosts_.size() && (is_gone || now->arrives_from != before.arrives_from); ++from) {
      if (!before.arrives_from[from] || (!is_gone && now->arrives_from[from]) ||
          is_excused(*hosts_[from], before.lid, *before.port))
        continue;
      return world_.complain(fmt::format("harm: packets from {} no longer reach {} (LID {})",
                                         world_.topology.name(hosts_[from]->ref()),
                                         world_.topology.name(before.port->ref()), before.lid));
    }
    if (is_gone) now = destinations_.begin();
  }
}

}  // namespace weft::test
