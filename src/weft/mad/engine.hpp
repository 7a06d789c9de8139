#pragma once

#include <memory>

#include "weft/mad/client.hpp"
#include "weft/mad/transaction_table.hpp"

namespace weft::mad {

/// The inside of a Client. Each way in that can run a callback first takes a share in the engine,
/// because the callback may destroy the client. A callback is always the last thing that a step
/// does, with the transaction already settled.
class Engine final : public Port::Receiver, public std::enable_shared_from_this<Engine> {
 public:
  Engine(Port& port, Scheduler& scheduler, ClientOptions options, Client::Handler handler);

  // engine.cpp: the life of the client and of its transactions.
  Result<void> open();
  bool cancel(Ticket ticket);
  void close();
  const ClientCounters& counters();

  // engine_send.cpp
  Result<Ticket> request(Message&& message, Client::OnResponse&& on_end,
                         const RequestOptions& options);
  Result<Ticket> send(Message&& message, Client::OnResponse&& on_end, Stream&& more);

  // engine_receive.cpp
  void on_packet(const Address& from, wire::ByteSpan packet) override;
  void on_no_response(const wire::MadHeader& request) override;
  void on_unsent(const wire::MadHeader& request, const Error& why) override;
  void on_port_lost(const Error& why) override;

 private:
  Transaction& add(Kind kind, Phase phase, Ticket ticket, Message&& message);
  void remove(Transaction& transaction);
  void settle(Transaction& transaction, Phase phase, Reply<Message>&& outcome);
  void finish(Transaction& transaction, Reply<Message>&& outcome);
  void break_off(Transaction& transaction, wire::RmppStatus status, Failure failure);
  void abort(Transaction& transaction, wire::RmppStatus status);
  void expire_due(Duration length);
  void expire(Transaction& transaction);
  void count(Drop reason) { ++counters_.drops[static_cast<std::size_t>(reason)]; }

  Result<void> prepare(Message& message, bool streamed, Ticket ticket) const;
  Result<void> transmit(const Address& to, wire::ByteSpan packet, Duration response_wait = {});
  Result<void> transmit_whole(const Message& message, Duration response_wait);
  Result<void> make_room_for_answer(const Message& response);
  Result<Ticket> start_transfer(Transaction& transaction, Stream&& more);
  Result<void> send_segments(Transaction& transaction);
  void send_switch_ack(Transaction& transaction);
  Duration longest_silence(const Transaction& request) const;
  void resend_whole(Transaction& request);
  void retry(Transaction& transaction);
  void on_ack(Transaction& transaction, const wire::RmppPacket& packet);

  Transaction* find_waiting(const wire::MadHeader& request);
  Transaction* match(const Address& from, const Arrival& arrival);
  bool serves(const wire::MadHeader& request) const;
  bool admit_request(const Address& from, wire::ByteSpan packet);
  void on_whole(const Address& from, wire::ByteSpan packet, const Arrival& arrival);
  void on_whole_response(Transaction& transaction, Message&& response, wire::ByteSpan packet);
  void on_rmpp(const Address& from, const wire::RmppPacket& packet, const Arrival& arrival);
  void on_ending(Transaction* transaction, const wire::RmppPacket& packet);
  void start_unsolicited(const Address& from, const wire::RmppPacket& packet);
  void on_data(Transaction& transaction, const Address& from, const wire::RmppPacket& packet);
  void begin_receiving(Transaction& transaction, const wire::RmppPacket& first);
  void deliver(Transaction& transaction);

  Port& port_;
  Scheduler& scheduler_;
  const ClientOptions options_;
  const wire::ClassLayout layout_;
  const bool port_rmpp_;
  const bool library_rmpp_;
  Client::Handler handler_;
  std::bitset<128> served_;
  AgentId agent_;
  bool open_ = false;
  std::uint32_t id_prefix_ = 0;  // the upper half of our transaction IDs, as peers last saw it
  TransactionTable table_;
  Deadlines deadlines_;
  ClientCounters counters_;
  std::array<std::uint8_t, wire::kMadSize> packet_{};
};

/// Until a peer that is as patient as we are has given up.
inline Duration whole_patience(const Patience& patience) {
  return patience.timeout * (std::int64_t{patience.retries} + 1);
}

/// The response timer that a packet's RRespTime asks for, if it says.
std::optional<Duration> requested_timeout(const wire::RmppPacket& packet);

}  // namespace weft::mad
