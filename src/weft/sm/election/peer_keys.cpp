// M_Keys between managers, which may be restarted with a new one in any order.

#include "weft/base/text.hpp"
#include "weft/sm/election/election.hpp"

namespace weft::sm {
namespace {

// Long enough for a host to reboot.
constexpr Duration kWaitForManagerWithOtherKeys = std::chrono::minutes(10);

}  // namespace

// A port's agent may leave the check of SMInfo to the manager.
bool Election::has_m_key(const mad::SmpRequest& request) const {
  const Secret key = request.smp.m_key();
  const auto rank = ring_.rank_of(own_guid_, key);
  if (rank == 0U) return true;
  if (own_port_.is_foreign) return false;
  if (!ring_.present().has_keys()) return true;
  if (own_port_.m_key) return key == own_port_.m_key;
  // A manager without keys shows the SM_Key to anyone.
  return rank || std::ranges::count(other_schemes(), KeyScheme().fingerprint()) != 0;
}

bool Election::ignores_strangers() const {
  return own_port_.m_key && protection_level(settings_, ring_.present()) >= 2;
}

void Election::note_own_key(const Inventory& inventory) {
  const fabric::PortRecord& port = inventory.port(inventory.local);
  own_port_ = {port.info.m_key(), ring_.is_foreign(port)};
}

Secret Election::key_for(const fabric::PortRecord& port) const {
  return port.info.m_key() && !ring_.is_foreign(port) ? port.info.m_key()
                                                      : ring_.present().key_of(port.guid);
}

// The master has changed the keys, or the peer has other ones and its port has none.
bool Election::switch_key(Guid guid, Secret tried, const KeyScheme& scheme) {
  const auto found = peers_.find(guid);
  if (found == peers_.end() || !scheme.has_keys()) return false;
  Peer& peer = found->second;
  const Secret key = scheme.key_of(guid);
  if (std::exchange(peer.m_key, key) == key) return key != tried;
  if (state_ == wire::SmState::standby && state_of(peer) == wire::SmState::master &&
      is_trusted(peer))
    listener_.on_survey_needed();
  return true;
}

void Election::note_scheme(Guid guid, const Peer& peer) {
  if (!is_trusted(peer) || peer.scheme == 0) return;
  if (peer.scheme != ring_.present().fingerprint()) {
    laggards_[guid] = {peer.name, peer.place, peer.scheme, scheduler_.now()};
    laggard_timer_.start(kWaitForManagerWithOtherKeys, [this] { decide(false); });
  } else if (state_of(peer) >= wire::SmState::standby) {
    // Not sooner: a change of keys would upset its first survey.
    laggards_.erase(guid);
  }
}

void Election::forget_absent_laggards() {
  std::erase_if(laggards_, [this](const auto& each) {
    return scheduler_.now() - each.second.heard >= kWaitForManagerWithOtherKeys;
  });
}

std::vector<KeyFingerprint> Election::other_schemes() const {
  std::vector<KeyFingerprint> schemes;
  schemes.reserve(laggards_.size());
  for (const auto& [guid, laggard] : laggards_) schemes.push_back(laggard.scheme);
  return schemes;
}

void Election::report_laggards(std::vector<Fault>& faults) const {
  for (const auto& [guid, laggard] : laggards_) {
    if (!peers_.contains(guid) && state_ != wire::SmState::master) continue;
    faults.push_back(
        {fmt::format("The manager on {} has another m_key, so no change of M_Keys begins.",
                     laggard.name),
         "Restart the managers with the same m_key, m_key_per_port and key_mgr_seed.",
         laggard.place});
  }
}

}  // namespace weft::sm
