#include "weft/sm/virtual/keeper.hpp"

#include <algorithm>

#include "weft/sm/context.hpp"

namespace weft::sm {
namespace {

using namespace std::chrono_literals;

// A switch port keeps the keys of a function that goes down for this long, so that a guest which
// toggles it causes no sweeps.
constexpr Duration kKeyLapseTime = 5s;
// Plans for virtual ports take at most this share of the time, and each waits a while for more of
// them.
constexpr int kRestPerVirtualPlan = 3;
constexpr Duration kLongestGathering = 1s;
constexpr Duration kGatheringStep = 10ms;
constexpr Duration kVirtualReportDelay = 100ms;
// In each interval of the light sweep.
constexpr std::size_t kMostAdaptersPolled = 1024;

/// The SA has dropped its groups in a partition, whose key it has had all along.
bool has_regained_unnoticed(const VirtualPort& before, const VirtualPort& after) {
  return before.is_served && before.guid == after.guid && after.is_active() &&
         std::ranges::any_of(after.keys, [&](PKey key) {
           return policy::allows(before.table, key) &&
                  !policy::allows(before.keys, partition_of(key));
         });
}

}  // namespace

VirtualKeeper::VirtualKeeper(Context& context)
    : context_(context),
      ledger_(context.virtual_ports),
      directory_(*ledger_.directory()),
      traps_(context.scheduler,
             [this](Lid sender) {
               const PortRef endport = context_.master()->find_endport(sender);
               if (!endport) return;
               const Guid port = context_.master()->published().topology->port(endport).guid;
               if (directory_.adapter(port) == nullptr)
                 return context_.agenda.suspect(
                     place_of(*context_.master()->published().topology, endport));
               host(port).errand.has_trapped = true;
               queue(port, true);
             }),
      pump_timer_(context.scheduler),
      plan_timer_(context.scheduler),
      lapse_timer_(context.scheduler),
      poll_timer_(context.scheduler),
      report_timer_(context.scheduler),
      courier_(*context.client) {
  ledger_.on_change(lifetime_.guard(std::bind_front(&VirtualKeeper::on_port_change, this)));
  on_sweep_begun();
}

VirtualKeeper::Host& VirtualKeeper::host(Guid port) {
  return hosts_.try_emplace(port, context_.scheduler).first->second;
}

void VirtualKeeper::on_trap(Lid sender, wire::VPortTrap trap, const wire::VPortDetails& details) {
  const Guid port =
      context_.master()->published().topology->port(context_.master()->find_endport(sender)).guid;
  const VirtualAdapter* adapter = directory_.adapter(port);
  if (trap == wire::VPortTrap::local_changes && adapter != nullptr &&
      adapter->find(details.changed_index()))
    host(port).errand.doubted.insert(details.changed_index());
  traps_.hint(sender);
}

void VirtualKeeper::on_port_change(const VirtualHandle& before, const VirtualHandle& after) {
  for (Observer* observer : context_.observers) observer->on_virtual_port(before, after);
  if (before && after && has_regained_unnoticed(*before, *after)) {
    host(after->host).errand.must_reregister = true;
    queue(after->host, false);
  }
  const bool is_duplicate = after && after->refusal == VirtualPort::Refusal::duplicate_guid;
  if (is_duplicate && claimants_[after->guid].insert(after->host).second) {
    // The GUID may have moved, and the trap of its last host may be on its way.
    if (const VirtualHandle holder = directory_.find(after->guid)) queue(holder->host, true);
  }
  if (!before || !before->has_its_guid() || !before->is_up() ||
      (after && after->is_up() && after->guid == before->guid))
    return;
  if (const auto waiting = claimants_.extract(before->guid)) {
    for (const Guid port : waiting.mapped()) queue(port, true);
  }
}

void VirtualKeeper::queue(Guid port, bool must_read) {
  Host& each = host(port);
  each.errand.must_read = each.errand.must_read || must_read;
  if (!std::exchange(each.is_due, true) && !each.visit) queue_.push_back(port);
  if (!pump_timer_.running()) pump_timer_.start({}, [this] { pump(); });
}

bool VirtualKeeper::may_add() const {
  return scene_.has_removed_keys && (!is_sweeping_ || has_written_plan_) &&
         context_.election->may_write();
}

void VirtualKeeper::pump() {
  if (!scene_.plan) return;
  const std::size_t asked = scene_.plan->policy->policy().options.most_adapters_in_process;
  const auto has_room = [&] {
    return hosts_at_work_.size() < (!has_succeeded_ ? 1
                                    : asked != 0    ? asked
                                                    : discover::Courier::kMostOutstanding);
  };
  // A sweep waits for these, so they go ahead of the queue.
  for (auto next = awaited_.begin();
       next != awaited_.end() && awaited_visits_.size() < discover::Courier::kMostOutstanding;) {
    const Guid port = *next++;
    if (host(port).visit) continue;
    awaited_.erase(port);
    awaited_visits_.insert(port);
    begin_visit(port);
  }
  constexpr std::size_t kVisitsPerTurn = 64;
  for (std::size_t begun = 0; !is_sweeping_ && !queue_.empty() && has_room(); ++begun) {
    if (begun == kVisitsPerTurn) return pump_timer_.start({}, [this] { pump(); });
    const Guid port = queue_.front();
    queue_.pop_front();
    if (host(port).is_due && !host(port).visit) begin_visit(port);
  }
  if (on_visited_ && awaited_.empty() && awaited_visits_.empty())
    std::exchange(on_visited_, nullptr)();
}

void VirtualKeeper::begin_visit(Guid port) {
  Host& each = host(port);
  each.is_due = false;
  const VirtualAdapter* adapter = directory_.adapter(port);
  if (adapter == nullptr || !scene_.reachable_host(*adapter) || !context_.election->may_write()) {
    // The sweep that finds it again has it visited.
    awaited_visits_.erase(port);
    if (adapter != nullptr && find_host(*scene_.plan->topology, *adapter))
      awaiting_plan_.insert(port);
    return review(port);
  }
  hosts_at_work_.insert(port);
  each.rest.stop();
  const Visit::Errand errand =
      std::exchange(each.errand, {.must_reregister = each.errand.must_reregister});
  each.visit = std::make_unique<Visit>(
      Visit::Site{context_.scheduler, courier_, ledger_, scene_, [this] { return may_add(); }},
      port, errand, [this, port](const Visit::Outcome& outcome) { end_visit(port, outcome); });
  each.visit->start();
}

void VirtualKeeper::end_visit(Guid port, const Visit::Outcome& outcome) {
  Host& each = host(port);
  each.visit.reset();
  hosts_at_work_.erase(port);
  awaited_visits_.erase(port);
  if (outcome.has_reregistered) each.errand.must_reregister = false;
  if (outcome.failure || outcome.refusal) {
    each.setback.note(
        {outcome.failure
             ? "fails when its virtual ports are read or set: " + to_string(*outcome.failure)
             : fmt::format("refuses what virtual port {} needs: {}", outcome.refusal->first,
                           to_string(outcome.refusal->second))},
        context_.scheduler.now());
  } else if (!outcome.is_cut_short) {
    each.setback = {};
    const VirtualAdapter* adapter = directory_.adapter(port);
    has_succeeded_ = has_succeeded_ || !scene_.ports().manages() ||
                     adapter->status == VirtualAdapter::Status::on;
  }
  if (outcome.is_cut_short && !may_add()) {
    each.errand.must_read = true;
    awaiting_plan_.insert(port);
  } else if (outcome.failure || outcome.refusal || outcome.is_cut_short) {
    each.rest.start(retry_delay(each.setback.failures), [this, port] { queue(port, true); });
  }
  if (each.is_due) queue_.push_back(port);
  review(port);
  if (!pump_timer_.running()) pump_timer_.start({}, [this] { pump(); });
}

void VirtualKeeper::review(Guid port) {
  const VirtualAdapter* adapter = directory_.adapter(port);
  const VirtualPlan& planned = scene_.ports();
  bool has_news = false;
  if (adapter == nullptr || !planned.grants) {
    lagging_.erase(port);
    has_news = troubles_.clear(port);
  } else {
    // Those that lend their LID come first.
    for (const bool needs_lid : {true, false}) {
      for (const VirtualHandle& each : std::vector(adapter->ports)) {
        if (each->needs_lid == needs_lid) directory_.put(scene_.as_served(*adapter, *each));
      }
    }
    if (scene_.must_remove_keys(*adapter)) {
      lagging_.insert(port);
    } else if (lagging_.erase(port) != 0 && has_held_back_keys_) {
      must_rebuild_ = true;
      ask_for_plan(true);
    }
    const Setback& setback = host(port).setback;
    has_news = troubles_.note(scene_, directory_, *adapter,
                              setback.is_worth_reporting() ? setback.fault.text : "");
    if (scene_.reachable_host(*adapter)) note_needs(*adapter);
  }
  if (has_news && !report_timer_.running())
    report_timer_.start(kVirtualReportDelay, [this] { report(); });
}

void VirtualKeeper::note_needs(const VirtualAdapter& adapter) {
  const VirtualPlan& planned = scene_.ports();
  for (const VirtualHandle& port : adapter.ports) {
    const Obstacle obstacle =
        planned.serves(*port) ? scene_.obstacle_for(adapter, *port) : Obstacle::none;
    if (obstacle != Obstacle::none || (planned.serves(*port) && !port->is_active()))
      awaiting_plan_.insert(adapter.port);
    if (obstacle == Obstacle::unplanned) ask_for_plan(true);
  }
  const VirtualPlan::Host* host = planned.host(adapter.port);
  if (host == nullptr || host->adapter->has_unread_traffic != adapter.has_unread_traffic ||
      (!adapter.has_unread_traffic &&
       planned.gate_keys_for(adapter, host->own_keys) != host->needed_keys) ||
      (planned.lids->is_exhausted && *host->adapter != adapter))
    ask_for_plan(false);
}

void VirtualKeeper::report() {
  report_timer_.stop();
  for (const Fault::Topic topic : {Fault::Topic::virtual_ports, Fault::Topic::virtual_keys})
    context_.faults.update(topic, troubles_.faults(topic));
}

void VirtualKeeper::ask_for_plan(bool is_urgent) {
  const TimePoint now = context_.scheduler.now();
  if (!is_urgent) {
    if (!lapse_timer_.running()) lapse_timer_.start(kKeyLapseTime, [this] { ask_for_plan(true); });
    return;
  }
  if (!std::exchange(is_plan_needed_, true)) plan_needed_since_ = now;
  if (plan_timer_.running()) return;
  plan_timer_.start(std::max(plans_rest_until_ - now, Duration()), [this] { request_plan(); });
}

void VirtualKeeper::request_plan() {
  const bool has_more_coming =
      !queue_.empty() && context_.scheduler.now() - plan_needed_since_ < kLongestGathering;
  if (is_sweeping_ || has_more_coming)
    return plan_timer_.start(kGatheringStep, [this] { request_plan(); });
  context_.agenda.request();
}

void VirtualKeeper::on_sweep_begun() {
  is_sweeping_ = true;
  has_written_plan_ = false;
  sweep_began_ = context_.scheduler.now();
  // Only a rebuild gives out the keys that were held back.
  if (std::exchange(must_rebuild_, false)) context_.master()->is_at_rest = false;
  // This sweep will do. Whatever comes too late for it asks again.
  was_plan_needed_ = std::exchange(is_plan_needed_, false);
  plan_timer_.stop();
}

/// The hosts whose virtual ports may need something that they did not under the plan before.
std::vector<Guid> VirtualKeeper::list_concerned(const VirtualPlan* before) const {
  const VirtualPlan& now = scene_.ports();
  std::vector<Guid> ports;
  if (before == &now) return ports;
  const bool has_new_lids =
      before == nullptr || (before->lids != now.lids && before->lids->entries != now.lids->entries);
  const bool has_new_policy = before == nullptr || before->policy != now.policy;
  const auto has_other_lid = [&](const VirtualHandle& port) {
    return port->needs_lid && before->lids->of(*port) != now.lids->of(*port);
  };
  for (const auto all = directory_.all(); const auto& adapter : *all) {
    const VirtualPlan::Host* host = now.host(adapter->port);
    // Where the record is newer than the plan, the plan cannot tell whose keys have changed.
    if (before == nullptr || host != before->host(adapter->port) ||
        (has_new_policy && host != nullptr && host->adapter != adapter) ||
        (has_new_lids && std::ranges::any_of(adapter->ports, has_other_lid)))
      ports.push_back(adapter->port);
  }
  return ports;
}

void VirtualKeeper::remove_keys(Programming& job) {
  const std::shared_ptr<const Plan> before = std::exchange(scene_.plan, context_.master()->plan);
  if (directory_.empty() && hosts_.empty()) return;
  scene_.inventory = job.inventory;
  scene_.has_doubts = context_.tenancy->has_doubts();
  const bool has_new_policy = !before || before->virtual_ports->policy != scene_.ports().policy;
  if (has_new_policy) scene_.has_removed_keys = false;
  const std::vector<Guid> concerned =
      list_concerned(before ? before->virtual_ports.get() : nullptr);
  concerned_.insert(concerned.begin(), concerned.end());
  const std::vector<Guid> surveyed = ledger_.take_surveyed();
  for (const Guid port : surveyed) {
    const VirtualAdapter* adapter = directory_.adapter(port);
    if (adapter == nullptr) continue;
    concerned_.insert(port);
    host(port).errand.must_reregister =
        std::ranges::any_of(adapter->ports, &VirtualPort::is_active);
    queue(port, adapter->status != VirtualAdapter::Status::on || !scene_.ports().manages() ||
                    !adapter->base.is_active());
  }
  const auto listed = std::make_shared<std::vector<Guid>>(concerned_.begin(), concerned_.end());
  job.courier.for_each(listed->size(), [this, listed](std::size_t i) { review((*listed)[i]); });
  job.courier.post([this, &job, has_new_policy, surveyed] {
    // A repair waits for no guest. A host that returns may have missed a change of the policy, and
    // a change of the policy waits for what is under way.
    std::set<Guid> awaited;
    std::ranges::copy_if(surveyed, std::inserter(awaited, awaited.end()), [this](Guid port) {
      return scene_.ports().manages() && lagging_.contains(port);
    });
    if (has_new_policy && scene_.ports().manages()) {
      awaited = lagging_;
      std::ranges::copy_if(hosts_at_work_, std::inserter(awaited, awaited.end()),
                           [this](Guid port) { return host(port).visit->has_added(); });
    }
    await(job, awaited, [this, &job] {
      has_held_back_keys_ = !lagging_.empty();
      for (const Guid port : lagging_) job.lagging_adapters.push_back(*directory_.adapter(port));
    });
  });
}

void VirtualKeeper::add_keys(Programming& job) {
  const bool has_new_keys =
      !std::exchange(scene_.has_removed_keys, true) || scene_.contested != job.contested;
  const bool was_contested = !std::exchange(scene_.contested, job.contested).empty();
  has_written_plan_ = true;
  if (directory_.empty() && hosts_.empty()) return;
  scene_.inventory = job.inventory;
  if (was_contested && has_new_keys) {
    for (const auto& [port, each] : hosts_) concerned_.insert(port);
  }
  const auto listed = std::make_shared<std::vector<Guid>>(concerned_.begin(), concerned_.end());
  const auto awaited = std::make_shared<std::set<Guid>>();
  job.courier.for_each(listed->size(), [this, listed, awaited, has_new_keys](std::size_t i) {
    const Guid port = (*listed)[i];
    review(port);
    const VirtualAdapter* adapter = directory_.adapter(port);
    if (adapter == nullptr || !scene_.ports().manages()) return;
    queue(port, false);
    const auto lacks_keys = [this](const VirtualHandle& each) {
      return each->is_active() && differ(each->table, scene_.change_for(*each, each->table).wanted);
    };
    if (has_new_keys && std::ranges::any_of(adapter->ports, lacks_keys)) awaited->insert(port);
  });
  job.courier.post([this, &job, awaited] {
    concerned_.clear();
    await(job, *awaited, [] {});
  });
  if (!poll_timer_.running()) poll_soon();
}

void VirtualKeeper::await(Programming& job, const std::set<Guid>& ports, mad::Task then) {
  if (ports.empty()) return then();
  awaited_ = ports;
  on_visited_ =
      job.courier.unless_abandoned([then = std::move(then), release = job.courier.hold()] {
        then();
        release();
      });
  pump_timer_.start({}, [this] { pump(); });
}

void VirtualKeeper::on_sweep_ended() {
  const TimePoint now = context_.scheduler.now();
  is_sweeping_ = false;
  awaited_.clear();
  on_visited_ = nullptr;
  // A plan that was begun and not seen through may have taken keys that ports still have.
  if (!has_written_plan_ && context_.master()->plan != context_.master()->completed_plan)
    scene_.has_removed_keys = false;
  if (was_plan_needed_)
    plans_rest_until_ =
        now + std::min(kLongestGathering, kRestPerVirtualPlan * (now - sweep_began_));
  if (!scene_.plan || hosts_.empty()) return;
  if (has_written_plan_) report();
  if (!may_add()) return;
  for (const Guid port : std::exchange(awaiting_plan_, {})) queue(port, false);
  pump_timer_.start({}, [this] { pump(); });
}

void VirtualKeeper::poll_soon() {
  if (context_.settings.sweep_interval != Duration::zero())
    poll_timer_.start(context_.settings.sweep_interval, [this] { poll(); });
}

// For the traps that are lost. Each visit also reads one port in full, to find what others have
// written.
void VirtualKeeper::poll() {
  poll_soon();
  const auto all = directory_.all();
  auto next = std::ranges::upper_bound(*all, last_polled_, {}, &VirtualAdapter::port);
  for (std::size_t count = std::min(all->size(), kMostAdaptersPolled); count > 0; --count, ++next) {
    if (next == all->end()) next = all->begin();
    const VirtualAdapter& adapter = **next;
    last_polled_ = adapter.port;
    if (!scene_.reachable_host(adapter)) continue;
    Host& each = host(adapter.port);
    const std::size_t turn = each.audits++ % (adapter.ports.size() + 1);
    each.errand.doubted.insert(turn == 0 ? 0 : adapter.ports[turn - 1]->index);
    queue(adapter.port, true);
  }
}

}  // namespace weft::sm
