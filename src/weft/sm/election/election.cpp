#include "weft/sm/election/election.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sm/election/way_back.hpp"

namespace weft::sm {
namespace {

using wire::SmControl;
using wire::SmInfo;
using wire::SmState;

// OpenSM as a standby takes a minute to notice a dead master. Better to take over, and hand over.
constexpr Duration kWaitForBetterStandby = std::chrono::seconds(2);
// Another weft needs this long to see two masters, and to stand down.
constexpr Duration kWaitForUntrustedRival = std::chrono::seconds(5);
constexpr Duration kPauseAfterRefusal = std::chrono::seconds(60);

constexpr std::size_t kMostAskers = 64;
// Long enough that two managers do not keep asking each other in return.
constexpr Duration kLifeOfAskersKey = std::chrono::milliseconds(100);

std::vector<PortNumber> ports_of(const wire::DirectedPath& path) {
  return {path.ports().begin(), path.ports().end()};
}

void note_asker(const std::vector<PortNumber>& way, TimePoint now,
                std::map<std::vector<PortNumber>, TimePoint>& askers) {
  if (!way.empty()) askers[way] = now;
  if (askers.size() > kMostAskers)
    askers.erase(
        std::ranges::min_element(askers, {}, [](const auto& asker) { return asker.second; }));
}

}  // namespace

Election::Election(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings,
                   const KeyRing& ring, Guid own_guid, Log& log, FaultLog& faults,
                   Listener& listener)
    : client_(client),
      scheduler_(scheduler),
      settings_(settings),
      ring_(ring),
      own_guid_(own_guid),
      log_(log),
      faults_(faults),
      listener_(listener),
      laggard_timer_(scheduler),
      poll_timer_(scheduler),
      polls_(client) {}

void Election::decide(bool view_is_fresh) {
  forget_absent_laggards();
  report_peers();
  if (may_write() && laggards_.empty()) listener_.on_keys_agreed();
  if (state_ == SmState::master) return decide_as_master();
  // A manager that is discovering decides when its survey is done.
  if (state_ == SmState::standby || (state_ == SmState::discovering && view_is_fresh)) {
    decide_as_candidate(view_is_fresh);
  }
}

void Election::decide_as_master() {
  const TimePoint now = scheduler_.now();
  Peer* better = best_peer([&](const Peer& peer) {
    return state_of(peer) >= SmState::standby && is_trusted(peer) && outranks_us(peer) &&
           now >= peer.refused_until && is_path_fresh(peer) && is_ready_for_handover(peer);
  });
  if (better) {
    log_.info("Handing over to the manager on {}, which outranks this one.", better->name);
    state_ = SmState::standby;
    leader_ = better->name;
    follows_trusted_master_ = true;
    return hand_over(*better, [] {});
  }
  const auto is_rival = [&](const Peer& peer) {
    return state_of(peer) == SmState::master && has_our_key(peer);
  };
  if (const Peer* stronger =
          best_peer([&](const Peer& peer) { return is_rival(peer) && gives_way_to(peer); })) {
    awaiting_rival_ = false;
    stand_by_for(*stronger);
    return listener_.on_yielded();
  }
  // A weft that has raised no trap on its side notices this manager only at its next light sweep.
  const Duration light_sweep = std::min(settings_.sweep_interval, settings_.patience());
  const Peer* rival = best_peer([&](const Peer& peer) {
    const Duration wait = kWaitForUntrustedRival + (peer.is_weft() ? light_sweep : Duration());
    return is_rival(peer) && (is_trusted(peer) || now - peer.state_since < wait);
  });
  if (awaiting_rival_ == (rival != nullptr)) return;
  awaiting_rival_ = rival != nullptr;
  if (!rival) return listener_.on_took_over();
  follows_trusted_master_ = is_trusted(*rival);
  log_.info("The manager on {} is master too. Waiting for it to give way.", rival->name);
  listener_.on_yielded();
}

// A standby first takes the journal, or it would program what it knew before it went away.
bool Election::is_ready_for_handover(const Peer& peer) const {
  if (state_of(peer) == SmState::master) return true;
  if (!settings_.allows_preemption || peer.signs.has_stepped_down) return false;
  return !can_follow(peer) || fellows_->has_caught_up(peer.info->guid()) ||
         (!listener_.has_begun_writing() && peer.signs.clock >= fellows_->journal_clock());
}

// Two masters that will not hand over to each other must not both write. The one with the higher
// rank stands down: if the other is OpenSM, that then hands over to it, as to any better standby.
// A master whose LID is no port's MasterSMLID has nothing to hand over, and stands down itself. A
// trusted rival that has had time to hand over, and has not, cannot see this manager.
bool Election::gives_way_to(const Peer& rival) const {
  if (is_trusted(rival)) return scheduler_.now() - rival.state_since >= settings_.patience();
  if (!rival.has_ports) return false;
  return !has_ports_ || !outranks_us(rival);
}

// Of two candidates, the one with the later journal goes first. It hands over once the other has
// caught up, if that has the higher rank.
bool Election::is_worth_waiting_for(const Peer& candidate) const {
  const SmState state = state_of(candidate);
  if (!has_our_key(candidate) || state == SmState::not_active) return false;
  const std::uint64_t clock = can_follow(candidate) ? fellows_->journal_clock() : 0;
  const std::uint64_t theirs = can_follow(candidate) ? candidate.signs.clock : 0;
  if (theirs != clock ? theirs < clock : !outranks_us(candidate)) return false;
  const Duration waited = scheduler_.now() - *no_master_since_;
  return waited < kWaitForBetterStandby ||
         (state == SmState::discovering &&
          (is_trusted(candidate) || (theirs > clock && waited < settings_.patience())));
}

void Election::decide_as_candidate(bool view_is_fresh) {
  const Peer* master =
      best_peer([&](const Peer& peer) { return state_of(peer) == SmState::master; });
  if (!listener_.may_take_office() && !(master && can_follow(*master) && is_trusted(*master))) {
    if (std::exchange(state_, SmState::discovering) == SmState::standby)
      listener_.on_survey_needed();
    return;
  }
  if (master) {
    no_master_since_.reset();
    return stand_by_for(*master);
  }
  if (!no_master_since_) no_master_since_ = scheduler_.now();
  if (const Peer* better = best_peer(std::bind_front(&Election::is_worth_waiting_for, this)))
    return stand_by_for(*better);
  if (!view_is_fresh) {
    state_ = SmState::discovering;
    return listener_.on_survey_needed();
  }
  become_master();
}

void Election::become_master() {
  state_ = SmState::master;
  awaiting_rival_ = has_stepped_down_ = false;
  no_master_since_.reset();
  leader_.clear();
  log_.info("This manager is master.");
}

void Election::stand_by_for(const Peer& peer) {
  state_ = SmState::standby;
  waits_for_twin_until_.reset();
  if (state_of(peer) == SmState::master) follows_trusted_master_ = is_trusted(peer);
  if (std::exchange(leader_, peer.name) == peer.name) return;
  log_.info("Standing by for the manager on {} (priority {}).", peer.name, peer.info->priority());
}

void Election::hand_over(Peer& peer, mad::Task done) {
  awaiting_rival_ = false;
  listener_.on_yielded();
  SmInfo info = own_info();
  info.set_state(SmState::master);
  const auto on_reply = [this, guid = peer.info->guid(),
                         done = std::move(done)](const auto& reply) {
    const auto found = peers_.find(guid);
    if (!reply && found != peers_.end())
      found->second.refused_until = scheduler_.now() + kPauseAfterRefusal;
    done();
  };
  polls_.set(peer.target(), static_cast<std::uint32_t>(SmControl::handover), info, on_reply);
}

void Election::step_back() {
  introductions_.reset();
  faults_.update(Fault::Topic::election, {});
  if (state_ != SmState::not_active) state_ = SmState::discovering;
  awaiting_rival_ = false;
  no_master_since_.reset();
  waits_for_twin_until_.reset();
  leader_.clear();
  peers_.clear();
}

void Election::abstain() {
  step_back();
  state_ = SmState::not_active;
  abstaining_ = true;
}

Election::Peer* Election::choose_heir() {
  const auto is_standing_by = [&](const Peer& peer) {
    return is_trusted(peer) && is_path_fresh(peer) && state_of(peer) >= SmState::standby;
  };
  Peer* follower = best_peer([&](const Peer& peer) {
    return is_standing_by(peer) && can_follow(peer) && fellows_->has_caught_up(peer.info->guid());
  });
  return follower ? follower : best_peer(is_standing_by);
}

Result<void> Election::step_down(mad::Task done) {
  if (!may_write()) return fail("this manager is not the master");
  Peer* heir = choose_heir();
  if (!heir) return fail("there is no standby that may be handed the fabric; see 'weft status'");
  if (can_follow(*heir) && !fellows_->has_caught_up(heir->info->guid()))
    return fail("the standby on {} has not caught up; see 'weft status'", heir->name);
  log_.info("Handing over to the manager on {}, as asked.", heir->name);
  has_stepped_down_ = follows_trusted_master_ = true;
  state_ = SmState::standby;
  leader_ = heir->name;
  hand_over(*heir, std::move(done));
  return {};
}

void Election::resign(mad::Task done) {
  resigned_ = true;
  abstaining_ = false;
  const bool was_master = std::exchange(state_, SmState::not_active) == SmState::master;
  Peer* heir = choose_heir();
  // One that has just handed over to us may not have been heard since.
  if (!heir)
    heir = best_peer([&](const Peer& peer) { return is_trusted(peer) && is_path_fresh(peer); });
  if (!was_master || !heir) {
    listener_.on_yielded();
    return done();
  }
  log_.info("Handing over to the manager on {} before stopping.", heir->name);
  hand_over(*heir, std::move(done));
}

JournalSigns Election::own_signs() const {
  return {fellows_ != nullptr, has_stepped_down_,
          fellows_ != nullptr ? fellows_->journal_clock() : 0};
}

std::uint8_t Election::own_priority() const {
  if (has_stepped_down_) return 0;
  return state_ == SmState::master ? std::max(settings_.priority, settings_.master_priority)
                                   : settings_.priority;
}

SmInfo Election::own_info() const {
  SmInfo info;
  info.set_guid(own_guid_);
  info.set_sm_key(settings_.sm_key);
  // Others watch this count for a sign of life.
  info.set_activity_count(static_cast<std::uint32_t>(scheduler_.now().time_since_epoch() /
                                                     std::chrono::milliseconds(100)));
  info.set_priority(own_priority());
  info.set_state(state_);
  return info;
}

// OpenSM sends no SM_Key with a Get, and ignores a manager whose answer lacks it. So, as there,
// it is the M_Key that guards the SM_Key.
void Election::serve(const mad::SmpRequest& request) {
  const bool is_keyed = has_m_key(request);
  const bool is_get = request.smp.method() == wire::Method::get;
  if (!is_keyed && (!is_get || ignores_strangers())) return;

  note_asker(ports_of(way_back(request.smp)), scheduler_.now(), askers_);
  SmInfo answer = own_info();
  // An answer always goes first: of two SMPs in a row, a short queue drops the second.
  if (is_get && is_keyed) {
    serve_get(request);
    return poll_masters_in_return();
  }
  const auto sender = request.attribute<SmInfo>();
  if (!is_get && sender.sm_key() == settings_.sm_key) {
    const auto control = static_cast<SmControl>(request.smp.attribute_modifier());
    const wire::Status status = obey(control, sender);
    client_.respond(request, answer, status);
    if (control == SmControl::handover && status == wire::Status::ok) acknowledge(sender.guid());
    return;
  }
  answer.set_sm_key({});
  client_.respond(request, LongSmInfo::of(answer, ring_.present().fingerprint(), {}),
                  is_get ? wire::Status::ok : wire::Status::invalid_value);
}

void Election::poll_masters_in_return() {
  for (auto& [guid, peer] : peers_) {
    if (state_ == SmState::standby && state_of(peer) == SmState::master &&
        !std::exchange(peer.polling, true))
      poll(guid, polls_);
  }
}

// A stock OpenSM ignores a master whose SM_Key is not its own, and takes the fabric. So a master
// with a secret key first finds out which key the asker has.
void Election::serve_get(const mad::SmpRequest& request) {
  const wire::DirectedPath path = way_back(request.smp);
  const std::vector<PortNumber> way = ports_of(path);
  // No stock OpenSM has the key of this port, if it has one of its own.
  const auto rank = ring_.rank_of(own_guid_, request.smp.m_key());
  if (state_ != SmState::master || is_well_known(settings_.sm_key) || way.empty() ||
      (rank && ring_.is_per_port(*rank)))
    return answer_get(request, {});
  const Peer* known = best_peer([&](const Peer& peer) {
    return std::ranges::equal(peer.path.ports(), way) && state_of(peer) != SmState::not_active;
  });
  if (known) return answer_get(request, known->info->sm_key());
  const TimePoint now = scheduler_.now();
  std::erase_if(askers_keys_,
                [&](const auto& asker) { return now - asker.second.second > kLifeOfAskersKey; });
  if (askers_keys_.size() == kMostAskers) return answer_get(request, {});
  const auto [asked, is_new] = askers_keys_.try_emplace(way, Secret(), now);
  if (!is_new) return answer_get(request, asked->second.first);
  mad::SmpTarget asker(path, request.smp.m_key());
  asker.is_hasty = true;
  polls_.get<SmInfo>(asker, 0, [this, request, way](const auto& reply) {
    const Secret key = reply ? reply->sm_key() : Secret();
    if (askers_keys_.contains(way)) askers_keys_.at(way).first = key;
    answer_get(request, key);
  });
}

// An asker with the default key is shown that key, and so stands by. It gets no handover for that.
void Election::answer_get(const mad::SmpRequest& request, Secret askers_key) {
  SmInfo info = own_info();
  if (is_well_known(askers_key)) info.set_sm_key(askers_key);
  client_.respond(request, LongSmInfo::of(info, ring_.present().fingerprint(),
                                          state_ == SmState::master ? listener_.partition_digest()
                                                                    : std::nullopt,
                                          own_signs()));
}

wire::Status Election::obey(SmControl control, const SmInfo& sender) {
  if (control == SmControl::acknowledge) return wire::Status::ok;
  if (resigned_ || abstaining_ || !listener_.may_take_office() || sender.state() != SmState::master)
    return wire::Status::invalid_value;
  // The same again, activity count and all, is a retry after a lost answer.
  if (control == SmControl::handover && state_ == SmState::master && sender == last_handover_)
    return wire::Status::ok;
  // The only command that is taken from an untrusted manager is its own handover, as master, to us.
  const auto known = peers_.find(sender.guid());
  const bool gives_up = control == SmControl::handover && known != peers_.end() &&
                        state_of(known->second) == SmState::master;
  if (!gives_up && objection_to({.info = sender})) return wire::Status::invalid_value;
  if (control == SmControl::handover && state_ != SmState::not_active) {
    follows_trusted_master_ = !objection_to({.info = sender});
    last_handover_ = sender;
    accept_handover(sender.guid());
  } else if (control == SmControl::disable && state_ == SmState::standby) {
    log_.warning("The master has disabled this manager.");
    state_ = SmState::not_active;
  } else if (control == SmControl::standby && state_ == SmState::not_active) {
    log_.info("The master has enabled this manager again.");
    state_ = SmState::standby;
  } else if (control == SmControl::discover && state_ == SmState::standby) {
    state_ = SmState::discovering;
    listener_.on_survey_needed();
  } else {
    return wire::Status::invalid_value;
  }
  return wire::Status::ok;
}

void Election::acknowledge(Guid former_master) {
  const auto found = peers_.find(former_master);
  if (found == peers_.end()) return;
  SmInfo info = own_info();
  info.set_state(SmState::standby);
  polls_.set(found->second.target(), static_cast<std::uint32_t>(SmControl::acknowledge), info,
             [](const auto&) {});
}

void Election::accept_handover(Guid from) {
  if (const auto found = peers_.find(from); found != peers_.end()) {
    Peer& peer = found->second;
    // It may be stopping, so it counts for nothing until it is heard again.
    if (peer.info) peer.info->set_state(SmState::not_active);
    log_.info("The manager on {} has handed over.", peer.name);
  } else {
    log_.info("The manager on port {} has handed over.", from);
  }
  if (state_ != SmState::master) become_master();
  awaiting_rival_ = false;
  listener_.on_took_over();
}

}  // namespace weft::sm
