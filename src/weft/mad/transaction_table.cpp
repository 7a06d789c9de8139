#include "weft/mad/transaction_table.hpp"

#include <algorithm>

namespace weft::mad {
namespace {

ExchangeKey key_of(const Transaction& transaction) {
  const wire::MadHeader& header = transaction.identity.header;
  const bool inbound = transaction.identity.kind == Kind::unsolicited;
  return key_of(transaction.message.address, header,
                inbound ? header.method() : wire::with_response_bit(header.method()));
}

/// Plain sends match no packet, and need no key.
bool has_key(const Transaction& transaction) {
  return !transaction.identity.ours && transaction.identity.kind != Kind::plain;
}

std::uint32_t lower_half(Ticket ticket) { return static_cast<std::uint32_t>(ticket.value); }

}  // namespace

ExchangeKey key_of(const Address& address, const wire::MadHeader& header, wire::Method method) {
  return {peer_at(address), header.transaction_id(), address.remote_qp, header.class_version(),
          method};
}

std::size_t TransactionTable::SaltedHash::operator()(const Peer& peer) const {
  return mix_bits(mix_bits(salt ^ peer.gid.prefix ^ peer.lid.value) ^ peer.gid.guid.value);
}

std::size_t TransactionTable::SaltedHash::operator()(const ExchangeKey& key) const {
  const std::uint64_t rest = std::uint64_t{key.qp} << 16U | std::uint64_t{key.class_version} << 8U |
                             static_cast<std::uint8_t>(key.method);
  return mix_bits(mix_bits((*this)(key.peer) ^ key.transaction_id) ^ rest);
}

TransactionTable::TransactionTable(Quota per_peer, Quota overall, std::uint64_t salt)
    : by_key_(0, SaltedHash{salt}),
      used_by_peer_(0, SaltedHash{salt}),
      per_peer_(per_peer),
      overall_(overall),
      last_ticket_(mix_bits(salt) >> 1U) {}

Ticket TransactionTable::next_ticket() {
  do {
    ++last_ticket_;
  } while (find(static_cast<std::uint32_t>(last_ticket_)) != nullptr);
  return Ticket(last_ticket_);
}

Transaction& TransactionTable::insert(std::unique_ptr<Transaction> transaction) {
  Transaction& inserted = *transaction;
  by_ticket_.emplace(lower_half(inserted.ticket), std::move(transaction));
  if (has_key(inserted)) {
    [[maybe_unused]] const bool is_new = by_key_.emplace(key_of(inserted), &inserted).second;
    assert(is_new);
  }
  return inserted;
}

void TransactionTable::erase(Transaction& transaction) {
  charge_bytes(transaction, 0);
  if (transaction.charged) {
    Quota used = used_by(transaction.identity.peer);
    --used.transfers;
    --used_.transfers;
    record(transaction.identity.peer, used);
  }
  if (has_key(transaction)) by_key_.erase(key_of(transaction));
  if (transaction.identity.ours && !renumbered_.empty()) renumbered_.erase(transaction.own_id());
  by_ticket_.erase(lower_half(transaction.ticket));
}

void TransactionTable::renumber(Transaction& request) {
  renumbered_.erase(request.own_id());
  request.message.header.set_transaction_id(next_ticket().value);
  request.identity.header = request.message.header;
  renumbered_.emplace(request.own_id(), &request);
}

Transaction* TransactionTable::find(std::uint32_t ticket_low) const {
  const auto found = by_ticket_.find(ticket_low);
  if (found != by_ticket_.end()) return found->second.get();
  const auto renumbered = renumbered_.find(ticket_low);
  return renumbered == renumbered_.end() ? nullptr : renumbered->second;
}

Transaction* TransactionTable::find(const ExchangeKey& key) const {
  if (by_key_.empty()) return nullptr;
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

std::vector<Ticket> TransactionTable::tickets() const {
  std::vector<Ticket> all;
  all.reserve(by_ticket_.size());
  for (const auto& [low, transaction] : by_ticket_) all.push_back(transaction->ticket);
  std::ranges::sort(all);
  return all;
}

bool TransactionTable::has_room_for_transfer(const Peer& peer) const {
  return used_.transfers < overall_.transfers && used_by(peer).transfers < per_peer_.transfers;
}

void TransactionTable::charge_transfer(Transaction& transaction) {
  Quota used = used_by(transaction.identity.peer);
  ++used.transfers;
  ++used_.transfers;
  record(transaction.identity.peer, used);
  transaction.charged = true;
}

bool TransactionTable::charge_bytes(Transaction& transaction, std::size_t bytes) {
  if (bytes == transaction.charged_bytes) return true;
  Quota used = used_by(transaction.identity.peer);
  used.bytes = used.bytes - transaction.charged_bytes + bytes;
  const std::size_t in_all = used_.bytes - transaction.charged_bytes + bytes;
  if (used.bytes > per_peer_.bytes || in_all > overall_.bytes) return false;
  record(transaction.identity.peer, used);
  used_.bytes = in_all;
  transaction.charged_bytes = bytes;
  return true;
}

Quota TransactionTable::used_by(const Peer& peer) const {
  const auto found = used_by_peer_.find(peer);
  return found == used_by_peer_.end() ? Quota{} : found->second;
}

void TransactionTable::record(const Peer& peer, Quota used) {
  if (used.transfers == 0 && used.bytes == 0) {
    used_by_peer_.erase(peer);
  } else {
    used_by_peer_[peer] = used;
  }
}

}  // namespace weft::mad
