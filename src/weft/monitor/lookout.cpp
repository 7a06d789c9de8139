#include "weft/monitor/lookout.hpp"

#include <algorithm>

#include "weft/discover/virtual_ports.hpp"
#include "weft/policy/grant_index.hpp"
#include "weft/sm/tenancy/key_tables.hpp"

namespace weft::monitor {
namespace {

using discover::Snapshot;

// Both ends of a cable report its loss.
constexpr Duration kGatheringTime = std::chrono::milliseconds(100);
// A link that has waited for longer is a finding.
constexpr Duration kTimeToActivate = std::chrono::seconds(30);
constexpr Duration kSoonestSecondLook = std::chrono::milliseconds(250);
// A master that is routing a large fabric may not answer.
constexpr Duration kLifeOfSmInfo = std::chrono::seconds(30);
// So the whole surveys average 1,000 SMPs a second.
constexpr Duration kRestPerSmp = std::chrono::milliseconds(1);

std::vector<PortRef> list_waiting_links(const Snapshot& snapshot) {
  const auto waits = [&](PortRef end) {
    return snapshot.inventory.port(end).read && !snapshot.inventory.port(end).is_active();
  };
  std::vector<PortRef> ends = fabric::list_cables(snapshot.topology);
  std::erase_if(
      ends, [&](PortRef end) { return !waits(end) && !waits(snapshot.topology.port(end).peer); });
  return ends;
}

/// By node: whether it has a LID, and Active cables lead there from the local port.
std::vector<bool> find_reachable(const Topology& in_use, PortRef local) {
  std::vector<bool> reached(in_use.nodes().size());
  reached[local.node] = true;
  for (std::vector<NodeIndex> open{local.node}; !open.empty();) {
    const NodeIndex node = open.back();
    open.pop_back();
    for (const fabric::Port& port : in_use.ports(node)) {
      if (!port.peer || reached[port.peer.node]) continue;
      reached[port.peer.node] = true;
      if (in_use.node(port.peer.node).is_switch()) open.push_back(port.peer.node);
    }
  }
  for (const PortRef endport : in_use.endports()) {
    if (!in_use.port(endport).lid) reached[endport.node] = false;
  }
  return reached;
}

/// A device that was gone and is back has most likely been off, unless it had kept a link.
std::set<Place> list_returned(const Snapshot& before, const Topology& now) {
  const auto had_link = [&](const fabric::Port& port) {
    const PortRef far = port.peer ? before.topology.find(place_of(now, port.peer)) : PortRef();
    return far && before.inventory.port(far).is_active();
  };
  std::set<Place> places;
  for (const PortRef endport : now.endports()) {
    if (!before.topology.find(now.node(endport.node).guid) &&
        std::ranges::none_of(now.ports(endport.node), had_link))
      places.insert(place_of(now, endport));
  }
  return places;
}

/// With the keys and LIDs that another manager has given.
std::shared_ptr<const fabric::VirtualAdapters> as_found(fabric::VirtualAdapters adapters) {
  if (adapters.empty()) return fabric::no_virtual_adapters();
  for (auto& read : adapters) {
    VirtualAdapter adapter = *read;
    for (VirtualHandle& handle : adapter.ports) {
      if (!handle->is_active()) continue;
      VirtualPort port = *handle;
      std::ranges::copy_if(port.table, std::back_inserter(port.keys),
                           [](PKey key) { return !!key; });
      std::ranges::sort(port.keys, {}, policy::rank_in_list);
      if (const VirtualHandle lender = read->find(port.lid_by_index)) port.served_lid = lender->lid;
      handle = std::make_shared<const VirtualPort>(std::move(port));
    }
    read = std::make_shared<const VirtualAdapter>(std::move(adapter));
  }
  return std::make_shared<const fabric::VirtualAdapters>(std::move(adapters));
}

PortRef find_master(const Snapshot& snapshot) {
  const Lid lid = snapshot.inventory.port(snapshot.inventory.endport_of(snapshot.inventory.local))
                      .info.master_sm_lid();
  for (const PortRef endport : snapshot.topology.endports()) {
    if (lid && snapshot.topology.port(endport).lid == lid) return endport;
  }
  return {};
}

}  // namespace

struct Lookout::Work {
  bool is_whole = false;
  std::uint64_t gets_before = 0;
  std::shared_ptr<const Snapshot> previous;  // that it starts from, if any
  bool has_new_master = false;
  std::shared_ptr<Snapshot> snapshot = std::make_shared<Snapshot>();
  std::vector<PortRef> waiting_links;
  Sighting sighting;
};

Lookout::Lookout(mad::SmpClient& client, Options options)
    : client_(client),
      scheduler_(client.scheduler()),
      options_(std::move(options)),
      courier_(client),
      timer_(scheduler_) {
  survey_within({});
}

void Lookout::suspect(const Place& place) {
  scope_.places.insert(place);
  survey_within(kGatheringTime);
}

void Lookout::suspect_keys(const Place& port) {
  scope_.stale_keys.insert(port);
  survey_within(kGatheringTime);
}

void Lookout::suspect_everything() {
  scope_.everything = true;
  survey_within(kGatheringTime);
}

void Lookout::survey_within(Duration delay) {
  if (work_ || (timer_.running() && next_survey_ <= scheduler_.now() + delay)) return;
  next_survey_ = scheduler_.now() + delay;
  timer_.start(delay, [this] { begin(); });
}

// No Report tells that a manager has stopped, or that a link has been activated.
void Lookout::add_usual_suspects(discover::Scope& scope) const {
  const auto& [topology, inventory] = std::tie(last_.snapshot->topology, last_.snapshot->inventory);
  const PortRef master = find_master(*last_.snapshot);
  for (const PortRef endport : topology.endports()) {
    const wire::PortInfo& info = inventory.port(endport).info;
    if (endport == inventory.local || info.has(wire::capability::kIsSm) || endport == master)
      scope.places.insert(place_of(topology, endport));
  }
  for (const Place& end : last_.young_links) scope.places.emplace(end.first, 0);
}

void Lookout::begin() {
  discover::Scope scope = std::exchange(scope_, {});
  std::unique_ptr<discover::KeySource> keys = options_.keys();
  const discover::Keys own = keys->own_keys();
  // A snapshot has the keys with which it was read.
  const std::set<Secret> old_keys = std::exchange(own_keys_, {own.begin(), own.end()});
  const auto previous = old_keys == own_keys_ ? last_.snapshot : nullptr;
  scope.everything = scope.everything || !previous || scheduler_.now() >= next_whole_survey_;
  if (!scope.everything) add_usual_suspects(scope);
  work_ = std::make_shared<Work>(Work{scope.everything, client_.counters().gets, previous});
  survey_.emplace(client_, std::move(keys), previous.get(), scope, [this](Result<Inventory> found) {
    survey_.reset();
    if (!found) return end(fail(found));
    if (found->nodes[found->local.node].is_switch() || found->peer(found->local))
      return assemble(std::move(*found));
    end(found->port(found->local).is_up()
            ? fail("the node on the local cable does not answer. Check it, and the M_Key.")
            : fail("the local port has no link. Check its cable."));
  });
}

void Lookout::assemble(Inventory inventory) {
  work_->snapshot->inventory = std::move(inventory);
  scheduler_.run_in_background(
      [work = work_] {
        *work->snapshot =
            assemble_snapshot(std::move(work->snapshot->inventory), work->previous.get());
      },
      courier_.unless_abandoned([this] { read_keys_and_managers(); }));
}

void Lookout::read_keys_and_managers() {
  Inventory& inventory = work_->snapshot->inventory;
  const std::span<const PortRef> endports = work_->snapshot->topology.endports();
  courier_.for_each_of(endports, [this, &inventory](PortRef endport) {
    const fabric::PortRecord& port = inventory.port(endport);
    const bool lacks_keys = port.is_active() && (port.p_keys.empty() || port.must_reread_p_keys);
    const bool is_manager = options_.asks_managers && port.info.has(wire::capability::kIsSm);
    if (!(lacks_keys || is_manager) || !inventory.answers(endport)) return;
    if (lacks_keys) sm::read_key_table(courier_, inventory, endport, [](const mad::Failure&) {});
    if (!is_manager) return;
    mad::SmpTarget target = discover::agent_of(inventory, endport);
    target.is_hasty = true;
    courier_.get<wire::SmInfo>(target, 0, [this, guid = target.port](const auto& reply) {
      if (reply) hear(guid, *reply);
    });
  });
  // They have no Reports of their own that say where they are.
  const auto adapters = std::make_shared<fabric::VirtualAdapters>();
  const bool reads_adapters = work_->is_whole && options_.asks_managers;
  if (reads_adapters)
    discover::read_all_virtual_ports(courier_, inventory, work_->snapshot->topology, adapters);
  courier_.then([this, adapters, reads_adapters] {
    work_->snapshot->virtual_adapters = reads_adapters    ? as_found(*adapters)
                                        : work_->previous ? work_->previous->virtual_adapters
                                                          : fabric::no_virtual_adapters();
    const auto derive = [work = work_, last = last_, found = found_policy_] {
      const Snapshot& snapshot = *work->snapshot;
      Sighting& next = work->sighting = {work->snapshot, last.in_use, last.policy, last.reachable};
      work->waiting_links = list_waiting_links(snapshot);
      if (!snapshot.lost_trunks || !snapshot.lost_trunks->empty()) {
        next.in_use = std::make_shared<const Topology>(
            fabric::without_cables(snapshot.topology, work->waiting_links));
        next.reachable = std::make_shared<const std::vector<bool>>(
            find_reachable(*next.in_use, snapshot.inventory.local));
        if (last.snapshot) next.boots = list_returned(*last.snapshot, snapshot.topology);
      }
      const auto& keys = found->update(snapshot);
      if (next.in_use != last.in_use || keys != last.policy->shared_policy())
        next.policy =
            std::make_shared<const policy::PortPolicy>(keys, *next.in_use, find_master(snapshot));
    };
    scheduler_.run_in_background(derive, courier_.unless_abandoned([this] { conclude(); }));
  });
}

void Lookout::hear(Guid manager, const wire::SmInfo& info) {
  const wire::SmInfo before = std::exchange(heard_[manager], {info, scheduler_.now()}).info;
  if (info.state() == wire::SmState::master && last_.snapshot &&
      (before.state() != info.state() || info.activity_count() < before.activity_count()))
    work_->has_new_master = true;
}

std::vector<console::ManagerEntry> Lookout::list_managers() {
  const Snapshot& snapshot = *work_->snapshot;
  std::erase_if(heard_, [&](const auto& each) {
    return scheduler_.now() - each.second.when > kLifeOfSmInfo;
  });
  std::vector<console::ManagerEntry> managers;
  for (const PortRef endport : snapshot.topology.endports()) {
    const fabric::PortRecord& port = snapshot.inventory.port(endport);
    if (!port.info.has(wire::capability::kIsSm) || !heard_.contains(port.guid)) continue;
    const wire::SmInfo& info = heard_.at(port.guid).info;
    managers.push_back({port.guid, snapshot.topology.name(endport), info.priority(), info.state()});
  }
  std::ranges::stable_sort(managers, std::greater(), &console::ManagerEntry::state);
  return managers;
}

void Lookout::conclude() {
  const Snapshot& snapshot = *work_->snapshot;
  Sighting& next = work_->sighting;
  const TimePoint now = scheduler_.now();
  next.managers = list_managers();
  next.is_whole = work_->is_whole;
  next.has_new_master = work_->has_new_master;

  std::map<Place, TimePoint> waiting;
  for (const PortRef first : work_->waiting_links) {
    for (const PortRef end : {first, snapshot.topology.port(first).peer}) {
      const Place place = place_of(snapshot.topology, end);
      const auto known = waiting_since_.find(place);
      const TimePoint since = known != waiting_since_.end() ? known->second
                              : last_.snapshot              ? now
                                                            : now - kTimeToActivate;
      waiting.emplace(place, since);
      if (now - since < kTimeToActivate) next.young_links.insert(place);
    }
  }
  waiting_since_ = std::move(waiting);

  const auto own_port = [](const Snapshot& each) {
    return fabric::essentials_of(each.inventory.port(each.inventory.local).info);
  };
  if (work_->is_whole) {
    const auto smps = static_cast<Duration::rep>(client_.counters().gets - work_->gets_before);
    next_whole_survey_ = now + std::max(options_.interval, smps * kRestPerSmp);
  } else if (own_port(snapshot) != own_port(*last_.snapshot)) {
    scope_.everything = true;  // a manager has been at work, and may have been everywhere
  }
  end(Sighting(std::move(next)));
}

void Lookout::end(const Result<Sighting>& outcome) {
  work_.reset();
  mad::destroy_in_background(scheduler_, std::exchange(last_, outcome.value_or(Sighting())));
  Duration rest = scope_.empty() ? options_.interval : kGatheringTime;
  for (const Place& end : last_.young_links)
    rest = std::min(rest, std::max(kSoonestSecondLook, scheduler_.now() - waiting_since_.at(end)));
  survey_within(rest);
  options_.on_sighting(outcome);
}

}  // namespace weft::monitor
