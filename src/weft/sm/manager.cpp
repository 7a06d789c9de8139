#include "weft/sm/manager.hpp"

#include "weft/base/text.hpp"
#include "weft/sm/m_keys.hpp"

namespace weft::sm {
namespace {

// No trap can tell a manager about its own cable.
constexpr Duration kOwnLinkInterval = std::chrono::seconds(1);
constexpr Duration kOwnLinkIntervalInSweep = std::chrono::milliseconds(100);

// All senders that the manager does not know share one allowance.
constexpr Lid kUnknownSender{};

}  // namespace

Result<std::unique_ptr<Manager>> Manager::start(const Surroundings& surroundings,
                                                const Settings& settings,
                                                std::shared_ptr<const policy::Policy> policy) {
  std::unique_ptr<Manager> manager(new Manager(surroundings, settings));

  const auto ready =
      manager->load_state(std::move(policy)).and_then([&] { return manager->claim_port(); });
  if (!ready) return fail(ready);
  manager->check_own_link();
  manager->request_sweep();
  return manager;
}

Manager::Manager(const Surroundings& surroundings, Settings settings)
    : surroundings_(surroundings),
      settings_(std::move(settings)),
      faults_(surroundings.faults),
      traps_(surroundings.scheduler, [this](Lid sender) { on_hint(sender); }),
      sweep_timer_(surroundings.scheduler),
      health_timer_(surroundings.scheduler),
      own_link_timer_(surroundings.scheduler),
      progress_timer_(surroundings.scheduler) {}

Result<void> Manager::load_state(std::shared_ptr<const policy::Policy> policy) {
  Store& store = surroundings_.store;
  auto archivist = Archivist::open(store);
  if (!archivist) return fail(archivist);
  archivist_ = std::move(*archivist);
  drained_ = archivist_->stored().drained;
  tenancy_.emplace(std::move(policy), archivist_->stored().tenancy);
  return remember_m_keys(store, settings_).map([this](std::vector<Secret> former) {
    settings_.former_m_keys = std::move(former);
  });
}

Result<void> Manager::claim_port() {
  auto& [port, scheduler, store, log, faults] = surroundings_;
  auto client = mad::SmpClient::open(port, scheduler, settings_.smps,
                                     [this](const mad::SmpRequest& request) { serve(request); });
  if (!client) return fail(client);
  if (auto claimed = port.set_is_sm(true); !claimed) return claimed;
  client_ = std::move(*client);

  Election::Listener& listener = *this;
  election_.emplace(*client_, scheduler, settings_, port.status().gid.guid, log, faults, listener);
  const auto on_wrong_table = [this](Guid guid) {
    wrong_tables_.insert(guid);
    suspect({guid, 0});
  };
  watch_.emplace(*client_, scheduler, settings_,
                 Watch::Alarms{[this](const Place& place) { suspect(place); }, on_wrong_table});
  own_link_courier_.emplace(*client_, settings_.m_key);
  return {};
}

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

// A write that is retried across an outage may land on another master's work, or on another node.
void Manager::guard_own_link() {
  sweep_->own_link_timer.start(kOwnLinkIntervalInSweep, [this] {
    sweep_->own_link_courier.get<wire::PortInfo>({}, 0, [this](const auto& reply) {
      if (!reply || reply->local_port() == 0 || reply->state() != wire::PortState::down)
        return guard_own_link();
      sweep_->abandon();
      lose_contact(std::string(kOwnLinkIsDown));
    });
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
  tenancy_->reload(std::move(policy));
  election_->poll_all();
  if (!may_write()) return sweep_everything();
  has_news_ = true;
  request_sweep();
}

void Manager::forget_absent_hosts() {
  requests_.forget_absent_hosts = true;
  request_sweep();
}

void Manager::rebalance() {
  requests_.rebalance = has_news_ = true;
  request_sweep();
}

void Manager::drain(const Place& place, bool drained) {
  if (drained ? !drained_.insert(place).second : drained_.erase(place) == 0) return;
  has_news_ = true;
  request_sweep();
}

void Manager::request_sweep(Duration delay) {
  sweep_wanted_ = true;
  if (sweep_ || is_busy_in_background_) return;
  if (delay == Duration::zero() || !sweep_timer_.running())
    sweep_timer_.start(delay, [this] { begin_sweep(); });
}

void Manager::on_survey_needed() { sweep_everything(); }

void Manager::on_masters_digest(const PartitionDigest& digest) {
  if (tenancy_->hear_master(digest) && state() == wire::SmState::standby) request_sweep();
}

void Manager::on_took_over() {
  on_yielded();
  sweep_everything();
}

void Manager::on_yielded() {
  tenancy_->follow_another();

  sweep_.reset();
  sweep_timer_.stop();
  progress_timer_.stop();
  request_sweep(kEagerStandbySurveyInterval);
  withdraw();
}

void Manager::withdraw() {
  watch_->follow(nullptr);
  endport_by_lid_.clear();
  published_.reset();
  completed_plan_.reset();
  health_.forget_failures();
  faults_.update(Fault::Topic::policy, {});
  must_start_afresh_ = true;
  if (!std::exchange(plan_, nullptr)) return;
  for (Observer* observer : observers_) observer->on_withdraw();
  client_->cancel_writes();
}

}  // namespace weft::sm
