#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "weft/base/lifetime.hpp"
#include "weft/fabric/multicast_groups.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/sm/manager.hpp"

namespace weft::sm {

/// What a manager knows of the groups when it becomes master: its own, from the store, or what the
/// last master's journal or SA told it while it stood by.
class MulticastMemory {
 public:
  /// Reads the store.
  MulticastMemory(const Surroundings& surroundings, const Manager& manager,
                  fabric::GroupRegistry& registry);

  /// Members are kept only if their port, as found, still names this manager as its master, or the
  /// one whose journal it has followed to the end.
  fabric::MulticastGroups recall(const Plan& plan, const Inventory& found) const;

  /// Takes in what has come from the master's journal.
  void read_journal();
  void save_soon();

  void on_withdraw();

 private:
  void stage();
  void ask_master();

  Surroundings surroundings_;
  const Manager& manager_;
  fabric::GroupRegistry& registry_;
  fabric::MulticastGroups remembered_;

  mad::Timer ask_timer_;
  std::unique_ptr<mad::SaClient> master_;
  Lifetime lifetime_;
};

}  // namespace weft::sm
