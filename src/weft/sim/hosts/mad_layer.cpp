#include "weft/sim/hosts/mad_layer.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::sim {
namespace {

using wire::MgmtClass;

constexpr MgmtClass kFirstUnusableClass{0x50};

wire::MadHeader header_of(const wire::Smp& mad) { return wire::decode<wire::MadHeader>(mad.bytes); }

bool is_active_rmpp(const wire::Smp& mad) {
  return wire::layout_of(mad.mgmt_class()).has_rmpp &&
         wire::decode<wire::RmppHeader>(mad.bytes).active();
}

bool same_class(const mad::Registration& registration, MgmtClass mgmt_class, std::uint8_t version,
                std::uint32_t oui) {
  return registration.mgmt_class == mgmt_class && registration.class_version == version &&
         (!wire::has_oui(mgmt_class) || registration.oui == oui);
}

/// Linux's defaults: a quarter of its receive queue, and for the SA's class a 32nd.
std::size_t request_limit(const mad::Registration& agent) {
  return agent.mgmt_class == MgmtClass::sa ? 16 : 128;
}

bool has_request_limit(MgmtClass mgmt_class) {
  return mgmt_class == MgmtClass::sa || wire::is_smp(mgmt_class);
}

Result<void> check_directed_route(const wire::Smp& smp, const DevicePort& endport) {
  if (smp.hop_count() > wire::DirectedPath::kMaxHops) return fail("a path has at most 63 hops");
  if (smp.returning() || smp.dr_slid() != kPermissiveLid) return {};
  if (smp.hop_pointer() != 0) return fail("a directed request starts with hop pointer 0");
  if (smp.hop_count() != 0 && endport.number != 0 && smp.initial_path()[1] != endport.number) {
    return fail("a directed path must start with the local port, {}", endport.number);
  }
  return {};
}

mad::Address address_of(const Packet& packet, const DevicePort& endport) {
  return {.remote_lid = packet.source,
          .local_lid = endport.owns(packet.destination) ? packet.destination : Lid{},
          .remote_qp = packet.source_qp,
          .q_key = packet.q_key,
          .p_key = packet.is_smp() ? endport.p_keys()[0]
                                   : endport.p_key_admitting(packet.p_key).value_or(PKey{}),
          .sl = packet.sl,
          .global = way_back(packet.global)};
}

}  // namespace

MadLayer::MadLayer(DevicePort& endport, mad::Scheduler& scheduler, Transport& transport,
                   Traps& traps, bool limits_requests)
    : endport_(endport),
      scheduler_(scheduler),
      transport_(transport),
      traps_(traps),
      limits_requests_(limits_requests),
      timer_(scheduler),
      rmpp_(endport, scheduler, transport, *this) {}

Result<mad::AgentId> MadLayer::register_agent(const mad::Registration& registration,
                                              Receiver& receiver) {
  const MgmtClass mgmt_class = registration.mgmt_class;
  const auto number = static_cast<unsigned>(mgmt_class);
  if (mgmt_class >= kFirstUnusableClass && mgmt_class != MgmtClass::directed_smp) {
    return fail("there is no management class {:#04x}", number);
  }
  if (wire::has_oui(mgmt_class) && registration.oui == 0) {
    return fail("class {:#04x} needs an OUI", number);
  }
  if (registration.port_rmpp && number != 0 && !wire::layout_of(mgmt_class).has_rmpp) {
    return fail("class {:#04x} has no RMPP", number);
  }
  for (const auto& [id, other] : agents_) {
    if (same_class(other.registration, mgmt_class, registration.class_version, registration.oui) &&
        (other.registration.methods & registration.methods).any()) {
      return fail("another agent on this port already serves class {:#04x}", number);
    }
  }
  const mad::AgentId id(++last_agent_);
  agents_[id] = {registration, &receiver};
  return id;
}

void MadLayer::unregister_agent(mad::AgentId agent) {
  rmpp_.forget(agent);
  for (auto request = deadlines_.begin(); request != deadlines_.end();) {
    request = request->second.agent == agent ? forget_request(request) : std::next(request);
  }
  if (const auto gone = agents_.extract(agent)) {
    for (const Request& held : gone.mapped().backlog) held_back_.erase(key_of(held.packet.mad));
  }
}

Result<void> MadLayer::send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan message,
                            Patience patience) {
  const auto sender = agents_.find(agent);
  if (sender == agents_.end()) return fail("the agent is not registered");
  if (sender->second.requests + sender->second.backlog.size() >= kMaxRequests) {
    return fail("too many requests are outstanding");
  }
  const Result<Packet> packet = make_packet(agent, to, message);
  if (!packet) return fail(packet);

  const wire::Smp& mad = packet->mad;
  const bool is_segmented = is_active_rmpp(mad) && sender->second.registration.port_rmpp;
  const bool is_raw_segment = is_active_rmpp(mad) && !is_segmented;
  const bool is_awaited = requests_.contains(key_of(mad)) || held_back_.contains(key_of(mad));
  if (!is_raw_segment &&
      ((is_awaited && !wire::is_response(header_of(mad))) || rmpp_.is_sending(*packet))) {
    return fail("the same transaction is still outstanding");
  }
  if (is_segmented) {
    const std::size_t headers = wire::layout_of(mad.mgmt_class()).data_offset;
    rmpp_.send(agent, *packet, message.subspan(std::min(headers, message.size())), patience);
    return {};
  }
  if (message.size() > wire::kMadSize) return fail("without RMPP a MAD holds at most 256 bytes");
  const bool awaits_response = patience.timeout > Duration{};
  if (limits_requests_ && awaits_response && !is_awaited && has_request_limit(mad.mgmt_class())) {
    held_back_.insert(key_of(mad));
    sender->second.backlog.push_back({agent, *packet, patience, true});
    send_backlog(agent);
    return {};
  }
  if (awaits_response) await_response({agent, *packet, patience});
  transport_.transmit(endport_, *packet);
  return {};
}

bool MadLayer::receive(const Packet& packet) {
  const mad::AgentId agent = agent_for(packet.mad);
  if (!agent) return false;
  const bool is_rmpp = is_active_rmpp(packet.mad);
  const bool has_data =
      !is_rmpp || wire::RmppPacket{packet.mad}.rmpp_type() == wire::RmppType::data;
  if (has_data && wire::is_response(header_of(packet.mad))) rmpp_.note_response(packet);
  if (is_rmpp && agents_.at(agent).registration.port_rmpp) {
    rmpp_.receive(agent, packet);
  } else {
    on_message(agent, packet, packet.mad.bytes);
  }
  return true;
}

// The newest first, so that whoever waits for the issm device is not handed it.
void MadLayer::remove_device() {
  while (!files_.empty()) files_.extract(std::prev(files_.end())).mapped()();
}

void MadLayer::announce_port_event(bool reregister) {
  for (const auto& [id, agent] : agents_) agent.receiver->on_port_event(reregister);
}

void MadLayer::set_is_sm(bool is_sm) {
  if (is_sm == this->is_sm()) return;
  endport_.info.set_capability_mask(endport_.info.capability_mask() ^ wire::capability::kIsSm);
  traps_.local_change(endport_);
}

Result<Packet> MadLayer::make_packet(mad::AgentId agent, const mad::Address& to,
                                     wire::ByteSpan message) const {
  if (message.size() < wire::MadHeader::kSize) return fail("a MAD starts with a 24-byte header");
  Packet packet{.mad = wire::decode<wire::Smp>(message)};
  wire::Smp& mad = packet.mad;
  if (!wire::is_response(header_of(mad))) {
    mad.set_transaction_id((std::uint64_t{agent.value} << 32U) |
                           static_cast<std::uint32_t>(mad.transaction_id()));
  }
  packet.source = endport_.owns(to.local_lid) ? to.local_lid : endport_.info.lid();
  packet.destination = to.remote_lid;
  packet.sl = to.sl & 0xFU;
  if (mad.is_directed()) {
    if (auto checked = check_directed_route(mad, endport_); !checked) return fail(checked);
    const Lid near_lid = mad.returning() ? mad.dr_dlid() : mad.dr_slid();
    if (near_lid == kPermissiveLid) packet.source = packet.destination = kPermissiveLid;
  }
  if (wire::is_smp(mad.mgmt_class())) return packet;

  packet.source_qp = mad::kGeneralQp;
  packet.destination_qp = to.remote_qp;
  packet.q_key = mad::kGeneralQKey;
  packet.p_key = to.p_key;
  packet.global = to.global;
  // Nothing else tells apart the ports that share a LID, so the adapter fills in their GIDs.
  const bool shares_lid = endport_.function && endport_.function->setup.shares_lid_of;
  if (to.global &&
      (!to.global->local_gid || to.global->local_gid.guid == wire::kSaGuid || shares_lid))
    packet.global->local_gid = endport_.gid();
  return packet;
}

mad::AgentId MadLayer::agent_for(const wire::Smp& mad) const {
  if (wire::is_response(header_of(mad))) {
    const mad::AgentId id(mad.transaction_id() >> 32U);
    return agents_.contains(id) ? id : mad::AgentId{};
  }
  const wire::ByteSpan class_header =
      wire::ByteSpan(mad.bytes).subspan(wire::layout_of(mad.mgmt_class()).header_offset);
  const std::uint32_t oui = wire::decode<wire::VendorHeader>(class_header).oui();
  for (const auto& [id, agent] : agents_) {
    if (same_class(agent.registration, mad.mgmt_class(), mad.class_version(), oui) &&
        agent.registration.methods[static_cast<std::size_t>(mad.method())]) {
      return id;
    }
  }
  return {};
}

void MadLayer::on_sent(mad::AgentId agent, const Packet& first, Duration timeout) {
  await_response({agent, first, {.timeout = timeout}});
}

void MadLayer::on_unacknowledged(mad::AgentId agent, const Packet& first) {
  const mad::Address to = address_of(reply_to(endport_, first), endport_);
  agents_.at(agent).receiver->on_timeout(to, header_of(first.mad));
}

bool MadLayer::expects(const Packet& response) const {
  const auto found = requests_.find(key_of(response.mad));
  return found != requests_.end() &&
         found->second->second.packet.global.has_value() == response.global.has_value();
}

void MadLayer::on_message(mad::AgentId agent, const Packet& first, wire::ByteSpan message) {
  const Agent& receiver = agents_.at(agent);
  if (wire::is_response(header_of(first.mad))) {
    const bool is_raw_segment = is_active_rmpp(first.mad) && !receiver.registration.port_rmpp;
    if (expects(first)) {
      forget_request(requests_.at(key_of(first.mad)));
      send_backlog(agent);
    } else if (!is_raw_segment) {
      return;
    }
  }
  receiver.receiver->on_packet(address_of(first, endport_), message);
}

void MadLayer::send_backlog(mad::AgentId agent) {
  Agent& sender = agents_.at(agent);
  while (!sender.backlog.empty() && sender.limited_requests < request_limit(sender.registration)) {
    const Request request = sender.backlog.front();
    sender.backlog.pop_front();
    held_back_.erase(key_of(request.packet.mad));
    await_response(request);
    transport_.transmit(endport_, request.packet);
  }
}

void MadLayer::await_response(const Request& request) {
  if (requests_.contains(key_of(request.packet.mad))) return;
  Agent& sender = agents_.at(request.agent);
  ++sender.requests;
  if (request.is_limited) ++sender.limited_requests;
  const TimePoint deadline = scheduler_.now() + request.patience.timeout;
  requests_[key_of(request.packet.mad)] =
      deadlines_.emplace_hint(deadlines_.end(), deadline, request);
  arm_timer();
}

MadLayer::Deadlines::iterator MadLayer::forget_request(Deadlines::iterator request) {
  Agent& sender = agents_.at(request->second.agent);
  --sender.requests;
  if (request->second.is_limited) --sender.limited_requests;
  requests_.erase(key_of(request->second.packet.mad));
  if (requests_.empty()) timer_.stop();
  return deadlines_.erase(request);
}

void MadLayer::arm_timer() {
  if (deadlines_.empty()) return;
  const TimePoint due = deadlines_.begin()->first;
  if (timer_.running() && timer_due_ <= due) return;
  timer_due_ = due;
  timer_.start(due - scheduler_.now(), [this] { expire_requests(); });
}

void MadLayer::expire_requests() {
  const TimePoint now = scheduler_.now();
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    Request request = deadlines_.begin()->second;
    forget_request(deadlines_.begin());
    if (request.patience.retries == 0) {
      send_backlog(request.agent);
      on_unacknowledged(request.agent, request.packet);
      continue;
    }
    --request.patience.retries;
    await_response(request);
    transport_.transmit(endport_, request.packet);
  }
  arm_timer();
}

}  // namespace weft::sim
