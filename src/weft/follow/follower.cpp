#include "weft/follow/follower.hpp"

#include "weft/state/digest.hpp"

namespace weft::follow {
namespace {

// Another session begins with the whole journal again.
constexpr unsigned kMostFailedPolls = 4;
constexpr mad::RequestOptions kAskBriefly{
    mad::Patience{.timeout = std::chrono::milliseconds(200), .retries = 0}};

}  // namespace

Follower::Follower(mad::Client& client, mad::Scheduler& scheduler, Party& party, Guid own_port,
                   const Peer& master)
    : client_(client), scheduler_(scheduler), party_(party), own_port_(own_port), master_(master) {
  greet();
}

void Follower::greet() {
  std::vector<Root> roots = party_.roots_for(master_.port);
  // The last is the one that proves nothing, which is all that a trusted master needs.
  if (roots.size() > kMostTags) roots.erase(roots.begin() + kMostTags - 1, roots.end() - 1);
  Hello hello{own_port_, state::random_bytes(kNonceBytes)};
  for (const Root& root : roots) hello.tags.push_back(tag_of(root, hello, master_.port));
  const auto on_reply = [this, hello, roots](const mad::Reply<mad::Message>& reply) {
    if (reply) on_welcome(hello, roots, *reply);
    has_ended_ = has_ended_ || !seal_;
  };
  has_ended_ = roots.empty() || !client_.request(make_request(master_, kHello, state::pack(hello)),
                                                 lifetime_.guard(on_reply), kAskBriefly);
}

void Follower::on_welcome(const Hello& hello, const std::vector<Root>& roots,
                          const mad::Message& answer) {
  const Welcome welcome = state::unpack<Welcome>(data_of(answer)).value_or(Welcome());
  for (const Root& root : roots) {
    const Seal seal(root, hello, master_.port, welcome.nonce);
    if (!seal.open(Seal::Use::welcome, 0, welcome.sealed)) continue;
    seal_ = seal;
    has_master_proved_policy_ = root.proves_policy;
    return poll();
  }
}

void Follower::poll() {
  const std::uint64_t count = ++polls_;
  const Poll question{edition_, receipt_.is_stored, !receipt_.news.empty(), party_.badge()};
  const Envelope envelope{own_port_, count,
                          seal_->close(Seal::Use::poll, count, state::pack(question))};
  const auto on_reply = [this, count](mad::Reply<mad::Message>&& reply) {
    if (!reply) return on_failure();
    has_ended_ = reply->header.status() != wire::Status::ok;
    if (!has_ended_) on_answer(count, std::move(*reply));
  };
  has_ended_ = !client_.request(make_request(master_, kPoll, state::pack(envelope)),
                                lifetime_.guard(on_reply), kAskOnce);
}

void Follower::on_failure() {
  has_ended_ = ++failures_ >= kMostFailedPolls;
  if (!has_ended_) poll();
}

void Follower::on_answer(std::uint64_t count, mad::Message answer) {
  struct Opened {
    std::optional<Update> update;
    std::optional<state::Shelves> shelves;
  };
  const auto opened = std::make_shared<Opened>();
  const bool may_have_changes = answer.rmpp;
  mad::Task work = [opened, seal = *seal_, count, answer = std::move(answer), shelves = shelves_] {
    opened->update = read_update(seal.open_answer(Seal::Use::update, count, answer).value_or(""));
    if (!opened->update || opened->update->changes.empty()) return;
    opened->shelves = apply_changes(shelves, std::exchange(opened->update->changes, {}));
    if (!opened->shelves) opened->update.reset();
  };
  const auto done = lifetime_.guard([this, opened] {
    opened->update ? on_update(std::move(*opened->update), std::move(opened->shelves))
                   : on_failure();
  });
  if (may_have_changes) return scheduler_.run_in_background(std::move(work), done);
  work();
  done();
}

void Follower::on_update(Update update, std::optional<state::Shelves> shelves) {
  failures_ = 0;
  // What the master said of its last orders does not hold for those that are about to be taken.
  if (update.enforcement != Enforcement::complete) enforcement_ = update.enforcement;
  const auto conclude = [this, update = std::move(update)] {
    heard_ = scheduler_.now();
    edition_ = update.edition;
    enforcement_ = update.enforcement;
    fellows_ = update.fellows;
    if (!fellows_.empty()) fellows_.front().has_proved_policy = has_master_proved_policy_;
    poll();
    party_.on_fellows_changed();
  };
  if (!shelves && receipt_.is_stored) return conclude();
  if (shelves) mad::destroy_in_background(scheduler_, std::exchange(shelves_, std::move(*shelves)));
  party_.take(shelves_, lifetime_.guard([this, conclude](Receipt receipt) {
    receipt_ = std::move(receipt);
    conclude();
  }));
}

void Follower::serve(const mad::Message& request) {
  const auto envelope = state::unpack<Envelope>(data_of(request));
  if (request.header.attribute_id() != kPull || !seal_ || !envelope || envelope->count <= pulls_ ||
      !seal_->open(Seal::Use::pull, envelope->count, envelope->sealed))
    return;
  pulls_ = envelope->count;
  const auto data = std::make_shared<std::string>();
  scheduler_.run_in_background(
      [data, seal = *seal_, count = pulls_, news = receipt_.news] {
        *data = seal.close_answer(Seal::Use::news, count, pack_changes({}, news));
      },
      lifetime_.guard([this, request, data] { respond(client_, request, *data); }));
}

bool Follower::is_in_touch() const {
  return edition_ != 0 && scheduler_.now() - heard_ < kLongestSilence;
}

bool Follower::is_in_step() const { return is_in_touch() && receipt_.news.empty(); }

std::vector<Fellow> Follower::fellows() const {
  return is_in_touch() ? fellows_ : std::vector<Fellow>();
}

}  // namespace weft::follow
