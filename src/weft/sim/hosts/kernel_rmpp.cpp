#include "weft/sim/hosts/kernel_rmpp.hpp"

#include <algorithm>

namespace weft::sim {
namespace {

using wire::RmppPacket;
using wire::RmppStatus;

constexpr Duration kAckWait = std::chrono::seconds(2);
constexpr Duration kReceptionLimit = std::chrono::seconds(40);
constexpr Duration kLingering = std::chrono::seconds(10);
constexpr std::uint32_t kReceiveWindow = 64;

bool carries_response(const Packet& packet) { return wire::has_response_bit(packet.mad.method()); }

auto send_key(const Packet& packet, bool of_response, Lid peer) {
  return std::tuple(packet.mad.transaction_id(), packet.mad.mgmt_class(), of_response,
                    of_response ? peer : Lid{});
}

auto reception_key(const Packet& packet, bool of_response, Lid peer) {
  return std::tuple(packet.mad.transaction_id(), packet.mad.mgmt_class(), of_response, peer);
}

/// Linux believes no length but the last segment's, and makes the best of that.
RmppPacket with_lenient_length(RmppPacket segment) {
  const std::size_t least = wire::layout_of(segment.mgmt_class()).header_size();
  const std::size_t length =
      std::clamp<std::size_t>(segment.payload_length(), least, mad::kSegmentPayload);
  segment.set_payload_length(segment.last() ? static_cast<std::uint32_t>(length) : 0);
  return segment;
}

}  // namespace

KernelRmpp::Outgoing::Outgoing(mad::Scheduler& scheduler, const Packet& headers,
                               wire::ByteSpan data)
    : first(headers), sender(headers.mad.bytes, {data.begin(), data.end()}), timer(scheduler) {}

KernelRmpp::Incoming::Incoming(mad::Scheduler& scheduler, mad::AgentId to, const Packet& packet)
    : agent(to), first(packet), receiver(kMaxRmppBytes, kReceiveWindow), timer(scheduler) {}

bool KernelRmpp::is_sending(const Packet& first) const {
  return outgoing_.contains(send_key(first, carries_response(first), first.destination));
}

void KernelRmpp::send(mad::AgentId agent, const Packet& first, wire::ByteSpan data,
                      Patience patience) {
  const Key key = send_key(first, carries_response(first), first.destination);
  const auto transfer = outgoing_.try_emplace(key, scheduler_, first, data).first;
  Outgoing& outgoing = transfer->second;
  outgoing.agent = agent;
  outgoing.patience = patience;
  outgoing.retries_left = patience.retries;
  const auto request = incoming_.find(reception_key(first, false, first.destination));
  if (carries_response(first) && request != incoming_.end()) {
    outgoing.sender.on_ack(0, request->second.response_window);
  }
  send_window(transfer);
}

void KernelRmpp::note_response(const Packet& response) {
  const auto transfer = outgoing_.find(send_key(response, false, {}));
  if (transfer != outgoing_.end()) finish(transfer);
}

void KernelRmpp::receive(mad::AgentId agent, const Packet& packet) {
  const RmppPacket rmpp{packet.mad};
  const RmppStatus fault = mad::check_rmpp(rmpp);
  if (fault != RmppStatus::normal) {
    transmit(reply_to(endport_, packet), mad::make_refusal(rmpp.bytes, fault));
  }
  if (rmpp.rmpp_type() == wire::RmppType::data) {
    if (fault == RmppStatus::normal) on_data(agent, packet, rmpp);
  } else if (rmpp.rmpp_type() == wire::RmppType::ack && fault == RmppStatus::normal) {
    on_ack(packet, rmpp);
  } else {
    // The writer is not told.
    outgoing_.erase(send_key(packet, !carries_response(packet), packet.source));
  }
}

void KernelRmpp::forget(mad::AgentId agent) {
  const auto is_its = [agent](const auto& entry) { return entry.second.agent == agent; };
  std::erase_if(outgoing_, is_its);
  std::erase_if(incoming_, is_its);
}

void KernelRmpp::transmit(const Packet& addressed, const RmppPacket& mad) {
  transport_.transmit(endport_, {addressed, {mad}});
}

void KernelRmpp::send_window(Sends::iterator transfer) {
  Outgoing& outgoing = transfer->second;
  while (const RmppPacket* due = outgoing.sender.next_segment()) {
    RmppPacket segment = *due;
    segment.set_response_time(0);
    transmit(outgoing.first, segment);
  }
  const Duration timeout = outgoing.patience.timeout;
  outgoing.timer.start(timeout > Duration{} ? std::min(timeout, kAckWait) : kAckWait,
                       [this, transfer] { on_ack_timeout(transfer); });
}

void KernelRmpp::on_ack_timeout(Sends::iterator transfer) {
  Outgoing& outgoing = transfer->second;
  if (outgoing.retries_left == 0) {
    const auto ended = outgoing_.extract(transfer);
    owner_.on_unacknowledged(outgoing.agent, outgoing.first);
    return;
  }
  --outgoing.retries_left;
  outgoing.sender.rewind();
  send_window(transfer);
}

void KernelRmpp::on_ack(const Packet& packet, const RmppPacket& ack) {
  const auto transfer = outgoing_.find(send_key(packet, !carries_response(packet), packet.source));
  if (transfer == outgoing_.end()) {
    const auto request = incoming_.find(reception_key(packet, false, packet.source));
    if (ack.segment() == 0 && request != incoming_.end()) {
      request->second.response_window = ack.window_last();
    }
    return;
  }
  Outgoing& outgoing = transfer->second;
  const auto step = outgoing.sender.on_ack(ack.segment(), ack.window_last());
  if (!step) {
    transmit(outgoing.first, outgoing.sender.make_abort(step.error()));
    outgoing_.erase(transfer);
  } else if (*step == mad::RmppSender::Step::finished) {
    finish(transfer);
  } else if (*step == mad::RmppSender::Step::progress) {
    outgoing.retries_left = outgoing.patience.retries;
    send_window(transfer);
  } else {
    // Only a wider window lets more go. The timer keeps running.
    while (const RmppPacket* due = outgoing.sender.next_segment()) transmit(outgoing.first, *due);
  }
}

void KernelRmpp::finish(Sends::iterator transfer) {
  const auto ended = outgoing_.extract(transfer);
  const Outgoing& outgoing = ended.mapped();
  if (outgoing.patience.timeout == Duration{}) return;
  if (!carries_response(outgoing.first))
    transmit(outgoing.first, outgoing.sender.make_switch_ack());
  owner_.on_sent(outgoing.agent, outgoing.first, outgoing.patience.timeout);
}

void KernelRmpp::on_data(mad::AgentId agent, const Packet& packet, const RmppPacket& segment) {
  const Key key = reception_key(packet, carries_response(packet), packet.source);
  auto transfer = incoming_.find(key);
  if (transfer == incoming_.end()) {
    if (!segment.first() || (carries_response(packet) && !owner_.expects(packet))) return;
    transfer = incoming_.try_emplace(key, scheduler_, agent, packet).first;
    transfer->second.last_ack.set_window_last(1);
    transfer->second.timer.start(kReceptionLimit,
                                 [this, transfer] { refuse(transfer, RmppStatus::took_too_long); });
  }
  Incoming& incoming = transfer->second;
  if (incoming.complete || segment.segment() <= incoming.last_ack.segment()) {
    transmit(reply_to(endport_, packet), incoming.last_ack);
  } else if (segment.segment() <= incoming.last_ack.window_last()) {
    incoming.early.emplace(segment.segment(), with_lenient_length(segment));
    take_segments_in_order(transfer);
  }
}

void KernelRmpp::take_segments_in_order(Receptions::iterator transfer) {
  using Step = mad::RmppReceiver::Step;
  Incoming& incoming = transfer->second;
  while (!incoming.complete && !incoming.early.empty()) {
    const auto next = incoming.early.begin();
    if (next->first > incoming.segments_taken + 1) return;
    const auto step = incoming.receiver.on_data(next->second);
    incoming.early.erase(next);
    if (!step) {
      refuse(transfer, step.error());
      return;
    }
    if (*step != Step::out_of_order) ++incoming.segments_taken;
    if (*step != Step::window_full && *step != Step::complete) continue;
    incoming.complete = *step == Step::complete;
    incoming.last_ack = incoming.receiver.make_ack();
    incoming.last_ack.set_response_time(RmppPacket{incoming.first.mad}.response_time());
    transmit(reply_to(endport_, incoming.first), incoming.last_ack);
  }
  if (!incoming.complete) return;

  incoming.early.clear();
  incoming.timer.start(kLingering, [this, transfer] { incoming_.erase(transfer); });
  const Packet first = incoming.first;
  std::vector<std::uint8_t> message = incoming.receiver.take_data();
  message.insert(message.begin(), first.mad.bytes.begin(),
                 first.mad.bytes.begin() + wire::layout_of(first.mad.mgmt_class()).data_offset);
  owner_.on_message(incoming.agent, first, message);
}

void KernelRmpp::refuse(Receptions::iterator transfer, RmppStatus status) {
  const Packet& first = transfer->second.first;
  transmit(reply_to(endport_, first), mad::make_refusal(first.mad.bytes, status));
  incoming_.erase(transfer);
}

}  // namespace weft::sim
