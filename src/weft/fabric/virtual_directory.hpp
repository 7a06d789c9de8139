#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <map>

#include "weft/fabric/virtual_ports.hpp"

namespace weft::fabric {

/// The virtual ports of a subnet as they are now. It changes one port at a time, on the scheduler's
/// thread, keeps its indices in step, and judges nothing. Other threads get all().
class VirtualDirectory {
 public:
  /// Either is null where the index has no record.
  using Listener = std::function<void(const VirtualHandle& before, const VirtualHandle& after)>;

  void on_change(Listener listener) { listener_ = std::move(listener); }

  bool empty() const { return adapters_.empty(); }
  /// Null if there is none. Valid until that adapter is erased.
  const VirtualAdapter* adapter(Guid host) const;
  /// The port that has a GUID, whether it is up or not; or null.
  VirtualHandle find(Guid guid) const;
  /// The port that is served under a LID of its own, or null.
  VirtualHandle find(Lid lid) const;

  /// Made afresh only after a change, and shares the adapters that have not changed.
  const std::shared_ptr<const VirtualAdapters>& all() const;

  /// Takes all of `facts` but its ports.
  void describe(VirtualAdapter facts);
  /// Its adapter must have been described.
  void put(VirtualPort port);
  void erase(Guid host);

 private:
  struct Entry {
    VirtualAdapter live;
    mutable std::shared_ptr<const VirtualAdapter> frozen;
  };

  void note(const VirtualHandle& before, const VirtualHandle& after);

  std::map<Guid, Entry> adapters_;
  tsl::robin_map<Guid, VirtualHandle> by_guid_;
  tsl::robin_map<Lid, VirtualHandle> by_lid_;
  mutable std::shared_ptr<const VirtualAdapters> all_ =
      no_virtual_adapters();  // null after a change
  Listener listener_;
};

}  // namespace weft::fabric
