#include "weft/sim/devices/subnet_agents.hpp"

#include <algorithm>
#include <utility>

#include "weft/wire/mad_class.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::sim {

SubnetAgents::SubnetAgents(Hardware& hardware, Hypervisors& hypervisors, Transport& transport,
                           Traps& traps, const NetworkOptions& options)
    : hardware_(hardware),
      hypervisors_(hypervisors),
      transport_(transport),
      traps_(traps),
      random_(~options.seed) {}

bool SubnetAgents::take(DevicePort& entry, const Packet& packet) {
  const wire::Method method = packet.mad.method();
  if (wire::has_response_bit(method) || method == wire::Method::trap) return false;
  Device& device = *entry.device;
  const auto done = device.queue_smp(entry, device.habits.time_for(packet.mad), transport_.now());
  if (!done) ++statistics_.queue_drops;
  if (!done || !check_m_key(entry.endport(), packet)) return true;
  if (method == wire::Method::trap_repress) {
    traps_.repress(entry.endport(), packet.mad.transaction_id());
    return true;
  }
  if (packet.mad.attribute_id() == wire::SmInfo::kId) return false;
  answer(entry, packet, *done);
  return true;
}

void SubnetAgents::tamper_with(NodeIndex node, Tamperer tamperer) {
  if (tamperer) {
    tamperers_[node] = std::move(tamperer);
  } else {
    tamperers_.erase(node);
  }
}

bool SubnetAgents::is_busy(const Device& device) {
  return transport_.now() < device.answers_busy_until || random_.chance(device.habits.busy_share);
}

// The lease starts with a violation. Unless the key's holder shows up in time, protection falls to
// level 0, at which anyone can read the key.
bool SubnetAgents::check_m_key(DevicePort& endport, const Packet& packet) {
  wire::PortInfo& info = endport.info;
  if (!info.m_key()) return true;
  std::optional<TimePoint>& lease_end = endport.extras().m_key_lease_end;
  if (lease_end && *lease_end <= transport_.now()) {
    info.set_m_key_protect_bits(0);
    lease_end.reset();
  }
  if (packet.mad.m_key() == info.m_key()) {
    lease_end.reset();
    return true;
  }
  if (packet.mad.method() == wire::Method::get && info.m_key_protect_bits() < 2) return true;

  ++statistics_.m_key_violations;
  traps_.bad_m_key(endport, packet);
  if (!lease_end && info.m_key_lease_period() != 0) {
    lease_end = transport_.now() + std::chrono::seconds(info.m_key_lease_period());
  }
  return false;
}

void SubnetAgents::answer(DevicePort& entry, const Packet& request, TimePoint done) {
  using wire::Status;
  const bool is_set = request.mad.method() == wire::Method::set;
  Packet response = response_to(entry.endport(), request, Status::ok);
  Status status = Status::unsupported_method;
  if (is_busy(*entry.device)) {
    status = Status::busy;
  } else if (request.mad.class_version() != wire::kSmpClassVersion) {
    status = Status::bad_version;
  } else if (is_set || request.mad.method() == wire::Method::get) {
    const std::optional<Status> of_vports = hypervisors_.access(entry, is_set, response.mad);
    status = of_vports ? *of_vports : access_attribute(hardware_, entry, is_set, response.mad);
  }
  response.mad.set_smp_status(status);

  if (status == Status::unsupported_attribute) ++statistics_.unsupported;
  if (status == Status::unsupported_attribute && entry.device->habits.ignores_unknown_attributes)
    return;
  if (status == Status::busy) {
    ++statistics_.busy_answers;
  } else if (!is_set) {
    ++statistics_.gets;
  } else if (status != Status::ok) {
    ++statistics_.sets_refused;
  } else {
    ++statistics_.sets_applied;
    if (const wire::AttributeId id = request.mad.attribute_id();
        id == wire::VPortInfo::kId || id == wire::VPortPKeyTable::kId)
      ++statistics_.vport_sets;
    for (const SetObserver& observer : observers_) observer(entry.ref(), request.mad);
  }

  const auto tamperer = tamperers_.find(entry.device->index);
  if (tamperer != tamperers_.end() && !tamperer->second(response.mad)) return;
  transport_.transmit(entry.endport(), response, done - transport_.now());
}

}  // namespace weft::sim
