#pragma once

#include <tsl/robin_set.h>

#include <memory>
#include <set>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/discover/virtual_ports.hpp"
#include "weft/fabric/virtual_directory.hpp"
#include "weft/policy/options.hpp"
#include "weft/sm/state/cable_ledger.hpp"
#include "weft/state/write_behind.hpp"

namespace weft::sm {

/// All that a manager knows of virtual ports, in any role. It decides which port has a GUID that
/// several show, and stores where each GUID was last seen and which LID is its own.
class VirtualLedger {
 public:
  static constexpr std::string_view kKind = "virtual port";

  explicit VirtualLedger(state::WriteBehind& storage);

  /// Adds what the journal has to what has been read.
  Result<void> load();

  const std::shared_ptr<fabric::VirtualDirectory>& directory() const { return directory_; }
  void on_change(fabric::VirtualDirectory::Listener listener) { listener_ = std::move(listener); }

  /// Queues the reading of the hosts that are new to it, or whose link has been down. The others
  /// have traps of their own.
  void survey(discover::Courier& courier, const discover::Snapshot& snapshot,
              const CableLedger& cables, policy::Virtualization mode);
  /// Before a port that runs is refused its GUID, the holder is read again: its trap may be on its
  /// way.
  void doubt_holders(discover::Courier& courier, const discover::Snapshot& snapshot);
  /// When the survey has read them all: a GUID that has moved may have been met at its new host
  /// first.
  void settle_duplicates();
  /// The hosts that surveys have read since the last call.
  std::vector<Guid> take_surveyed() { return std::exchange(surveyed_, {}); }
  /// The ports that were found running since the last call, which this manager has not activated.
  std::vector<VirtualHandle> take_newcomers() { return std::exchange(newcomers_, {}); }

  /// Takes in what read_virtual_ports() has found.
  void take(const VirtualAdapter& found);

  /// The next survey reads all hosts.
  void lose_sight() {
    read_.clear();
    has_lost_sight_ = true;
  }
  void end_term();
  /// Drops the hosts that are gone, and the LIDs of the ports that are down.
  void forget_absent(const Topology& topology);

 private:
  void read(discover::Courier& courier, const Inventory& inventory, PortRef host);
  void list_physical_guids(const Topology& topology, const CableLedger& cables);
  void admit(VirtualPort port);
  /// Nothing is known to run there any more.
  void mark_unread(const VirtualAdapter& adapter);
  void mark_down(VirtualPort port);
  void stage();

  state::WriteBehind& storage_;
  std::shared_ptr<fabric::VirtualDirectory> directory_ =
      std::make_shared<fabric::VirtualDirectory>();
  fabric::VirtualDirectory::Listener listener_;
  policy::Virtualization mode_ = policy::Virtualization::observe;
  tsl::robin_set<Guid> read_;  // hosts
  tsl::robin_set<Guid> physical_guids_;
  std::vector<Guid> surveyed_;
  std::vector<VirtualHandle> newcomers_;
  std::set<std::pair<Guid, wire::VPortIndex>> running_duplicates_;
  bool has_lost_sight_ = false;
  bool is_loading_ = false;
};

}  // namespace weft::sm
