#pragma once

#include "weft/discover/key_source.hpp"
#include "weft/sm/keys/neighbor_ledger.hpp"
#include "weft/sm/state/key_ring.hpp"

namespace weft::sm {

/// Chooses the keys of one survey, so that few time out and few reach a port that is not theirs.
class KeyGuide final : public discover::KeySource {
 public:
  KeyGuide(const KeyRing& ring, const NeighborLedger& neighbors, Guid own_port)
      : ring_(ring), neighbors_(neighbors), own_port_(own_port) {}

  discover::Keys own_keys() const override { return keys_of(own_port_); }
  discover::Keys keys_of(Guid port) const override;
  discover::Keys keys_beyond(const Inventory& inventory, PortRef near, PortRef expected,
                             bool is_sure) const override;
  std::map<PortRef, discover::Keys> guess(const Inventory& inventory) const override;
  const Neighbors* neighbors() const override;
  bool is_own_key(Guid port, Secret key) const override;
  void note_answer(Guid port, Secret key, bool was_first) override;

 private:
  const KeyRing& ring_;
  const NeighborLedger& neighbors_;
  Guid own_port_;
  KeyRing::Rank likeliest_ = 0;  // most ports have the scheme of the last that answered
  unsigned late_answers_ = 0;    // to a key that was not the first to be tried
};

}  // namespace weft::sm
