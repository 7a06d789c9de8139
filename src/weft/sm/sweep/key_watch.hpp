#pragma once

#include <memory>
#include <optional>

#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"

namespace weft::sm {

/// Tells a standby when the master has changed the P_Keys of a port, which raises no trap. It reads
/// the first block of one table after another, 200 a second at most.
class KeyWatch {
 public:
  /// Begins after `delay`, and ends with the first call of `on_change`.
  KeyWatch(mad::SmpClient& client, std::shared_ptr<const discover::Snapshot> snapshot,
           Duration delay, mad::Task on_change);

 private:
  void read_slice();

  std::shared_ptr<const discover::Snapshot> snapshot_;
  mad::Task on_change_;
  std::size_t next_ = 0;  // among the endports
  bool has_changed_ = false;
  discover::Courier courier_;
  mad::Timer timer_;
};

}  // namespace weft::sm
