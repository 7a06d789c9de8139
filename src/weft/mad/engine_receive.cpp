#include "weft/base/text.hpp"
#include "weft/mad/engine.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::mad {
namespace {

using wire::RmppStatus;
using wire::RmppType;

std::uint32_t upper_half(std::uint64_t transaction_id) { return transaction_id >> 32U; }

tl::unexpected<Failure> aborted(RmppStatus status, const char* by_whom) {
  return tl::unexpected(
      Failure{.kind = Failure::Kind::aborted, .rmpp_status = status, .detail = by_whom});
}

/// Segments of one response come from one queue pair, in one class version.
bool continues(const Transaction& transaction, const Address& from, const Arrival& arrival) {
  if (!transaction.receiver) return true;
  const auto first = wire::decode<wire::MadHeader>(transaction.receiver->headers());
  return from.remote_qp == transaction.message.address.remote_qp &&
         arrival.header.class_version() == first.class_version() &&
         arrival.header.transaction_id() == first.transaction_id();
}

}  // namespace

void Engine::on_packet(const Address& from, wire::ByteSpan packet) {
  const auto share = shared_from_this();
  ++counters_.packets_received;
  ++port_.counters_.packets_received;
  if (packet.size() < wire::MadHeader::kSize) return count(Drop::truncated);
  Arrival arrival{.header = wire::decode<wire::MadHeader>(packet), .peer = peer_at(from)};
  if (arrival.header.base_version() != wire::kBaseVersion) return count(Drop::bad_base_version);
  if (arrival.header.mgmt_class() != options_.mgmt_class) return count(Drop::wrong_class);

  const bool is_segment =
      layout_.has_rmpp && !port_rmpp_ && wire::decode<wire::RmppHeader>(packet).active();
  if (!is_segment) return on_whole(from, packet, arrival);
  if (!library_rmpp_) return count(Drop::stray_rmpp);

  const auto segment = wire::decode<wire::RmppPacket>(packet);
  arrival.rmpp = true;
  arrival.type = segment.rmpp_type();
  arrival.segment = segment.segment();
  // Padding must not pass for data.
  const std::size_t payload = segment.last() ? segment.payload_length() : kSegmentPayload;
  const std::size_t needed =
      arrival.type == RmppType::data ? std::min(payload, kSegmentPayload) : 0;
  if (packet.size() < wire::RmppHeader::kSize + needed) return count(Drop::truncated);
  on_rmpp(from, segment, arrival);
}

Transaction* Engine::find_waiting(const wire::MadHeader& request) {
  const auto id = static_cast<std::uint32_t>(request.transaction_id());
  Transaction* transaction = table_.find(id);
  if (transaction == nullptr || transaction->identity.kind != Kind::sequenced ||
      transaction->identity.phase != Phase::waiting || transaction->own_id() != id) {
    return nullptr;
  }
  return transaction;
}

void Engine::on_no_response(const wire::MadHeader& request) {
  const auto share = shared_from_this();
  if (Transaction* transaction = find_waiting(request)) retry(*transaction);
}

void Engine::on_unsent(const wire::MadHeader& request, const Error& why) {
  const auto share = shared_from_this();
  ++counters_.send_failures;
  ++port_.counters_.send_failures;
  if (Transaction* transaction = find_waiting(request)) {
    finish(*transaction, failed(Failure::Kind::send_failed, why.message));
  }
}

void Engine::on_port_lost(const Error& why) {
  const auto share = shared_from_this();
  for (const Ticket ticket : table_.tickets()) {
    Transaction* transaction = table_.find(static_cast<std::uint32_t>(ticket.value));
    if (transaction == nullptr || !transaction->is_active()) continue;
    finish(*transaction, failed(Failure::Kind::port_lost, why.message));
  }
}

Transaction* Engine::match(const Address& from, const Arrival& arrival) {
  const wire::MadHeader& header = arrival.header;
  const auto accepts = [&](const Transaction* candidate) {
    return candidate != nullptr && matches(candidate->identity, arrival) &&
           continues(*candidate, from, arrival);
  };
  const auto find_ours = [&]() -> Transaction* {
    Transaction* found = table_.find(static_cast<std::uint32_t>(header.transaction_id()));
    return accepts(found) && found->identity.ours ? found : nullptr;
  };

  const bool towards_requester = wire::is_response(header);
  if (Transaction* ours = towards_requester ? find_ours() : nullptr) {
    id_prefix_ = upper_half(header.transaction_id());
    return ours;
  }
  // Our response is live while the request that it answers only lingers, so it comes first.
  const wire::Method response = wire::with_response_bit(header.method());
  for (const wire::Method method : {response, wire::flip_response_bit(response)}) {
    Transaction* theirs = table_.find(key_of(from, header, method));
    if (accepts(theirs)) return theirs;
  }
  // Some stacks get the response bit of a control packet wrong. Half an ID is too little to tell
  // such a packet from one of the peer's own transactions.
  if (Transaction* ours = !towards_requester && arrival.rmpp ? find_ours() : nullptr) {
    const bool same_id = header.transaction_id() == ours->ticket.value ||
                         upper_half(header.transaction_id()) == id_prefix_;
    if (same_id) return ours;
  }
  return nullptr;
}

bool Engine::serves(const wire::MadHeader& request) const {
  if (!served_.test(static_cast<std::size_t>(request.method()))) return false;
  if (!wire::is_smp(options_.mgmt_class) || options_.role == Role::both) return true;
  const bool for_manager =
      request.method() == wire::Method::trap || request.attribute_id() == wire::SmInfo::kId;
  return for_manager == (options_.role == Role::manager);
}

/// Whether a packet that matches nothing may start a transaction. If not, it counts as dropped.
bool Engine::admit_request(const Address& from, wire::ByteSpan packet) {
  const auto reject = [this](Drop reason) {
    count(reason);
    return false;
  };
  const auto header = wire::decode<wire::MadHeader>(packet);
  if (wire::is_response(header)) return reject(Drop::unmatched_response);
  if (packet.size() < layout_.data_offset) return reject(Drop::truncated);
  if (header.class_version() != options_.class_version) return reject(Drop::wrong_class);
  if (wire::has_oui(options_.mgmt_class) &&
      wire::decode<wire::VendorHeader>(packet.subspan(layout_.header_offset)).oui() !=
          options_.oui) {
    return reject(Drop::wrong_class);
  }
  if (!serves(header)) return reject(Drop::unserved_request);
  if (const auto method = wire::response_method(header)) {
    const Transaction* answer = table_.find(key_of(from, header, wire::with_response_bit(*method)));
    if (answer != nullptr && answer->is_active()) return reject(Drop::duplicate);
  }
  return true;
}

/// An ordinary MAD, or a message that the port has reassembled.
void Engine::on_whole(const Address& from, wire::ByteSpan packet, const Arrival& arrival) {
  if (Transaction* transaction = match(from, arrival)) {
    if (!transaction->is_active()) return count(Drop::duplicate);
    if (transaction->identity.phase == Phase::receiving) return count(Drop::out_of_turn);
    return on_whole_response(*transaction, decode_message(from, packet), packet);
  }
  if (!admit_request(from, packet)) return;
  Message request = decode_message(from, packet);
  if (request.rmpp && request.data.size() > options_.max_message_size) {
    return count(Drop::over_limit);
  }
  ++counters_.messages_received;
  handler_(std::move(request));
}

void Engine::on_whole_response(Transaction& transaction, Message&& response,
                               wire::ByteSpan packet) {
  if (response.rmpp && response.data.size() > transaction.max_size) {
    count(Drop::over_limit);
    return finish(transaction, aborted(RmppStatus::no_resources, "here"));
  }
  if (response.rmpp) {
    const std::size_t declared = declared_size(wire::decode<wire::RmppHeader>(packet)).value_or(0);
    if (declared > response.data.size()) {
      count(Drop::truncated);
      return finish(transaction,
                    failed(Failure::Kind::malformed,
                           fmt::format("{} of {} bytes came", response.data.size(), declared)));
    }
  }
  response.retries = transaction.retries_used;
  ++counters_.messages_received;
  finish(transaction, std::move(response));
}

void Engine::on_rmpp(const Address& from, const wire::RmppPacket& packet, const Arrival& arrival) {
  Transaction* transaction = match(from, arrival);
  if (arrival.type == RmppType::stop || arrival.type == RmppType::abort) {
    return on_ending(transaction, packet);
  }
  if (const RmppStatus flaw = check_rmpp(packet); flaw != RmppStatus::normal) {
    count(Drop::bad_rmpp);
    static_cast<void>(transmit(from, make_refusal(packet.bytes, flaw).bytes));
    if (transaction == nullptr || !transaction->is_active()) return;
    ++counters_.rmpp_errors;
    return settle(*transaction, Phase::absorbing, aborted(flaw, "here"));
  }
  if (transaction == nullptr) return start_unsolicited(from, packet);
  if (arrival.type == RmppType::ack) return on_ack(*transaction, packet);
  on_data(*transaction, from, packet);
}

/// STOP and ABORT are never answered, however ill formed, lest two ends abort each other for ever.
void Engine::on_ending(Transaction* transaction, const wire::RmppPacket& packet) {
  if (transaction == nullptr) return count(Drop::stray_rmpp);
  if (!transaction->is_active()) return count(Drop::out_of_turn);
  ++counters_.rmpp_errors;
  settle(*transaction, Phase::absorbing, aborted(packet.rmpp_status(), "by the peer"));
}

void Engine::start_unsolicited(const Address& from, const wire::RmppPacket& packet) {
  if (packet.rmpp_type() != RmppType::data || !packet.first()) return count(Drop::stray_rmpp);
  if (!admit_request(from, packet.bytes)) return;
  if (!options_.takes_segmented_requests || !table_.has_room_for_transfer(peer_at(from))) {
    count(Drop::over_limit);
    static_cast<void>(transmit(from, make_refusal(packet.bytes, RmppStatus::no_resources).bytes));
    return;
  }
  Transaction& transaction =
      add(Kind::unsolicited, Phase::waiting, table_.next_ticket(),
          {.address = from, .header = wire::decode<wire::MadHeader>(packet.bytes)});
  table_.charge_transfer(transaction);
  transaction.on_end = [this](Reply<Message>&& request) {
    if (request) handler_(std::move(*request));
  };
  on_data(transaction, from, packet);
}

void Engine::on_data(Transaction& transaction, const Address& from,
                     const wire::RmppPacket& packet) {
  const Phase phase = transaction.identity.phase;
  if (phase == Phase::sending || phase == Phase::absorbing) return count(Drop::out_of_turn);
  const bool starting = phase == Phase::waiting || phase == Phase::switching;
  if (starting) {
    if (!packet.first()) return count(Drop::out_of_order);
    transaction.receiver =
        std::make_unique<RmppReceiver>(transaction.max_size, options_.receive_window);
    transaction.message.address = from;
  }
  RmppReceiver& receiver = *transaction.receiver;
  auto step = receiver.on_data(packet);
  if (step && !table_.charge_bytes(transaction, receiver.size())) {
    step = tl::unexpected(RmppStatus::no_resources);
  }
  if (!step) {
    count(step.error() == RmppStatus::no_resources ? Drop::over_limit : Drop::bad_rmpp);
    return abort(transaction, step.error());
  }
  if (starting) begin_receiving(transaction, packet);
  if (*step == RmppReceiver::Step::stored) return;
  static_cast<void>(transmit(transaction.message.address, receiver.make_ack().bytes));

  if (*step == RmppReceiver::Step::complete) {
    deliver(transaction);
  } else if (phase == Phase::lingering) {
    count(Drop::duplicate);
    deadlines_.set(transaction, whole_patience(transaction.patience));
  } else if (*step == RmppReceiver::Step::out_of_order) {
    count(Drop::out_of_order);
  }
}

void Engine::begin_receiving(Transaction& transaction, const wire::RmppPacket& first) {
  transaction.identity.phase = Phase::receiving;
  transaction.identity.received_method = first.method();
  transaction.sender.reset();

  // Four response timers a window. Linux announces a response time of 4 microseconds yet resends
  // after 2 s, so a peer can only lengthen the timer.
  Duration allowed = options_.max_receive_time;
  if (const std::uint32_t segments = transaction.receiver->expected_segments()) {
    const Duration timer =
        std::max(transaction.patience.timeout, requested_timeout(first).value_or(Duration{}));
    const std::int64_t timers = std::max<std::int64_t>(4, transaction.patience.retries + 1) *
                                (segments / options_.receive_window + 1);
    if (timer < allowed / timers) allowed = timer * timers;
  }
  deadlines_.set(transaction, allowed);
}

void Engine::deliver(Transaction& transaction) {
  Message message = decode_message(transaction.message.address, transaction.receiver->headers());
  message.data = transaction.receiver->take_data();
  message.retries = transaction.retries_used;
  ++counters_.messages_received;
  settle(transaction, Phase::lingering, std::move(message));
}

}  // namespace weft::mad
