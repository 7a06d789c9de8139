#include "weft/follow/leader.hpp"

#include <algorithm>

#include "weft/state/digest.hpp"

namespace weft::follow {
namespace {

using Use = Seal::Use;

// A standby does not poll while it receives and stores the first edition, which is all there is.
constexpr Duration kLongestCatchUp = std::chrono::minutes(1);

Progress progress_in(const Poll& poll) {
  if (poll.edition == 0 || poll.has_news) return Progress::catching_up;
  return poll.is_stored ? Progress::following : Progress::cannot_store;
}

}  // namespace

Leader::Leader(mad::Client& client, mad::Scheduler& scheduler, Party& party, Guid own_port,
               Censor censor)
    : client_(client),
      scheduler_(scheduler),
      party_(party),
      own_port_(own_port),
      censor_(std::move(censor)),
      present_{1, party.shelves()},
      waiter_timer_(scheduler) {}

Leader::~Leader() {
  for (Waiter& waiter : waiters_)
    scheduler_.call_after({}, [left = std::move(waiter)] { left.done(left.standbys); });
}

void Leader::serve(const mad::Message& request) {
  if (request.header.attribute_id() == kHello) serve_hello(request);
  if (request.header.attribute_id() == kPoll) serve_poll(request);
}

bool Leader::is_from(const mad::Message& request, Guid port) const {
  return std::ranges::any_of(party_.peers(), [&](const Peer& peer) {
    return peer.port == port && peer.lid == request.address.remote_lid;
  });
}

void Leader::serve_hello(const mad::Message& request) {
  const auto hello = state::unpack<Hello>(data_of(request));
  if (!hello || !is_from(request, hello->from)) return;
  for (const Root& root : party_.roots_for(hello->from)) {
    const std::string tag = tag_of(root, *hello, own_port_);
    if (std::ranges::none_of(hello->tags, std::bind_front(state::are_same_secret, tag))) continue;
    const std::string nonce = state::random_bytes(kNonceBytes);
    const Seal seal(root, *hello, own_port_, nonce);
    offered_[hello->from] = std::make_shared<Session>(seal, root, scheduler_);
    return respond(client_, request, state::pack(Welcome{nonce, seal.close(Use::welcome, 0, {})}));
  }
}

void Leader::serve_poll(const mad::Message& request) {
  const auto envelope = state::unpack<Envelope>(data_of(request));
  if (!envelope || !is_from(request, envelope->from)) return;
  for (auto* among : {&sessions_, &offered_}) {
    const auto found = among->find(envelope->from);
    if (found == among->end()) continue;
    const SessionPointer session = found->second;
    const auto plain = session->seal.open(Use::poll, envelope->count, envelope->sealed);
    if (!plain) continue;
    const auto poll = read_poll(*plain);
    if (!poll || envelope->count <= session->polls) return;
    session->poll = *poll;
    session->polls = envelope->count;
    session->waiting = request;
    sessions_[envelope->from] = session;
    if (among == &offered_) offered_.erase(found);
    return take_poll(envelope->from, session);
  }
  // It has a session of an earlier term, and need not wait for a timeout to learn that.
  std::ignore = client_.respond(request, wire::Status::invalid_value);
}

void Leader::take_poll(Guid standby, const SessionPointer& session) {
  session->heard = scheduler_.now();
  if (session->poll.edition == session->sent.number) session->held = session->sent;
  if (session->poll.edition != session->held.number) {
    sessions_.erase(standby);
    return;
  }
  if (session->held.number == present_.number) {
    session->behind_since.reset();
  } else if (session->held.number == session->sent.number) {
    session->behind_since = session->held.number != 0 ? session->held.sent : scheduler_.now();
  }
  if (session->poll.has_news) pull_news(session);
  session->heartbeat.start(kHeartbeat,
                           [this, weak = std::weak_ptr(session)] { answer(weak.lock()); });
  notice_changes();
  release_waiters();
  party_.on_fellows_changed();
}

void Leader::notice_changes() {
  if (state::Shelves shelves = party_.shelves(); shelves != present_.shelves)
    present_ = {present_.number + 1, std::move(shelves)};
  for (const auto& [standby, session] : sessions_) {
    const bool is_behind = session->held.number != present_.number;
    if (is_behind && !session->behind_since) session->behind_since = scheduler_.now();
    if (session->waiting && (is_behind || session->told != party_.enforcement())) answer(session);
  }
}

void Leader::answer(const SessionPointer& session) {
  const mad::Message request = *std::exchange(session->waiting, std::nullopt);
  session->heartbeat.stop();
  session->sent = {present_.number, present_.shelves, scheduler_.now()};
  session->told = party_.enforcement();
  const auto data = std::make_shared<std::string>();
  const auto work = [data, seal = session->seal, count = session->polls, from = session->held,
                     to = present_, told = session->told, all = fellows(),
                     censor = session->root.is_secret ? Censor() : censor_] {
    Update update{to.number, told, all};
    if (from.number != to.number) update.changes = pack_changes(from.shelves, to.shelves, censor);
    *data = seal.close_answer(Use::update, count, state::pack(update));
  };
  const auto send = lifetime_.guard([this, request, data] { respond(client_, request, *data); });
  if (session->held.number != present_.number) return scheduler_.run_in_background(work, send);
  work();
  send();
}

void Leader::pull_news(const SessionPointer& session) {
  if (session->is_pulling) return;
  const Peer standby{.lid = session->waiting->address.remote_lid,
                     .sl = session->waiting->address.sl};
  const std::uint64_t count = ++session->pulls;
  const auto on_answer = [this, weak = std::weak_ptr(session), seal = session->seal,
                          count](mad::Reply<mad::Message>&& reply) {
    const auto news = std::make_shared<std::optional<state::Shelves>>();
    scheduler_.run_in_background(
        [news, seal, count, reply = std::move(reply)] {
          const auto plain = reply ? seal.open_answer(Use::news, count, *reply) : std::nullopt;
          if (plain) *news = apply_changes({}, *plain);
        },
        lifetime_.guard([this, news, weak] {
          if (const SessionPointer alive = weak.lock()) alive->is_pulling = false;
          if (*news) party_.take_news(std::move(**news));
        }));
  };
  const Envelope envelope{own_port_, count, session->seal.close(Use::pull, count, {})};
  session->is_pulling = client_
                            .request(make_request(standby, kPull, state::pack(envelope)),
                                     lifetime_.guard(on_answer), kAskOnce)
                            .has_value();
}

bool Leader::is_in_touch(const Session& session) const {
  return scheduler_.now() - session.heard <
         (session.held.number == 0 ? kLongestCatchUp : kLongestSilence);
}

void Leader::review() {
  const std::vector<Peer> peers = party_.peers();
  const auto is_gone = [&](const auto& each) {
    const auto& [standby, session] = each;
    return std::ranges::count(peers, standby, &Peer::port) == 0 ||
           (!session->root.proves_policy &&
            std::ranges::count(party_.roots_for(standby), session->root.key, &Root::key) == 0);
  };
  std::erase_if(offered_, is_gone);
  std::erase_if(sessions_, is_gone);
  notice_changes();
  release_waiters();
}

std::vector<Fellow> Leader::fellows() const {
  std::vector<Fellow> all{{own_port_, party_.badge()}};
  for (const auto& [standby, session] : sessions_) {
    if (!is_in_touch(*session)) continue;
    const Duration lag = scheduler_.now() - session->behind_since.value_or(scheduler_.now());
    all.push_back({standby, session->poll.badge, progress_in(session->poll),
                   static_cast<std::uint32_t>(lag / std::chrono::milliseconds(1)),
                   session->root.proves_policy});
  }
  return all;
}

void Leader::when_followed(Duration patience, OnFollowed done) {
  notice_changes();
  Waiter waiter{present_.number, {}, scheduler_.now() + patience, std::move(done)};
  for (const auto& [standby, session] : sessions_) {
    if (is_in_touch(*session) && progress_in(session->poll) != Progress::catching_up)
      waiter.standbys.push_back(standby);
  }
  waiters_.push_back(std::move(waiter));
  release_waiters();
}

void Leader::release_waiters() {
  TimePoint next = TimePoint::max();
  std::vector<Waiter> released;
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    bool may_yet_follow = false;
    std::erase_if(waiter.standbys, [&](Guid standby) {
      const auto found = sessions_.find(standby);
      if (found == sessions_.end()) return true;  // it has stopped
      const Session& session = *found->second;
      const bool has_it = session.held.number >= waiter.edition && !session.poll.has_news;
      may_yet_follow = may_yet_follow || (!has_it && is_in_touch(session));
      return has_it && session.poll.is_stored;
    });
    const bool waits = may_yet_follow && scheduler_.now() < waiter.deadline;
    if (waits) next = std::min(next, waiter.deadline);
    (waits ? waiters_ : released).push_back(std::move(waiter));
  }
  if (!waiters_.empty())
    waiter_timer_.start(next - scheduler_.now(), [this] { release_waiters(); });
  for (Waiter& waiter : released)
    scheduler_.call_after({}, [left = std::move(waiter)] { left.done(left.standbys); });
}

}  // namespace weft::follow
