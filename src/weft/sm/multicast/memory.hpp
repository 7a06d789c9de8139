#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "weft/fabric/multicast_groups.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/sm/manager.hpp"

namespace weft::sm {

/// The stored form. Trees without an MGID are left out.
std::string encode_groups(const fabric::MulticastGroups& groups);
Result<fabric::MulticastGroups> decode_groups(std::string_view stored);

/// What a manager knows of the groups when it becomes master: its own, from the store, or what the
/// last master's SA told it while it stood by.
class MulticastMemory {
 public:
  /// Reads the store.
  MulticastMemory(const Surroundings& surroundings, const Manager& manager,
                  fabric::GroupRegistry& registry);

  /// Members are kept only if their port, as found, still names this manager as its master.
  fabric::MulticastGroups recall(const Plan& plan, const fabric::Inventory& found) const;

  void save_soon();
  /// Saves what is unsaved before it returns. For a clean stop.
  void flush();
  void on_withdraw();

 private:
  class Writer;

  void save();
  void ask_master();

  Surroundings surroundings_;
  const Manager& manager_;
  fabric::GroupRegistry& registry_;
  fabric::MulticastGroups remembered_;

  std::shared_ptr<Writer> writer_;
  std::uint64_t saves_begun_ = 0;
  bool is_saving_ = false;
  bool is_unsaved_ = false;

  mad::Timer save_timer_;

  mad::Timer ask_timer_;
  std::unique_ptr<mad::SaClient> master_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace weft::sm
