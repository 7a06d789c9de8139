#pragma once

#include <map>

#include "weft/discover/courier.hpp"
#include "weft/sm/election/partition_digest.hpp"
#include "weft/sm/keys/neighbor_ledger.hpp"
#include "weft/sm/state/key_ring.hpp"

namespace weft::sm {

/// Keeps the neighbor ledgers of managers alike, so that a standby can reach every port that the
/// master has locked, even if it starts with nothing.
///
/// Each poll of SMInfo says who asks, and how long its ledger's history is. A manager that is
/// behind fetches the rest by the way that the poll came. Both sides are believed only if they have
/// the key that is derived for the other's port, which takes the secret.
class NeighborExchange {
 public:
  NeighborExchange(mad::SmpClient& client, const KeyRing& ring, NeighborLedger& ledger,
                   Guid own_port, mad::Task on_news);

  /// The data of a poll.
  LongSmInfo offer(bool is_master) const;
  /// Takes a request whose M_Key the election has accepted. Returns whether it has answered it.
  bool serve(const mad::SmpRequest& request);
  bool is_fetching() const;

 private:
  struct Source {
    std::uint32_t run = 0;
    std::size_t next = 0;  // in its history
    std::size_t end = 0;
    bool is_master = false;
    bool is_fetching = false;
    std::vector<Cable> fetched;  // since it was last fetched to its end
    std::size_t heard = 0;       // of those
  };

  void send_page(const mad::SmpRequest& request, std::size_t first);
  void fetch(Source& source, const mad::SmpTarget& target);
  void take_fetched(Source& source);

  mad::SmpClient& client_;
  const KeyRing& ring_;
  NeighborLedger& ledger_;
  Guid own_port_;
  mad::Task on_news_;
  std::uint32_t run_;  // each start has a history of its own
  std::map<Guid, Source> sources_;
  discover::Courier courier_;
};

}  // namespace weft::sm
