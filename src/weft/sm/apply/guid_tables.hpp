#pragma once

#include <map>
#include <memory>

#include "weft/sm/manager.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sm {

/// Writes the alias GUIDs that the SA has granted, until their ports hold them.
class GuidTables final : public Reconciler {
 public:
  /// The manager must not have run yet, and must not run after this is gone.
  GuidTables(const Surroundings& surroundings, Manager& manager);

  /// If the port cannot be reached, this waits for a sweep that finds it again.
  void want(const Place& port, std::uint8_t block, const wire::GuidInfo& guids);

  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const Plan>& plan) override;
  void on_withdraw() override;

 private:
  using Block = std::pair<Place, std::uint8_t>;

  struct Wish {
    explicit Wish(mad::Scheduler& scheduler) : rest(scheduler) {}

    wire::GuidInfo guids;
    Setback setback;
    mad::Timer rest;
    /// One write to a block at a time, or a retry could undo a later one.
    bool is_under_way = false;
  };

  void queue(const Block& block);
  void write(const Block& block);
  void forgive(Wish& wish);
  void report_soon();

  mad::Scheduler& scheduler_;
  FaultLog& faults_;
  Manager& manager_;
  std::shared_ptr<const fabric::Subnet> subnet_;
  std::map<Block, Wish> wishes_;
  std::optional<discover::Courier> courier_;  // while there is a subnet
  mad::Timer report_timer_;
};

}  // namespace weft::sm
