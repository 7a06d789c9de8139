#include <algorithm>
#include <set>

#include "weft/base/text.hpp"
#include "weft/sm/election/election.hpp"

namespace weft::sm {
namespace {

constexpr unsigned kMostSurveysForStrangers = 2;
constexpr Duration kPollInterval = std::chrono::milliseconds(500);
constexpr Duration kWaitForProof = std::chrono::seconds(3);
constexpr Duration kWaitForTwin = std::chrono::seconds(1);

/// The port by which a way from the local port takes its last hop, if the snapshot has it.
PortRef last_exit(const discover::Snapshot& snapshot, std::span<const PortNumber> way) {
  PortRef exit;
  for (const PortNumber number : way) {
    const PortRef at = exit ? snapshot.topology.port(exit).peer : snapshot.inventory.local;
    if (!at || number > snapshot.topology.node(at.node).port_count) return {};
    exit = {at.node, number};
  }
  return exit;
}

/// The MasterSMLIDs of the ports that run no manager themselves.
std::set<Lid> list_named_masters(const discover::Snapshot& snapshot) {
  const Inventory& inventory = snapshot.inventory;
  std::set<Lid> masters;
  for (const PortRef ref : snapshot.topology.endports()) {
    const wire::PortInfo& info = inventory.port(ref).info;
    if (ref != inventory.local && !info.has(wire::capability::kIsSm))
      masters.insert(info.master_sm_lid());
  }
  masters.erase(Lid());
  return masters;
}

/// Another one, that can be asked.
bool runs_manager(const Inventory& inventory, PortRef endport) {
  return endport != inventory.local && inventory.port(endport).info.has(wire::capability::kIsSm) &&
         inventory.answers(endport);
}

bool has_waiting_link(const discover::Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.topology.switch_sockets(), [&](PortRef end) {
    return snapshot.inventory.port(end).is_up() && !snapshot.inventory.port(end).is_active();
  });
}

}  // namespace

void Election::update_paths(const discover::Snapshot& snapshot) {
  note_own_key(snapshot.inventory);
  for (auto& [guid, peer] : peers_) {
    const PortRef port = snapshot.topology.find(peer.place);
    if (const auto path = port ? snapshot.inventory.path_to(port) : std::nullopt) {
      peer.path = *path;
      peer.m_key = key_for(snapshot.inventory.port(port));
    }
  }
}

bool Election::shows_newcomer(const discover::Snapshot& snapshot) const {
  return std::ranges::any_of(snapshot.changed.endports, [&](PortRef ref) {
    return runs_manager(snapshot.inventory, ref) &&
           !peers_.contains(snapshot.inventory.port(ref).guid);
  });
}

void Election::review(const std::shared_ptr<const discover::Snapshot>& snapshot,
                      TimePoint survey_began, mad::Task done) {
  const bool was_slow = scheduler_.now() - survey_began > mad::kQuickestReplug;

  const Topology& topology = snapshot->topology;
  const Inventory& inventory = snapshot->inventory;
  const Lid named_master = inventory.port(inventory.local).info.master_sm_lid();
  if (std::exchange(abstaining_, false)) state_ = wire::SmState::discovering;
  std::map<Guid, Peer> known = std::exchange(peers_, {});
  introductions_.emplace(client_);
  note_own_key(inventory);
  const std::set<Lid> masters = list_named_masters(*snapshot);
  has_ports_ = masters.contains(inventory.port(inventory.local).info.lid());
  // A master that stopped during the survey is no peer, but may have activated links after they
  // were read.
  bool may_have_been_written = state_ != wire::SmState::master &&
                               masters.size() > (has_ports_ ? 1U : 0U) &&
                               has_waiting_link(*snapshot);
  for (const PortRef ref : topology.endports()) {
    const fabric::PortRecord& port = inventory.port(ref);
    if (!runs_manager(inventory, ref)) continue;
    const auto old = known.find(port.guid);
    Peer& peer = peers_[port.guid] =
        old != known.end() ? old->second : Peer{.heard = scheduler_.now()};
    peer.name = topology.name(ref);
    const bool has_moved =
        std::exchange(peer.path, *inventory.path_to(ref)) != *inventory.path_to(ref);
    peer.place = fabric::place_of(topology, ref);
    peer.m_key = key_for(port);
    peer.lid = port.info.lid();
    peer.has_ports = masters.contains(port.info.lid());
    may_have_been_written |=
        peer.has_ports &&
        (!peer.info || state_of(peer) == wire::SmState::master || peer.state_since > survey_began);
    // A candidate acts only on what it has just heard; a master must not wait on a known peer,
    // unless the two may have been apart: its own link has been down, the survey was slow, or the
    // way has changed.
    if (old != known.end() && state_ == wire::SmState::master && !was_slow && !has_moved &&
        inventory.carries_traffic(inventory.local))
      continue;
    if (!peer.info && named_master && port.info.lid() == named_master) {
      // Until it says otherwise: a master may be too busy to answer.
      peer.info.emplace().set_state(wire::SmState::master);
      peer.info->set_sm_key(settings_.sm_key);
      peer.info->set_guid(port.guid);
    }
    introductions_->post([this, guid = port.guid] { poll(guid, *introductions_); });
  }
  // A survey can miss a master that is still there.
  for (const auto& [guid, peer] : known) {
    if (state_ == wire::SmState::master || state_of(peer) != wire::SmState::master ||
        !peers_.emplace(guid, peer).second)
      continue;
    introductions_->post([this, guid = guid] { poll(guid, *introductions_); });
  }
  if (!poll_timer_.running()) poll_timer_.start(kPollInterval, [this] { poll_all(); });
  introductions_->then([=, this, began = scheduler_.now(), done = std::move(done)] {
    introductions_.reset();
    look_for_strangers(*snapshot, survey_began);
    conclude_review(may_have_been_written || scheduler_.now() - began > mad::kQuickestReplug, done);
  });
}

// A master that is gone now may have been writing while the survey read. So a standby always
// surveys again before it takes over, and a candidate does so once if its survey is in doubt.
void Election::conclude_review(bool is_survey_in_doubt, const mad::Task& done) {
  if (suspects_unseen_manager()) {
    listener_.on_survey_needed();
    return done();
  }
  const bool was_master = state_ == wire::SmState::master;
  const bool was_standby = state_ == wire::SmState::standby;
  const bool is_old = is_survey_in_doubt && !has_surveyed_again_;
  decide(!listener_.is_survey_due() && !is_old && !was_standby);
  if (is_old && state_ == wire::SmState::discovering) decide_as_candidate(false);
  has_surveyed_again_ = is_old && !was_standby && state_ == wire::SmState::discovering;
  if (!was_master && state_ == wire::SmState::master) return check_claim(done);
  done();
}

// A manager that started behind the survey's back is not in the snapshot, but it does ask this one.
void Election::look_for_strangers(const discover::Snapshot& snapshot, TimePoint since) {
  const Inventory& inventory = snapshot.inventory;
  const auto is_twin = [&](const auto& asker) {
    const PortRef exit = last_exit(snapshot, asker.first);
    return exit && inventory.port(exit).link_trouble == fabric::Trouble::duplicate;
  };
  // Of two nodes with one GUID, the one that runs is kept. So a manager on the other gets time to
  // start.
  if (state_ == wire::SmState::discovering && !waits_for_twin_until_ &&
      std::ranges::any_of(askers_, is_twin))
    waits_for_twin_until_ = scheduler_.now() + kWaitForTwin;
  const auto is_explained = [&](const auto& asker) {
    if (asker.second < since) return true;
    const PortRef exit = last_exit(snapshot, asker.first);
    const PortRef at = exit ? snapshot.topology.port(exit).peer : PortRef();
    return at && peers_.contains(snapshot.topology.port(inventory.endport_of(at)).guid);
  };
  const bool has_stranger = !std::ranges::all_of(std::exchange(askers_, {}), is_explained) &&
                            !listener_.has_begun_writing();
  // A cable on the way has failed since the survey. If it is back in time for this sweep's writes,
  // they may go to another master's switches.
  const bool has_missed_newcomer = std::ranges::any_of(
      peers_, [](const auto& each) { return !each.second.info && each.second.is_out_of_reach; });
  surveys_for_strangers_ = has_stranger || has_missed_newcomer ? surveys_for_strangers_ + 1 : 0;
}

// Any tool may ask for SMInfo, and must not keep the fabric from being managed.
bool Election::suspects_unseen_manager() const {
  return (surveys_for_strangers_ > 0 && surveys_for_strangers_ <= kMostSurveysForStrangers) ||
         scheduler_.now() < waits_for_twin_until_;
}

// Two candidates can each find no master, and both claim the fabric. So each asks again before its
// first write: at least one of them then hears of the other, and steps back.
void Election::check_claim(mad::Task done) {
  introductions_.emplace(client_);
  for (const auto& [guid, peer] : peers_) {
    if (state_of(peer) != wire::SmState::not_active) poll(guid, *introductions_);
  }
  introductions_->then([this, done = std::move(done)] {
    introductions_.reset();
    const Peer* master =
        best_peer([&](const Peer& peer) { return state_of(peer) == wire::SmState::master; });
    if (master && state_ == wire::SmState::master) stand_by_for(*master);
    report_peers();
    done();
  });
}

void Election::poll_all() {
  for (auto& [guid, peer] : peers_) {
    // Each SMP of a survey would wait behind a poll that times out, and the review asks anyway.
    if (state_ == wire::SmState::discovering &&
        scheduler_.now() - peer.heard >= settings_.patience())
      continue;
    if (!std::exchange(peer.polling, true)) poll(guid, polls_);
  }
  if (!peers_.empty()) poll_timer_.start(kPollInterval, [this] { poll_all(); });
}

// The port's agent tells a manager that is gone from one that is slow.
void Election::poll(Guid guid, discover::Courier& courier, bool is_repeat) {
  const auto found = peers_.find(guid);
  if (found == peers_.end()) return;
  const Peer& peer = found->second;
  const auto repeats_with = [=, this, &courier,
                             tried = peer.m_key](const std::optional<KeyScheme>& scheme) {
    if (is_repeat || !scheme || !switch_key(guid, tried, *scheme)) return false;
    poll(guid, courier, true);
    return true;
  };
  courier.get<wire::PortInfo>(peer.target(), peer.place.second, [=, this](const auto& reply) {
    if (const auto asked = peers_.find(guid); asked != peers_.end()) {
      asked->second.is_out_of_reach = !reply;
      if (reply) asked->second.lid = reply->lid();
    }
    // A master can afford to keep asking, and may yet need that standby.
    if (reply ? !reply->has(wire::capability::kIsSm)
              : !may_write() && !repeats_with(ring_.present()))
      lose(guid);
  });
  courier.ask(peer.target(), listener_.poll_data(), [=, this](const auto& reply) {
    const bool is_withheld = reply && !reply->info().sm_key();
    if (!is_withheld || !repeats_with(ring_.find(reply->scheme()))) on_sm_info(guid, reply);
  });
}

void Election::on_sm_info(Guid guid, const mad::Reply<LongSmInfo>& reply) {
  const auto found = peers_.find(guid);
  if (found == peers_.end()) return;
  Peer& peer = found->second;
  peer.polling = false;
  if (reply && reply->info().guid() != guid) return lose(guid);
  if (reply) {
    if (!peer.info || peer.info->state() != reply->info().state())
      peer.state_since = scheduler_.now();
    peer.info = reply->info();
    peer.heard = scheduler_.now();
    peer.scheme = reply->scheme();
    peer.signs = reply->signs();
    note_scheme(guid, peer);
    peer.has_digest = reply->digest().has_value();
    if (state_ != wire::SmState::master && master_to_hear() == &peer)
      listener_.on_masters_digest(*reply->digest());
  }
  if (!introductions_) decide(false);
}

// Two masters that were both heard would each be news after the other, without end. Anyone can
// claim a high priority, so that counts last.
const Election::Peer* Election::master_to_hear() const {
  const auto credit = [&](const Peer& peer) {
    return std::tuple(is_trusted(peer), peer.has_ports, peer.info->priority());
  };
  const Peer* best = nullptr;
  for (const auto& [guid, peer] : peers_) {
    if (!peer.has_digest || state_of(peer) != wire::SmState::master) continue;
    if (best == nullptr || credit(peer) > credit(*best)) best = &peer;
  }
  return best;
}

void Election::lose(Guid guid) {
  const auto lost = peers_.extract(guid);
  if (!lost) return;
  if (lost.mapped().name == leader_)
    log_.info("The manager on {} is gone.", std::exchange(leader_, {}));
  if (!introductions_) decide(false);
}

std::vector<PeerStatus> Election::peers() const {
  std::vector<PeerStatus> all;
  all.reserve(peers_.size());
  for (const auto& [guid, peer] : peers_) {
    const std::optional<Objection> objection =
        peer.info ? objection_to_keys(peer) : std::optional(Objection());
    const Acceptance acceptance = !objection                   ? Acceptance::by_its_keys
                                  : objection->yields_to_proof ? Acceptance::on_proof_of_policy
                                                               : Acceptance::never;
    all.push_back({guid, peer.place, peer.name, state_of(peer),
                   peer.info ? peer.info->priority() : std::uint8_t{}, is_trusted(peer),
                   can_follow(peer), acceptance, peer.scheme == ring_.present().fingerprint(),
                   peer.lid});
  }
  return all;
}

bool Election::has_master_to_follow() const {
  return state_ == wire::SmState::standby && std::ranges::any_of(peers_, [&](const auto& each) {
           return state_of(each.second) == wire::SmState::master && can_follow(each.second);
         });
}

// The proof comes with following, which takes a master and a standby.
bool Election::may_yet_prove_policy(const Peer& peer) const {
  const TimePoint since = std::max(peer.state_since, last_change_.second);
  const Duration wait =
      state_of(peer) == wire::SmState::discovering ? settings_.patience() : kWaitForProof;
  return can_follow(peer) && scheduler_.now() - since < wait;
}

void Election::report_peers() {
  if (state_ != last_change_.first || state_ < wire::SmState::standby)
    last_change_ = {state_, scheduler_.now()};
  std::vector<Fault> lines;
  for (const auto& [guid, peer] : peers_) {
    if (state_of(peer) == wire::SmState::not_active) continue;
    const std::optional<Objection> objection = objection_to(peer);
    if (!objection || (objection->yields_to_proof && may_yet_prove_policy(peer))) continue;
    const bool is_master = state_of(peer) == wire::SmState::master;
    const std::string_view standing = !is_master ? "gets no handover"
                                      : state_ == wire::SmState::master
                                          ? "is master too: each undoes the other's work"
                                          : "is master: it decides who can talk to whom";
    lines.push_back(
        {fmt::format("The manager on {} {}, and {}.", peer.name, objection->why, standing),
         std::string(objection->remedy), peer.place, is_master});
  }
  report_laggards(lines);
  faults_.update(Fault::Topic::election, lines);
}

wire::SmState Election::state_of(const Peer& peer) const {
  const bool alive = peer.info && scheduler_.now() - peer.heard < settings_.patience();
  return alive ? peer.info->state() : wire::SmState::not_active;
}

bool Election::has_our_key(const Peer& peer) const {
  return peer.info->sm_key() == settings_.sm_key;
}

std::optional<Election::Objection> Election::objection_to(const Peer& peer) const {
  const std::optional<Objection> objection = objection_to_keys(peer);
  const auto known = peers_.find(peer.info->guid());
  const bool has_proved = objection && objection->yields_to_proof && known != peers_.end() &&
                          can_follow(known->second) && fellows_->has_proved_policy(known->first);
  return has_proved ? std::nullopt : objection;
}

std::optional<Election::Objection> Election::objection_to_keys(const Peer& peer) const {
  if (!has_our_key(peer) && !peer.info->sm_key() && peer.scheme != 0 &&
      peer.scheme != ring_.present().fingerprint())
    return Objection{"has another M_Key", "Stop it, or give it the same m_key."};
  if (!has_our_key(peer))
    return Objection{"has another SM_Key", "Stop it, or give it the same sm_key."};
  if (const auto& allowed = settings_.allowed_managers) {
    if (std::ranges::count(*allowed, peer.info->guid()) != 0) return std::nullopt;
    return Objection{"is not in allowed_sm_guids", "Stop it, or add its port GUID there."};
  }
  const bool is_secret = settings_.sm_key && !is_well_known(settings_.sm_key);
  if (is_secret || !(ring_.present().has_keys() || listener_.has_tenants())) return std::nullopt;
  return Objection{"has only the default SM_Key, which anyone can use",
                   "If it is yours, list your managers in allowed_sm_guids, or give them all one "
                   "secret sm_key; if not, stop it.",
                   true};
}

bool Election::outranks_us(const Peer& peer) const {
  const std::uint8_t priority = peer.info->priority();
  return priority != own_priority() ? priority > own_priority() : peer.info->guid() < own_guid_;
}

Election::Peer* Election::best_peer(const std::function<bool(const Peer&)>& is_eligible) {
  Peer* best = nullptr;
  for (auto& [guid, peer] : peers_) {
    if (!peer.info || !is_eligible(peer)) continue;
    if (!best || peer.info->priority() > best->info->priority()) best = &peer;
  }
  return best;
}

}  // namespace weft::sm
