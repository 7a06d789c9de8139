#include "weft/base/text.hpp"
#include "weft/mad/engine.hpp"

namespace weft::mad {
namespace {

/// A port that reports silence should do so before our own timer, which is for those that do not.
Duration with_grace(Duration timeout) { return timeout + timeout / 4; }

/// With a timeout of up to 2 s, Linux neither retries nor expires a stalled RMPP send.
constexpr Duration kLeastPortRmppTimeout = std::chrono::milliseconds(2100);

}  // namespace

Result<Ticket> Engine::request(Message&& message, Client::OnResponse&& on_end,
                               const RequestOptions& options) {
  const Ticket ticket = table_.next_ticket();
  if (const auto prepared = prepare(message, false, ticket); !prepared) return fail(prepared);
  if (wire::is_response(message.header)) return fail("a response cannot await a response");
  Patience patience = options.patience.value_or(options_.patience);
  if (patience.timeout <= Duration::zero()) return fail("a request needs a timeout above zero");

  const bool segmented = message.rmpp && library_rmpp_;
  if (!segmented) {
    if (message.rmpp) patience.timeout = std::max(patience.timeout, kLeastPortRmppTimeout);
    if (const auto sent = transmit_whole(message, patience.timeout); !sent) return fail(sent);
  }
  Transaction& transaction =
      add(segmented ? Kind::double_sided : Kind::sequenced,
          segmented ? Phase::sending : Phase::waiting, ticket, std::move(message));
  transaction.on_end = std::move(on_end);
  transaction.patience = patience;
  transaction.max_size = options.max_response_size.value_or(options_.max_message_size);
  if (segmented) return start_transfer(transaction, {});
  deadlines_.set(transaction, longest_silence(transaction));
  ++counters_.messages_sent;
  return ticket;
}

Result<Ticket> Engine::send(Message&& message, Client::OnResponse&& on_end, Stream&& more) {
  const Ticket ticket = table_.next_ticket();
  if (const auto prepared = prepare(message, more.produce != nullptr, ticket); !prepared) {
    return fail(prepared);
  }
  if (message.rmpp && library_rmpp_) {
    const bool is_answer = wire::is_response(message.header);
    if (const auto room = is_answer ? make_room_for_answer(message) : Result<void>(); !room) {
      return fail(room);
    }
    Transaction& transaction = add(Kind::rmpp_send, Phase::sending, ticket, std::move(message));
    transaction.on_end = std::move(on_end);
    if (is_answer) table_.charge_transfer(transaction);
    return start_transfer(transaction, std::move(more));
  }

  // The port takes a message whole.
  for (bool flowing = more.produce != nullptr; flowing;) {
    flowing = more.produce(message.data);
    if (message.data.size() > options_.max_message_size) {
      return fail("the message exceeds the limit of {} bytes", options_.max_message_size);
    }
  }
  if (const auto sent = transmit_whole(message, {}); !sent) return fail(sent);
  ++counters_.messages_sent;
  if (on_end) {
    message.data = {};
    Transaction& transaction = add(Kind::plain, Phase::waiting, ticket, std::move(message));
    transaction.on_end = std::move(on_end);
    deadlines_.set(transaction, {});
  }
  return ticket;
}

/// Fills in what the client knows, and checks the rest.
Result<void> Engine::prepare(Message& message, bool streamed, Ticket ticket) const {
  if (!open_) return fail("the client is closed");
  wire::MadHeader& header = message.header;
  header.set_base_version(wire::kBaseVersion);
  header.set_mgmt_class(options_.mgmt_class);
  if (!wire::is_response(header)) {
    header.set_class_version(options_.class_version);
    header.set_transaction_id(ticket.value);
  }
  if (wire::has_oui(options_.mgmt_class)) {
    auto vendor = message.class_header_as<wire::VendorHeader>();
    vendor.set_oui(options_.oui);
    message.set_class_header(vendor);
  }
  if (wire::is_smp(options_.mgmt_class)) {
    if (message.address.global) return fail("an SMP cannot have a global address");
    message.address.remote_qp = kSmpQp;
    message.address.q_key = 0;
  }

  message.rmpp = message.rmpp || streamed || message.data.size() > layout_.data_size;
  if (message.rmpp && !library_rmpp_ && !port_rmpp_) {
    return fail("the message needs RMPP, which this client lacks; one MAD holds {} bytes",
                layout_.data_size);
  }
  if (message.data.size() > options_.max_message_size) {
    return fail("the message exceeds the limit of {} bytes", options_.max_message_size);
  }
  return {};
}

Result<void> Engine::transmit(const Address& to, wire::ByteSpan packet, Duration response_wait) {
  Result<void> sent = port_.send(agent_, to, packet, response_wait);
  ++(sent ? counters_.packets_sent : counters_.send_failures);
  ++(sent ? port_.counters_.packets_sent : port_.counters_.send_failures);
  return sent;
}

/// One MAD, or an RMPP message for the port to segment.
Result<void> Engine::transmit_whole(const Message& message, Duration response_wait) {
  if (!message.rmpp) {
    // The bytes that neither headers nor data cover stay zero from one packet to the next.
    encode_headers(message, packet_);
    std::uint8_t* data = &packet_[layout_.data_offset];
    std::fill(std::copy(message.data.begin(), message.data.end(), data), data + layout_.data_size,
              0);
    return transmit(message.address, packet_, response_wait);
  }
  wire::RmppHeader rmpp;
  rmpp.set_rmpp_version(wire::kRmppVersion);
  rmpp.set_rmpp_type(wire::RmppType::data);
  rmpp.set_active(true);
  std::vector<std::uint8_t> whole(layout_.data_offset + message.data.size());
  std::ranges::copy(rmpp.bytes, whole.data());
  encode_headers(message, whole);
  std::copy(message.data.begin(), message.data.end(), whole.data() + layout_.data_offset);
  return transmit(message.address, whole, response_wait);
}

Result<void> Engine::make_room_for_answer(const Message& response) {
  const wire::Method method = wire::with_response_bit(response.header.method());
  if (Transaction* earlier = table_.find(key_of(response.address, response.header, method))) {
    if (earlier->is_active()) return fail("the request is already being answered");
    remove(*earlier);
  }
  if (!table_.has_room_for_transfer(peer_at(response.address))) {
    return fail("too many transfers are under way");
  }
  return {};
}

Result<Ticket> Engine::start_transfer(Transaction& transaction, Stream&& more) {
  Message& message = transaction.message;
  wire::RmppPacket headers;
  encode_headers(message, headers.bytes);
  transaction.sender =
      std::make_unique<RmppSender>(headers.bytes, std::move(message.data), std::move(more));

  // If this answers a double-sided request, its switch ACK may have granted a larger window.
  const wire::Method asked = wire::flip_response_bit(message.header.method());
  for (const wire::Method method : {asked, wire::Method::set}) {
    if (transaction.identity.ours || (method != asked && asked != wire::Method::get)) continue;
    if (const Transaction* request = table_.find(key_of(message.address, message.header, method))) {
      static_cast<void>(transaction.sender->on_ack(0, request->response_window));
    }
  }

  if (const auto sent = send_segments(transaction); !sent) {
    remove(transaction);
    return fail(sent);
  }
  deadlines_.set(transaction, transaction.patience.timeout);
  ++counters_.messages_sent;
  return transaction.ticket;
}

/// After the first segment, one that the port refuses is as good as lost on the way.
Result<void> Engine::send_segments(Transaction& transaction) {
  while (const wire::RmppPacket* segment = transaction.sender->next_segment()) {
    if (auto sent = transmit(transaction.message.address, segment->bytes); !sent) return sent;
  }
  return {};
}

void Engine::send_switch_ack(Transaction& transaction) {
  // The wait makes the port pass on a response that is an ordinary MAD.
  static_cast<void>(transmit(transaction.message.address,
                             transaction.sender->make_switch_ack().bytes,
                             transaction.patience.timeout));
}

/// Until the port must have reported the end of a request that it was given whole.
Duration Engine::longest_silence(const Transaction& request) const {
  const Duration for_response = with_grace(request.patience.timeout);
  if (!request.message.rmpp) return for_response;
  // The port shows no progress, and each ACK refills its retries.
  const Duration for_ack = kPortAckWait * (std::int64_t{options_.patience.retries} + 1);
  const auto segments =
      std::ssize(request.message.data) / static_cast<std::int64_t>(layout_.data_size) + 1;
  const bool is_short = for_ack < kPortReceptionLimit / segments;
  return for_response + (is_short ? for_ack * segments : kPortReceptionLimit);
}

void Engine::resend_whole(Transaction& request) {
  if (request.message.rmpp) {
    // The peer remembers the last transfer, and would acknowledge segments not yet sent.
    table_.renumber(request);
    request.patience.timeout = doubled_for_port(request.patience.timeout);
  }
  deadlines_.set(request, longest_silence(request));
  // A port refuses an ID whose response it still awaits, and then reports the silence.
  static_cast<void>(transmit_whole(request.message, request.patience.timeout));
}

void Engine::retry(Transaction& transaction) {
  const Phase phase = transaction.identity.phase;
  if (transaction.retries_used == transaction.patience.retries) {
    if (phase != Phase::waiting) {
      break_off(transaction, wire::RmppStatus::too_many_retries, {});
      return;
    }
    ++counters_.timeouts;
    finish(transaction, failed(Failure::Kind::timeout));
    return;
  }
  ++transaction.retries_used;
  ++counters_.retries;
  if (phase == Phase::waiting) return resend_whole(transaction);
  deadlines_.set(transaction, transaction.patience.timeout);
  if (phase == Phase::switching) {
    send_switch_ack(transaction);
  } else {
    transaction.sender->rewind();
    static_cast<void>(send_segments(transaction));
  }
}

void Engine::on_ack(Transaction& transaction, const wire::RmppPacket& packet) {
  const Phase phase = transaction.identity.phase;
  if (phase == Phase::switching) return send_switch_ack(transaction);
  if (phase == Phase::lingering && transaction.identity.kind == Kind::unsolicited) {
    transaction.response_window = packet.window_last();
    return;
  }
  if (phase != Phase::sending) return count(Drop::out_of_turn);

  const auto step = transaction.sender->on_ack(packet.segment(), packet.window_last());
  if (!step) return abort(transaction, step.error());
  if (*step == RmppSender::Step::finished && transaction.identity.kind == Kind::rmpp_send) {
    return finish(transaction, Message{});
  }
  if (*step != RmppSender::Step::nothing_new) {
    transaction.retries_used = 0;
    // RRespTime tells how soon the peer acknowledges, not how soon it has a response ready.
    const auto asked =
        *step == RmppSender::Step::progress ? requested_timeout(packet) : std::nullopt;
    deadlines_.set(transaction, asked ? std::min(*asked, options_.max_receive_time)
                                      : transaction.patience.timeout);
  }
  if (*step == RmppSender::Step::finished) {
    transaction.identity.phase = Phase::switching;
    return send_switch_ack(transaction);
  }
  static_cast<void>(send_segments(transaction));
}

}  // namespace weft::mad
