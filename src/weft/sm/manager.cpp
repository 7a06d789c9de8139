#include "weft/sm/manager.hpp"

#include "weft/base/text.hpp"

namespace weft::sm {
namespace {

// No trap can tell a manager about its own cable.
constexpr Duration kOwnLinkInterval = std::chrono::seconds(1);

// All senders that the manager does not know share one allowance.
constexpr Lid kUnknownSender{};

}  // namespace

Result<std::unique_ptr<Manager>> Manager::start(const Surroundings& surroundings,
                                                const Settings& settings,
                                                std::shared_ptr<const policy::Policy> policy) {
  auto lids = surroundings.store.load_lids();
  if (!lids) return fail(lids);
  std::unique_ptr<Manager> manager(new Manager(surroundings, settings, std::move(*lids)));
  Manager& self = *manager;
  self.policy_ = std::move(policy);

  auto client =
      mad::SmpClient::open(surroundings.port, surroundings.scheduler, settings.smps,
                           [&self](const mad::SmpRequest& request) { self.serve(request); });
  if (!client) return fail(client);
  if (const auto claimed = surroundings.port.set_is_sm(true); !claimed) return fail(claimed);
  self.client_ = std::move(*client);

  Election::Listener& listener = self;
  self.election_.emplace(*self.client_, surroundings.scheduler, self.settings_,
                         surroundings.port.status().gid.guid, surroundings.log, self.faults_,
                         listener);
  self.watch_.emplace(
      *self.client_, surroundings.scheduler, self.settings_,
      Watch::Alarms{.on_change = [&self](const Place& place) { self.suspect(place); },
                    .on_wrong_table =
                        [&self](Guid guid) {
                          self.wrong_tables_.insert(guid);
                          self.suspect({guid, 0});
                        }});
  self.own_link_courier_.emplace(*self.client_, settings.m_key);
  self.own_link_timer_.start(kOwnLinkInterval, [&self] { self.check_own_link(); });
  self.request_sweep();
  return manager;
}

Manager::Manager(const Surroundings& surroundings, const Settings& settings, fabric::KnownLids lids)
    : surroundings_(surroundings),
      settings_(settings),
      faults_(surroundings.log),
      traps_(surroundings.scheduler, [this](Lid sender) { on_hint(sender); }),
      ledger_(std::make_shared<LidLedger>(surroundings.store, std::move(lids))),
      sweep_timer_(surroundings.scheduler),
      health_timer_(surroundings.scheduler),
      own_link_timer_(surroundings.scheduler),
      progress_timer_(surroundings.scheduler) {}

Manager::~Manager() {
  if (client_) std::ignore = surroundings_.port.set_is_sm(false);
}

void Manager::serve(const mad::SmpRequest& request) {
  if (request.smp.method() == wire::Method::trap) return on_trap(request);
  if (request.smp.attribute_id() == wire::SmInfo::kId) return election_->serve(request);
  client_->refuse(request, wire::Status::unsupported_attribute);
}

void Manager::on_trap(const mad::SmpRequest& trap) {
  const auto notice = trap.attribute<wire::Notice>();
  const Lid sender = is_unicast(trap.from.remote_lid) ? trap.from.remote_lid : notice.issuer_lid();
  const bool known = find_endport(sender).has_value();
  // A repress carries the M_Key, which the managed ports have already.
  client_->repress(trap, known ? settings_.m_key : Secret());
  if (trap.smp.attribute_id() != wire::Notice::kId || !notice.is_generic() ||
      state() != wire::SmState::master) {
    return;
  }
  for (Observer* observer : observers_) observer->on_trap(sender, notice);
  switch (notice.trap_number()) {
    case wire::TrapNumber::link_state_changed:
    case wire::TrapNumber::local_changes:
    case wire::TrapNumber::system_guid_changed:
      if (!known && sweep_) early_hints_.insert(sender);
      return traps_.hint(known ? sender : kUnknownSender);
    case wire::TrapNumber::link_integrity:
    case wire::TrapNumber::buffer_overrun:
    case wire::TrapNumber::flow_control_watchdog: return note_error_trap(sender, notice);
    default: return;
  }
}

// Only a switch is heard on this: a host could otherwise have cables taken out of the routes.
void Manager::note_error_trap(Lid sender, const wire::Notice& notice) {
  const auto endport = find_endport(sender);
  const PortNumber number = wire::decode<wire::PortErrorDetails>(notice.details()).port();
  if (!endport || endport->number != 0) return;
  const fabric::Topology& topology = *published_->topology;
  const fabric::PortRef ref{endport->node, number};
  if (number > topology.node(ref.node).port_count) return;
  const fabric::PortRef far = published_->inventory.peer(ref);
  if (!far) return;

  const Place cable = LinkHealth::key_of(topology, ref, far);
  const TimePoint now = surroundings_.scheduler.now();
  const bool was_avoided = health_.is_avoided(cable, now);
  health_.note_upset(cable, cable_name(topology, ref, far), "keeps reporting errors", now);
  if (!was_avoided && health_.is_avoided(cable, now)) request_sweep();
}

void Manager::on_hint(Lid sender) {
  const auto endport = find_endport(sender);
  if (!endport) return watch_->look();
  suspect({published_->topology->node(endport->node).guid, 0});
}

std::optional<fabric::PortRef> Manager::find_endport(Lid lid) const {
  if (lid.value >= endport_by_lid_.size() || !endport_by_lid_[lid.value]) return std::nullopt;
  return endport_by_lid_[lid.value];
}

void Manager::check_own_link() {
  const auto again = [this] {
    own_link_timer_.start(kOwnLinkInterval, [this] { check_own_link(); });
  };
  if (sweep_ || !snapshot_ || !election_->may_write()) return again();
  const fabric::PortRef local = snapshot_->inventory.local;
  const Guid guid = snapshot_->topology.node(local.node).guid;
  const wire::PortState state = snapshot_->inventory.port(local).info.state();
  own_link_courier_->get<wire::PortInfo>({}, local.number, [=, this](const auto& reply) {
    if (reply && reply->state() != state) suspect({guid, 0});
    again();
  });
}

void Manager::suspect(const Place& place) {
  scope_.places.insert(place);
  request_sweep();
}

void Manager::sweep_everything() {
  scope_.everything = true;
  has_news_ = true;
  request_sweep();
}

void Manager::reload(std::shared_ptr<const policy::Policy> policy) {
  policy_ = std::move(policy);
  sweep_everything();
}

void Manager::request_sweep(Duration delay) {
  sweep_wanted_ = true;
  if (sweep_ || planning_) return;
  if (delay == Duration::zero() || !sweep_timer_.running())
    sweep_timer_.start(delay, [this] { begin_sweep(); });
}

void Manager::on_survey_needed() { sweep_everything(); }

void Manager::on_took_over() {
  on_yielded();
  sweep_everything();
}

void Manager::on_yielded() {
  sweep_.reset();
  sweep_timer_.stop();
  progress_timer_.stop();
  watch_->follow(nullptr);
  endport_by_lid_.clear();
  plan_.reset();
  scope_.everything = true;
  is_new_master_ = true;
  if (!std::exchange(published_, nullptr)) return;
  for (Observer* observer : observers_) observer->on_withdraw();
}

}  // namespace weft::sm
