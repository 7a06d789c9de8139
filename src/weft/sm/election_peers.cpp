#include "weft/base/text.hpp"
#include "weft/sm/election.hpp"

namespace weft::sm {
namespace {

constexpr Duration kPollInterval = std::chrono::milliseconds(500);

}  // namespace

void Election::review(const discover::Snapshot& snapshot, bool was_slow, mad::Task done) {
  const auto& [topology, inventory, faults] = snapshot;
  const Lid named_master = inventory.port(inventory.local).info.master_sm_lid();
  if (std::exchange(abstaining_, false)) state_ = wire::SmState::discovering;
  std::map<Guid, Peer> known = std::exchange(peers_, {});
  introductions_.emplace(client_, settings_.m_key);
  for (const fabric::PortRef ref : topology.endports()) {
    const fabric::PortRecord& port = inventory.port(ref);
    if (ref == inventory.local || !port.info.has(wire::capability::kIsSm) ||
        !inventory.answers(ref))
      continue;
    const auto old = known.find(port.guid);
    Peer& peer = peers_[port.guid] =
        old != known.end() ? old->second : Peer{.heard = scheduler_.now()};
    peer.name = topology.name(ref);
    peer.path = *inventory.path_to(ref);
    peer.place = fabric::place_of(topology, ref);
    peer.m_key = port.m_key;
    // A candidate acts only on what it has just heard; a master must not wait on a known peer,
    // unless its own link has been down, as it may have been unseen during a slow survey.
    if (old != known.end() && state_ == wire::SmState::master && !was_slow &&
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
  if (!poll_timer_.running()) poll_timer_.start(kPollInterval, [this] { poll_all(); });
  introductions_->then([this, done = std::move(done)] {
    introductions_.reset();
    decide(true);
    done();
  });
}

void Election::poll_all() {
  for (auto& [guid, peer] : peers_) {
    if (!std::exchange(peer.polling, true)) poll(guid, polls_);
  }
  if (!peers_.empty()) poll_timer_.start(kPollInterval, [this] { poll_all(); });
}

// The port's agent tells a manager that is gone from one that is slow.
void Election::poll(Guid guid, discover::Courier& courier) {
  const auto found = peers_.find(guid);
  if (found == peers_.end()) return;
  const Peer& peer = found->second;
  courier.get<wire::PortInfo>(peer.target(), peer.place.second, [this, guid](const auto& reply) {
    // A master can afford to keep asking, and may yet need that standby.
    if (reply ? !reply->has(wire::capability::kIsSm) : !may_write()) lose(guid);
  });
  courier.get<wire::SmInfo>(peer.target(), 0,
                            [this, guid](const auto& reply) { on_sm_info(guid, reply); });
}

void Election::on_sm_info(Guid guid, const mad::Reply<wire::SmInfo>& reply) {
  const auto found = peers_.find(guid);
  if (found == peers_.end()) return;
  Peer& peer = found->second;
  peer.polling = false;
  if (reply && reply->guid() != guid) return lose(guid);
  if (reply) {
    if (!peer.info || peer.info->state() != reply->state()) peer.state_since = scheduler_.now();
    peer.info = *reply;
    peer.heard = scheduler_.now();
  }
  if (!introductions_) decide(false);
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
    all.push_back({guid, peer.place, peer.name, state_of(peer),
                   peer.info ? peer.info->priority() : std::uint8_t{}, is_trusted(peer)});
  }
  return all;
}

void Election::report_peers() {
  std::vector<fabric::Fault> lines;
  for (const auto& [guid, peer] : peers_) {
    if (!peer.info || is_trusted(peer)) continue;
    const bool competes = state_ == wire::SmState::master && state_of(peer) == state_;
    lines.push_back(
        {fmt::format("The manager on {} has another SM_Key, and {}. "
                     "Stop it, or give it the same sm_key.",
                     peer.name,
                     competes ? "is master too: each undoes the other's work" : "gets no handover"),
         peer.place});
  }
  faults_.update(Fault::Topic::election, lines);
}

wire::SmState Election::state_of(const Peer& peer) const {
  const bool alive = peer.info && scheduler_.now() - peer.heard < settings_.patience;
  return alive ? peer.info->state() : wire::SmState::not_active;
}

bool Election::is_trusted(const Peer& peer) const {
  return peer.info && peer.info->sm_key() == settings_.sm_key;
}

bool Election::outranks_us(const Peer& peer) const {
  if (!is_trusted(peer)) return false;
  const std::uint8_t priority = peer.info->priority();
  return priority != settings_.priority ? priority > settings_.priority
                                        : peer.info->guid() < own_guid_;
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
