#include "weft/daemon/fellowship.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/console/history.hpp"
#include "weft/sa/registry/stored.hpp"
#include "weft/state/digest.hpp"

namespace weft::daemon {
namespace {

using follow::Progress;
using wire::SmState;

// The election tells no observer of its changes.
constexpr Duration kReviewInterval = std::chrono::milliseconds(250);
// Beyond this, a standby that is not in step compares the fabric with its files again.
constexpr Duration kUsualCatchUp = std::chrono::seconds(3);
constexpr Duration kLongestTimeApart = std::chrono::seconds(30);

bool is_private(Secret key) { return key && !is_well_known(key); }

const follow::Fellow* find_fellow(const std::vector<follow::Fellow>& fellows, Guid port) {
  const auto found = std::ranges::find(fellows, port, &follow::Fellow::port);
  return found != fellows.end() ? &*found : nullptr;
}

}  // namespace

Result<std::unique_ptr<Fellowship>> Fellowship::open(const sm::Surroundings& surroundings,
                                                     sm::Manager& manager, Mandate& mandate) {
  std::unique_ptr<Fellowship> self(new Fellowship(surroundings, manager, mandate));
  auto exchange = follow::Exchange::open(surroundings.port, surroundings.scheduler, *self,
                                         sa::withhold_secrets);
  if (!exchange) return fail(exchange);
  self->exchange_ = std::move(*exchange);
  manager.set_fellows(self.get());
  manager.add_observer(*self);
  surroundings.storage.on_flushed([&exchange = *self->exchange_] {
    if (exchange.leader() != nullptr) exchange.leader()->notice_changes();
  });
  self->review();
  return self;
}

Fellowship::~Fellowship() {
  manager_.set_fellows(nullptr);
  surroundings_.storage.on_flushed({});
}

follow::Badge Fellowship::badge_of(const Mandate& mandate) {
  const orders::PolicyInForce* in_force = mandate.orders()->in_force.get();
  if (mandate.choice().standing == PolicyChoice::Own::newer)
    return {WEFT_VERSION, 0, mandate.choice().own.short_checksum()};
  return {WEFT_VERSION, in_force->generation, in_force->short_checksum()};
}

void Fellowship::review() {
  using Role = follow::Exchange::Role;
  timer_.start(kReviewInterval, [this] { review(); });
  exchange_->review(manager_.may_write()                   ? Role::master
                    : manager_.state() == SmState::standby ? Role::standby
                                                           : Role::none);
  on_fellows_changed();
  report_laggards();
}

bool Fellowship::is_following() const {
  return manager_.state() == SmState::standby && exchange_->follower() != nullptr &&
         exchange_->follower()->is_in_step();
}

void Fellowship::on_fellows_changed() {
  const TimePoint now = surroundings_.scheduler.now();
  for (const follow::Fellow& fellow : fellows()) {
    if (fellow.has_proved_policy) proved_[fellow.port] = now;
  }
  std::erase_if(proved_, [&](const auto& each) { return now - each.second > kLongestTimeApart; });

  const follow::Follower* follower = exchange_->follower();
  sm::Manager::Following following;
  if (is_following()) {
    mandate_.note_masters_enforcement(follower->enforcement());
    if (follower->enforcement() != follow::Enforcement::in_doubt &&
        mandate_.choice().standing != PolicyChoice::Own::newer)
      following = {follower->master().lid,
                   follower->enforcement() == follow::Enforcement::complete};
  }
  const bool has_master = manager_.state() == SmState::standby &&
                          std::ranges::any_of(peers(), &follow::Peer::is_master);
  if (following.master || !has_master) last_without_doubt_ = now;
  following.is_expected = has_master && now - last_without_doubt_ < kUsualCatchUp;
  manager_.note_following(following);
}

void Fellowship::report_laggards() {
  const TimePoint now = surroundings_.scheduler.now();
  const bool is_master = manager_.may_write();
  const std::vector<follow::Fellow> all = fellows();
  std::map<Guid, TimePoint> apart;
  std::vector<Fault> faults;
  for (const sm::PeerStatus& peer : manager_.peers()) {
    const bool is_partner =
        is_master ? peer.state == SmState::standby
                  : manager_.state() == SmState::standby && peer.state == SmState::master;
    if (!is_partner || !peer.can_follow || !peer.is_trusted) continue;
    const follow::Fellow* fellow = find_fellow(all, peer.port_guid);
    const bool follows =
        is_master ? fellow != nullptr && fellow->progress == Progress::following : is_following();
    if (follows) continue;
    const TimePoint since = apart[peer.port_guid] =
        apart_since_.try_emplace(peer.port_guid, now).first->second;
    if (is_master && fellow != nullptr && fellow->progress == Progress::cannot_store) {
      faults.push_back({fmt::format("The standby on {} cannot store the journal.", peer.name),
                        "Check its disk.", peer.place});
    } else if (now - since > kLongestTimeApart) {
      faults.push_back(
          {is_master ? fmt::format("The standby on {} does not follow the journal, and would take "
                                   "over with what it last knew.",
                                   peer.name)
                     : fmt::format("This standby cannot follow the journal of {}.", peer.name),
           "Check with 'weft explain' that the two can talk, and that they have the same keys.",
           peer.place});
    }
  }
  apart_since_ = std::move(apart);
  surroundings_.faults.update(Fault::Topic::followers, std::move(faults));
}

std::vector<follow::Peer> Fellowship::peers() const {
  std::vector<follow::Peer> offering;
  for (const sm::PeerStatus& peer : manager_.peers()) {
    if (peer.can_follow && peer.state != SmState::not_active)
      offering.push_back(
          {peer.port_guid, peer.lid, peer.state == SmState::master, manager_.settings().sm_sl});
  }
  return offering;
}

// While the M_Key is being changed, two managers have only the SM_Key in common.
std::vector<follow::Root> Fellowship::roots_for(Guid peer) const {
  const std::vector<sm::PeerStatus> all = manager_.peers();
  const auto found = std::ranges::find(all, peer, &sm::PeerStatus::port_guid);
  if (found == all.end() || found->acceptance == sm::Acceptance::never) return {};
  const sm::Settings& settings = manager_.settings();
  const sm::KeyScheme scheme =
      found->has_our_m_keys ? sm::KeyScheme::of(settings) : sm::KeyScheme();
  // Every host is told an M_Key that all ports share.
  const bool is_secret = is_private(settings.sm_key) || scheme.is_per_port;
  std::vector<std::string> proofs{mandate_.choice().own.proof};
  if (const auto& in_force = mandate_.orders()->in_force)
    proofs.insert(proofs.end(), in_force->proofs.begin(), in_force->proofs.end());
  std::erase(proofs, "");
  if (found->acceptance == sm::Acceptance::by_its_keys) proofs.emplace_back();

  std::vector<follow::Root> roots;
  roots.reserve(proofs.size());
  for (const std::string& proof : proofs) {
    roots.push_back(
        {state::digest_of(state::pack(settings.sm_key, scheme.secret, scheme.seed, proof)),
         is_secret, !proof.empty()});
  }
  return roots;
}

void Fellowship::take(const state::Shelves& masters, std::function<void(follow::Receipt)> done) {
  // Its own records count from the moment that it takes over.
  if (manager_.state() != SmState::standby) return done({});
  state::Shelves memories = masters;
  for (const auto& [kind, shelf] : mandate_.orders()->decisions.shelves()) memories.erase(kind);
  if (untold_history_.empty()) untold_history_ = console::History::worth_telling(shelves());
  surroundings_.storage.journal()->mirror(memories);
  mandate_.follow(masters, [this, done = std::move(done)](follow::Receipt receipt) {
    // Each term of a master is a decision. So with no news, the master has this history too.
    if (receipt.news.empty()) untold_history_.clear();
    receipt.news.insert(untold_history_.begin(), untold_history_.end());
    done(std::move(receipt));
  });
}

bool Fellowship::has_proved_policy(Guid manager) const { return proved_.contains(manager); }

bool Fellowship::has_caught_up(Guid standby) const {
  const std::vector<follow::Fellow> all = fellows();
  const follow::Fellow* fellow = find_fellow(all, standby);
  return fellow != nullptr && fellow->progress != Progress::catching_up;
}

void Fellowship::when_followed(Duration patience, follow::Leader::OnFollowed done) {
  if (exchange_->leader() == nullptr) return done({});
  exchange_->leader()->when_followed(patience, std::move(done));
}

}  // namespace weft::daemon
