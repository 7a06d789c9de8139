#include "weft/mad/engine.hpp"

#include "weft/base/text.hpp"

namespace weft::mad {
namespace {

std::bitset<128> methods_for(const ClientOptions& options) {
  std::bitset<128> methods;
  const auto claim = [&](wire::Method method, bool wanted = true) {
    methods.set(static_cast<std::size_t>(method), wanted);
  };
  if (!options.methods.empty()) {
    for (const wire::Method method : options.methods) claim(method);
    return methods;
  }
  if (options.role != Role::manager) methods.set().reset(0);
  claim(wire::Method::trap_repress, false);
  claim(wire::Method::trap, options.role != Role::agent);
  if (wire::is_smp(options.mgmt_class)) {
    claim(wire::Method::get);
    claim(wire::Method::set);
  }
  return methods;
}

/// Differs between ports, clients and runs, yet replays under simulated time.
std::uint64_t salt_for(const Port& port, const Scheduler& scheduler) {
  const auto time = static_cast<std::uint64_t>(scheduler.now().time_since_epoch().count());
  return mix_bits(mix_bits(port.last_status().gid.guid.value ^ mix_bits(time)) +
                  port.counters().clients_opened);
}

}  // namespace

std::optional<Duration> requested_timeout(const wire::RmppPacket& packet) {
  constexpr auto kRoundTrip = std::chrono::milliseconds(100);
  if (packet.response_time() == wire::kUnspecifiedResponseTime) return std::nullopt;
  return time_of_exponent(packet.response_time()) + kRoundTrip;
}

Engine::Engine(Port& port, Scheduler& scheduler, ClientOptions options, Client::Handler handler)
    : port_(port),
      scheduler_(scheduler),
      options_(std::move(options)),
      layout_(wire::layout_of(options_.mgmt_class)),
      port_rmpp_(layout_.has_rmpp && options_.segmentation == Segmentation::automatic &&
                 port.has_rmpp()),
      library_rmpp_(layout_.has_rmpp && options_.segmentation != Segmentation::off && !port_rmpp_),
      handler_(std::move(handler)),
      table_(options_.per_peer, options_.overall, salt_for(port, scheduler)),
      deadlines_(scheduler, [this](Duration length) { expire_due(length); }) {}

Result<void> Engine::open() {
  if (handler_) served_ = methods_for(options_);
  const auto agent = port_.register_agent({.mgmt_class = options_.mgmt_class,
                                           .class_version = options_.class_version,
                                           .oui = options_.oui,
                                           .methods = served_,
                                           .port_rmpp = port_rmpp_,
                                           .rmpp_retries = options_.patience.retries},
                                          *this);
  if (!agent) {
    ++port_.counters_.failed_registrations;
    return fail(agent);
  }
  agent_ = *agent;
  open_ = true;
  ++port_.counters_.clients;
  ++port_.counters_.clients_opened;
  return {};
}

bool Engine::cancel(Ticket ticket) {
  Transaction* transaction = table_.find(static_cast<std::uint32_t>(ticket.value));
  if (transaction == nullptr || transaction->ticket != ticket || !transaction->is_active()) {
    return false;
  }
  const auto share = shared_from_this();
  const Failure cancelled{.kind = Failure::Kind::cancelled};
  switch (transaction->identity.phase) {
    case Phase::waiting: finish(*transaction, tl::unexpected(cancelled)); break;
    case Phase::receiving:
      break_off(*transaction, wire::RmppStatus::no_resources, cancelled);
      break;
    default: break_off(*transaction, wire::RmppStatus::unspecified, cancelled);
  }
  return true;
}

void Engine::close() {
  if (!std::exchange(open_, false)) return;
  const auto share = shared_from_this();
  for (const Ticket ticket : table_.tickets()) cancel(ticket);
  for (const Ticket ticket : table_.tickets()) {
    remove(*table_.find(static_cast<std::uint32_t>(ticket.value)));
  }
  port_.unregister_agent(agent_);
  --port_.counters_.clients;
}

const ClientCounters& Engine::counters() {
  counters_.reassembly_bytes = table_.charged_bytes();
  return counters_;
}

Transaction& Engine::add(Kind kind, Phase phase, Ticket ticket, Message&& message) {
  auto transaction = std::make_unique<Transaction>();
  transaction->identity = {.kind = kind,
                           .phase = phase,
                           .ours = kind != Kind::unsolicited && !wire::is_response(message.header),
                           .header = message.header,
                           .peer = peer_at(message.address)};
  transaction->ticket = ticket;
  transaction->message = std::move(message);
  transaction->patience = options_.patience;
  transaction->max_size = options_.max_message_size;
  ++counters_.active;
  return table_.insert(std::move(transaction));
}

void Engine::remove(Transaction& transaction) {
  --(transaction.is_active() ? counters_.active : counters_.lingering);
  deadlines_.clear(transaction);
  table_.erase(transaction);
}

void Engine::finish(Transaction& transaction, Reply<Message>&& outcome) {
  const Client::OnResponse on_end = std::move(transaction.on_end);
  remove(transaction);
  if (on_end) on_end(std::move(outcome));
}

/// Like finish(), but the entry stays a while to deal with stragglers, if the quotas allow.
void Engine::settle(Transaction& transaction, Phase phase, Reply<Message>&& outcome) {
  if (!transaction.charged) {
    if (!table_.has_room_for_transfer(transaction.identity.peer)) {
      finish(transaction, std::move(outcome));
      return;
    }
    table_.charge_transfer(transaction);
  }
  transaction.identity.phase = phase;
  --counters_.active;
  ++counters_.lingering;
  table_.charge_bytes(transaction, 0);
  transaction.sender.reset();
  if (phase == Phase::absorbing) transaction.receiver.reset();
  // A sender whose final ACK was lost repeats itself for as long as it has retries.
  deadlines_.set(transaction, phase == Phase::lingering ? whole_patience(transaction.patience)
                                                        : transaction.patience.timeout);
  const Client::OnResponse on_end = std::exchange(transaction.on_end, nullptr);
  if (on_end) on_end(std::move(outcome));
}

/// Tells the peer, then the caller.
void Engine::break_off(Transaction& transaction, wire::RmppStatus status, Failure failure) {
  const wire::RmppPacket packet = transaction.receiver
                                      ? make_refusal(transaction.receiver->headers(), status)
                                      : transaction.sender->make_abort(status);
  static_cast<void>(transmit(transaction.message.address, packet.bytes));
  ++counters_.rmpp_errors;
  if (failure.kind == Failure::Kind::timeout) ++counters_.timeouts;
  failure.rmpp_status = status;
  settle(transaction, Phase::absorbing, tl::unexpected(std::move(failure)));
}

void Engine::abort(Transaction& transaction, wire::RmppStatus status) {
  break_off(transaction, status, {.kind = Failure::Kind::aborted, .detail = "here"});
}

void Engine::expire_due(Duration length) {
  const auto share = shared_from_this();
  const TimePoint now = scheduler_.now();
  while (Deadlines::Entry* due = deadlines_.take_due(length, now)) {
    expire(static_cast<Transaction&>(*due));
  }
}

void Engine::expire(Transaction& transaction) {
  if (!transaction.is_active()) {
    remove(transaction);
  } else if (transaction.identity.kind == Kind::plain) {
    finish(transaction, Message{});
  } else if (transaction.identity.phase == Phase::receiving) {
    break_off(transaction, wire::RmppStatus::took_too_long, {.detail = "the transfer stalled"});
  } else {
    retry(transaction);
  }
}

}  // namespace weft::mad
