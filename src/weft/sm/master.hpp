#pragma once

#include <memory>
#include <set>
#include <vector>

#include "weft/sm/plan/plan.hpp"
#include "weft/sm/sweep/watch.hpp"
#include "weft/sm/virtual/keeper.hpp"

namespace weft::sm {

struct Context;

/// All that lasts for one term as master. Another manager may write to the fabric once the term has
/// ended, so none of it is of use to the next.
class Master {
 public:
  explicit Master(Context& context);

  /// Shows the observers the fabric as `plan` has left it so far.
  void publish(const Inventory& inventory);
  bool has_published() const { return published_ != nullptr; }
  const fabric::Subnet& published() const { return *published_; }
  /// In what was last published, by base LID; or none.
  PortRef find_endport(Lid lid) const;

  /// Has the routes proved in full once the fabric is quiet, as a check on following deltas.
  void audit_routes_soon();
  /// Spreads the routes of `plan` over the trunks that it has left idle. Sweeps go on meanwhile,
  /// and a later one takes the result.
  void balance();
  void stop_balancing() { balancing_.reset(); }
  bool is_busy() const {
    return watch.is_busy() || virtual_ports.is_busy() || balancing_ != nullptr;
  }

  // Background work shares these two, and the loop leaves them alone while it runs.
  const std::shared_ptr<TableState> tables = std::make_shared<TableState>();
  const std::shared_ptr<PlanCache> cache = std::make_shared<PlanCache>();

  KeyScheme m_keys;  // another takes another term, as all that is published holds keys
  std::shared_ptr<const Plan> plan;
  std::shared_ptr<const Plan> completed_plan;  // null until one has been seen through
  /// The last sweep wrote all of `plan` and met no surprise, so the next may follow it.
  bool is_at_rest = false;
  bool was_surprised = false;    // by what a write of the last sweep did
  std::set<Place> out_of_touch;  // see Programming
  std::set<Place> taken_down;
  Watch watch;
  VirtualKeeper virtual_ports;

 private:
  void check_own_link();

  Context& context_;
  std::shared_ptr<const fabric::Subnet> published_;
  std::vector<PortRef> endport_by_lid_;
  discover::Courier courier_;
  mad::Timer own_link_timer_;
  mad::Timer audit_timer_;
  std::shared_ptr<Routing> balancing_;  // the latest that was begun
};

}  // namespace weft::sm
