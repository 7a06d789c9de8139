#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/base/lifetime.hpp"
#include "weft/sa/administrator.hpp"
#include "weft/sa/groups/service.hpp"
#include "weft/sm/apply/guid_tables.hpp"
#include "weft/sm/multicast/programmer.hpp"

namespace weft::daemon {

struct AdministrationOptions {
  /// Gives the SA key of a site that has configured none. It is called once at most.
  std::function<Secret()> generate_key;
  /// ibsim carries no RMPP, and its clients crash on segments that are sent again.
  bool is_on_ibsim = false;
  /// Seconds since 1970.
  std::function<double()> wall_clock;
};

/// Joins the subnet administrator to a manager.
class Administration final : public sm::Observer, private sa::Devices {
 public:
  static Result<std::unique_ptr<Administration>> open(sm::Manager& manager,
                                                      const sm::Surroundings& surroundings,
                                                      AdministrationOptions options);

  sa::Administrator& administrator() { return *administrator_; }
  sa::GroupService& groups() { return *groups_; }
  sm::MulticastProgrammer& multicast() { return *multicast_; }

  void on_recall() override { administrator_->recall(); }
  void on_plan(const sm::Plan& plan, const Inventory& inventory) override;
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override;
  void on_virtual_port(const VirtualHandle& before, const VirtualHandle& after) override {
    administrator_->note_virtual_port(before, after);
  }
  void on_withdraw() override;
  void on_trap(Lid sender, const wire::Notice& notice) override;

 private:
  Administration(sm::Manager& manager, const sm::Surroundings& surroundings,
                 AdministrationOptions options);

  void read(const Inventory& inventory, PortRef port, wire::AttributeId attribute,
            std::uint32_t modifier, OnReply on_reply) override;
  void want_guids(const Place& port, std::uint8_t block, const wire::GuidInfo& guids) override {
    guid_tables_.want(port, block, guids);
  }
  wire::SmInfo own_sm_info() const override;
  bool is_trusted_manager(Guid port) const override;

  sm::Manager& manager_;
  AdministrationOptions options_;
  sm::GuidTables guid_tables_;  // it must learn of a subnet before the SA does
  Secret generated_key_;
  Lifetime lifetime_;
  std::unique_ptr<sa::Administrator> administrator_;
  std::optional<sa::GroupService> groups_;
  std::optional<sm::MulticastProgrammer> multicast_;
};

}  // namespace weft::daemon
