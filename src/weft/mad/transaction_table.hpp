#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "weft/mad/client.hpp"
#include "weft/mad/deadlines.hpp"
#include "weft/mad/matching.hpp"
#include "weft/mad/rmpp.hpp"

namespace weft::mad {

struct Transaction : Deadlines::Entry {
  Candidate identity;
  Ticket ticket;
  Message message;  // what is sent; of a transfer by the library, only the address and headers
  Client::OnResponse on_end;
  Patience patience;
  std::size_t max_size = 0;
  unsigned retries_used = 0;
  std::uint32_t response_window = 1;  // from the switch ACK
  std::size_t charged_bytes = 0;
  bool charged = false;  // counts as a transfer in the quotas
  std::unique_ptr<RmppSender> sender;
  std::unique_ptr<RmppReceiver> receiver;

  /// Of a request of ours: the half of its transaction ID that the port leaves alone.
  std::uint32_t own_id() const {
    return static_cast<std::uint32_t>(identity.header.transaction_id());
  }
  bool is_active() const {
    return identity.phase != Phase::lingering && identity.phase != Phase::absorbing;
  }
};

/// Names a transaction whose ID a peer chose: its request, or our RMPP response to it.
struct ExchangeKey {
  Peer peer;
  std::uint64_t transaction_id = 0;
  std::uint32_t qp = 0;
  std::uint8_t class_version = 0;
  wire::Method method{};  // with the response bit for our response

  friend bool operator==(const ExchangeKey&, const ExchangeKey&) = default;
};

ExchangeKey key_of(const Address& address, const wire::MadHeader& header, wire::Method method);

/// Owns a client's transactions, finds them in constant time, and keeps peers within their quotas.
class TransactionTable {
 public:
  /// `salt` keeps peers from choosing keys that collide.
  TransactionTable(Quota per_peer, Quota overall, std::uint64_t salt);

  /// The lower half of a ticket is the transaction ID, if that is ours to choose.
  Ticket next_ticket();

  Transaction& insert(std::unique_ptr<Transaction> transaction);
  void erase(Transaction& transaction);
  /// Gives a request of ours a fresh transaction ID. It is found by that, and still by its ticket.
  void renumber(Transaction& request);

  Transaction* find(std::uint32_t ticket_low) const;
  Transaction* find(const ExchangeKey& key) const;
  /// Oldest first.
  std::vector<Ticket> tickets() const;

  bool has_room_for_transfer(const Peer& peer) const;
  void charge_transfer(Transaction& transaction);
  /// Sets how many bytes the transaction holds, unless that would exceed a quota.
  bool charge_bytes(Transaction& transaction, std::size_t bytes);
  std::size_t charged_bytes() const { return used_.bytes; }

 private:
  struct SaltedHash {
    std::size_t operator()(const Peer& peer) const;
    std::size_t operator()(const ExchangeKey& key) const;

    std::uint64_t salt = 0;
  };

  Quota used_by(const Peer& peer) const;
  void record(const Peer& peer, Quota used);

  // Tickets count up, so with the identity as hash neighbours in time are neighbours in memory.
  tsl::robin_map<std::uint32_t, std::unique_ptr<Transaction>> by_ticket_;
  tsl::robin_map<std::uint32_t, Transaction*> renumbered_;
  tsl::robin_map<ExchangeKey, Transaction*, SaltedHash> by_key_;
  tsl::robin_map<Peer, Quota, SaltedHash> used_by_peer_;
  Quota per_peer_;
  Quota overall_;
  Quota used_;
  std::uint64_t last_ticket_;
};

}  // namespace weft::mad
