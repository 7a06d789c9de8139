#include "weft/sm/manager.hpp"

#include <algorithm>
#include <cassert>

#include "weft/sm/apply/stages.hpp"

namespace weft::sm {
namespace {

using Outcome = SweepReport::Outcome;

// Between a standby's surveys: when every port was running, and when not.
constexpr Duration kStandbySurveyInterval = std::chrono::minutes(5);
constexpr Duration kEagerStandbySurveyInterval = std::chrono::seconds(20);

// Time for a master to notice a new manager, and to offer it the cabling.
constexpr Duration kWaitForNeighbors = std::chrono::seconds(1);
constexpr Duration kWaitForRestOfNeighbors = std::chrono::milliseconds(100);

// From the master's last word until a standby has surveyed the largest subnet, with room to spare.
constexpr Duration kLongestTakeover = std::chrono::minutes(1);

// All senders that the manager does not know share one allowance.
constexpr Lid kUnknownSender{};

Duration standby_interval_after(const discover::Snapshot& snapshot) {
  const auto is_running = [&](PortRef port) { return snapshot.inventory.carries_traffic(port); };
  return std::ranges::all_of(snapshot.topology.endports(), is_running)
             ? kStandbySurveyInterval
             : kEagerStandbySurveyInterval;
}

/// Whether an endport of the published subnet answers, and is in the routes.
bool is_in_hand(const Master* master, PortRef endport) {
  return endport && master->published().inventory.answers(endport) &&
         master->plan->manages(fabric::place_of(*master->published().topology, endport));
}

}  // namespace

Result<std::unique_ptr<Manager>> Manager::start(const Surroundings& surroundings,
                                                const Settings& settings,
                                                std::shared_ptr<const policy::Policy> policy,
                                                RehearsalTaker on_rehearsal) {
  std::unique_ptr<Manager> manager(new Manager(surroundings, settings));
  manager->context_.on_rehearsal = std::move(on_rehearsal);
  const auto ready =
      manager->load_state(std::move(policy)).and_then([&] { return manager->claim_port(); });
  if (!ready) return fail(ready);
  const bool may_be_offered = settings.m_key_per_port && !manager->context_.on_rehearsal;
  manager->context_.agenda.request(may_be_offered ? kWaitForNeighbors : Duration());
  return manager;
}

Manager::Manager(const Surroundings& surroundings, Settings settings)
    : context_(surroundings, std::move(settings), [this] { begin_sweep(); }),
      traps_(surroundings.scheduler, [this](Lid sender) { on_hint(sender); }),
      health_timer_(surroundings.scheduler) {}

Result<void> Manager::load_state(std::shared_ptr<const policy::Policy> policy) {
  context_.archivist = std::make_shared<Archivist>(context_.storage.journal());
  if (auto loaded = context_.archivist->load(); !loaded) return loaded;
  context_.tenancy.emplace(std::move(policy), context_.archivist->stored());
  state::Journal& journal = *context_.storage.journal();
  if (auto loaded = context_.virtual_ports.load(); !loaded) return loaded;
  if (auto loaded = context_.neighbors.load(journal); !loaded) return loaded;
  context_.neighbors.hear(list_cables(context_.settings.imported.neighbors));
  return KeyRing::open(journal, context_.settings).map([this](KeyRing ring) {
    context_.ring = std::move(ring);
    context_.settings.imported = {};  // each plan copies the settings
    if (context_.ring.was_secret_shown()) {
      context_.log.warning(
          "Every host has been sent this m_key, and can work out the key of any port from it. Set "
          "a new m_key, or a key_mgr_seed.");
    }
  });
}

Result<void> Manager::claim_port() {
  mad::SmpClient::Handler handler;
  if (!context_.on_rehearsal) handler = [this](const mad::SmpRequest& request) { serve(request); };
  auto client =
      mad::SmpClient::open(context_.port, context_.scheduler, context_.settings.smps, handler);
  if (!client) return fail(client);
  if (auto claimed = handler ? context_.port.set_is_sm(true) : Result<void>(); !claimed)
    return claimed;
  context_.client = std::move(*client);
  const Guid own_port = context_.port.status().gid.guid;
  Election::Listener& listener = *this;
  context_.election.emplace(*context_.client, context_.scheduler, context_.settings, context_.ring,
                            own_port, context_.log, context_.faults, listener);
  exchange_.emplace(*context_.client, context_.ring, context_.neighbors, own_port,
                    [this] { on_new_neighbors(); });
  if (!handler) context_.election->become_master();
  return {};
}

Manager::~Manager() {
  if (context_.client && !context_.on_rehearsal) std::ignore = context_.port.set_is_sm(false);
}

void Manager::serve(const mad::SmpRequest& request) {
  if (request.smp.method() == wire::Method::trap) return on_trap(request);
  if (request.smp.attribute_id() != wire::SmInfo::kId)
    return context_.client->refuse(request, wire::Status::unsupported_attribute);
  if (!context_.election->has_m_key(request) || !exchange_->serve(request))
    context_.election->serve(request);
}

void Manager::on_new_neighbors() {
  context_.storage.save_soon(&context_.neighbors, [] {});
  if (state() == wire::SmState::discovering || !context_.history->inventory.keys_to_try.empty())
    sweep_everything();
}

void Manager::on_trap(const mad::SmpRequest& trap) {
  const auto notice = trap.attribute<wire::Notice>();
  const bool is_named_by_header = is_unicast(trap.from.remote_lid);
  const Lid sender = is_named_by_header ? trap.from.remote_lid : notice.issuer_lid();
  const PortRef endport = context_.master() ? context_.master()->find_endport(sender) : PortRef();
  // A repress carries the M_Key. Only one that is routed by LID is sure to reach that key's owner.
  const bool is_for_owner = endport && is_named_by_header && !trap.smp.is_directed();
  // Until the keys are known, a repress would only count as a violation. The trap comes again.
  if (context_.has_published() || !context_.ring.present().has_keys()) {
    context_.client->repress(
        trap,
        is_for_owner ? context_.master()->published().inventory.port(endport).m_key : Secret());
  }
  if (trap.smp.attribute_id() != wire::Notice::kId || state() != wire::SmState::master) return;
  if (const auto number = wire::vport_trap_in(notice)) {
    if (endport && endport.number != 0) on_vport_trap(sender, *number, notice);
    return;
  }
  if (!notice.is_generic()) return;
  for (Observer* observer : context_.observers) observer->on_trap(sender, notice);
  switch (notice.trap_number()) {
    case wire::TrapNumber::link_state_changed:
    case wire::TrapNumber::local_changes:
    case wire::TrapNumber::system_guid_changed:
      if (!is_in_hand(context_.master(), endport) &&
          !traps_.is_worth_hearing(sender, trap.smp.transaction_id()))
        return;
      if (!endport && sweep_) context_.agenda.orders.unknown_senders.insert(sender);
      return traps_.hint(endport ? sender : kUnknownSender);
    case wire::TrapNumber::link_integrity:
    case wire::TrapNumber::buffer_overrun:
    case wire::TrapNumber::flow_control_watchdog:
      // Only a switch is heard on this: a host could otherwise have cables taken out of the routes.
      if (is_named_by_header && endport && endport.number == 0) note_error_trap(endport, notice);
      return;
    default: return;
  }
}

void Manager::on_vport_trap(Lid sender, wire::VPortTrap number, wire::Notice notice) {
  if (number < wire::VPortTrap::bad_p_key)
    return context_.master()->virtual_ports.on_trap(
        sender, number, wire::decode<wire::VPortDetails>(notice.details()));
  // These say all that the physical port's traps do.
  notice.set_is_generic(true);
  notice.set_type(wire::NoticeType::security);
  notice.set_producer(wire::Producer::adapter);
  notice.set_trap_number(number == wire::VPortTrap::bad_p_key ? wire::TrapNumber::bad_p_key
                                                              : wire::TrapNumber::bad_q_key);
  for (Observer* observer : context_.observers) observer->on_trap(sender, notice);
}

void Manager::note_error_trap(PortRef sender, const wire::Notice& notice) {
  const fabric::Subnet& subnet = context_.master()->published();
  const PortRef ref{sender.node, wire::decode<wire::PortErrorDetails>(notice.details()).port()};
  if (ref.number > subnet.topology->node(ref.node).port_count) return;
  const PortRef far = subnet.inventory.peer(ref);
  if (!far) return;

  const Place cable = cable_of(*subnet.topology, ref, far);
  const TimePoint now = context_.scheduler.now();
  const bool was_avoided = context_.health.is_avoided(cable, now);
  context_.health.note_upset(cable, cable_name(*subnet.topology, ref, far),
                             "keeps reporting errors", now);
  if (!was_avoided && context_.health.is_avoided(cable, now)) context_.agenda.request();
}

void Manager::on_hint(Lid sender) {
  Master* master = context_.master();
  if (master == nullptr) return;
  const PortRef endport = master->find_endport(sender);
  if (!endport) return master->watch.look_soon();
  suspect({master->published().topology->node(endport.node).guid, 0});
}

void Manager::reload(std::shared_ptr<const policy::Policy> policy) {
  context_.tenancy->reload(std::move(policy));
  context_.election->poll_all();
  if (!may_write()) return sweep_everything();
  context_.agenda.has_news = true;
  context_.agenda.request();
}

void Manager::amend(std::shared_ptr<const policy::Policy> policy, Tenancy::Decided decided) {
  context_.tenancy->amend(std::move(policy), may_write() ? decided : Tenancy::Decided());
  if (may_write()) context_.agenda.request();
}

void Manager::note_following(const Following& following) {
  Tenancy& tenancy = *context_.tenancy;
  const bool was_in_step = tenancy.is_in_step();
  tenancy.set_in_step(static_cast<bool>(following.master));
  if (following.master) context_.followed = {following.master, context_.scheduler.now()};
  if (following.master && following.has_enforced) tenancy.note_enforced(tenancy.policy());
  if (state() != wire::SmState::standby) return;
  if (was_in_step && !following.master) context_.agenda.request();
  context_.faults.update(Fault::Topic::takeover,
                         following.is_expected ? std::vector<Fault>() : tenancy.faults(false));
}

Lid Manager::lately_followed_master() const {
  const Followed& followed = context_.followed;
  return context_.scheduler.now() - followed.until < kLongestTakeover ? followed.master : Lid();
}

void Manager::forget_absent_hosts() {
  if (context_.has_published() && context_.master()->plan->inlets.empty())
    context_.virtual_ports.forget_absent(*context_.master()->published().topology);
  context_.agenda.requests.forget_absent_hosts = true;
  context_.agenda.request();
}

void Manager::rebalance() {
  context_.agenda.requests.rebalance = context_.agenda.has_news = true;
  context_.agenda.request();
}

void Manager::set_drained(std::set<Place> drained) {
  if (std::exchange(context_.drained, std::move(drained)) == context_.drained || !may_write())
    return;
  context_.agenda.has_news = true;
  context_.agenda.request();
}

void Manager::begin_sweep() {
  assert(!sweep_);
  if (!may_survey()) return;
  if (!context_.master() && exchange_->is_fetching())
    return context_.agenda.request(kWaitForRestOfNeighbors);
  context_.agenda.hold();
  if (Master* master = context_.master()) {
    master->watch.give_way(true);
    master->virtual_ports.on_sweep_begun();
  }
  sweep_ = std::make_unique<Sweep>(context_,
                                   [this](SweepReport report) { end_sweep(std::move(report)); });
}

void Manager::end_sweep(SweepReport report) {
  const TimePoint began = std::exchange(sweep_, nullptr)->began();
  if (Master* master = context_.master()) {
    master->watch.give_way(false);
    master->virtual_ports.on_sweep_ended();
  }
  Agenda& agenda = context_.agenda;
  const Outcome outcome = report.outcome;
  context_.faults.update(Fault::Topic::links, context_.health.faults());
  report.faults = context_.faults.open();
  if (outcome != Outcome::unfinished) {
    const bool differs = std::exchange(last_outcome_, outcome) != outcome;
    report.is_news = std::exchange(agenda.has_news, false) || differs;
  }
  if (outcome == Outcome::failed) agenda.orders.scope.everything = true;

  agenda.end_sweep(outcome == Outcome::unfinished || outcome == Outcome::failed);
  if (outcome == Outcome::standing_by) agenda.request(standby_interval_after(*context_.history));

  // The sweep may have missed a change that fell due while it ran.
  if (const auto when = context_.health.next_change(began)) {
    health_timer_.start(std::max(*when - context_.scheduler.now(), Duration::zero()),
                        [&agenda, is_ignoring = !context_.health.ignored(began).empty()] {
                          agenda.orders.scope.everything |= is_ignoring;
                          agenda.request();
                        });
  }
  for (Observer* observer : context_.observers) observer->on_sweep(report);
}

void Manager::on_masters_digest(const PartitionDigest& digest) {
  if (context_.tenancy->hear_master(digest) && state() == wire::SmState::standby)
    context_.agenda.request();
}

void Manager::on_took_over() {
  on_yielded();
  sweep_everything();
}

void Manager::on_keys_agreed() {
  if (!context_.master() || context_.master()->m_keys == context_.ring.present()) return;
  context_.log.info("No manager has another m_key any more, so the M_Keys are changed.");
  end_term();
  sweep_everything();
}

void Manager::on_yielded() {
  context_.tenancy->follow_another();
  end_term();
}

void Manager::end_term() {
  context_.agenda.cancel();
  if (std::exchange(sweep_, nullptr)) context_.agenda.release();
  context_.agenda.request(kEagerStandbySurveyInterval);
  context_.withdraw();
}

}  // namespace weft::sm
