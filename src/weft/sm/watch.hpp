#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "weft/discover/survey.hpp"
#include "weft/fabric/subnet.hpp"
#include "weft/sm/settings.hpp"

namespace weft::sm {

/// The light sweep. It compares the fabric with what was last published, writes nothing, and
/// names the places that differ. It runs beside repairs, so its timeouts delay none.
class Watch {
 public:
  struct Alarms {
    std::function<void(const discover::Place&)> on_change;
    std::function<void(Guid)> on_wrong_table;
  };

  Watch(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings, Alarms alarms);

  /// Starts to look, every sweep interval, for departures from `subnet`. Null stops that.
  void follow(std::shared_ptr<const fabric::Subnet> subnet);

  /// Looks now, unless it is looking already.
  void look();

 private:
  void schedule_look();
  void check_switch(fabric::NodeIndex node);
  void retry_troubled_ports(fabric::NodeIndex node);
  void audit_ports();
  void audit_port(fabric::PortRef ref);
  void audit_tables();
  void alarm(fabric::PortRef ref);

  mad::SmpClient& client_;
  const Settings& settings_;
  Alarms alarms_;
  std::shared_ptr<const fabric::Subnet> latest_;
  std::shared_ptr<const fabric::Subnet> subnet_;  // the one that the present look began with
  fabric::NodeIndex next_audited_node_ = 0;
  std::size_t next_audited_block_ = 0;
  mad::Timer timer_;
  std::optional<discover::Courier> courier_;
};

}  // namespace weft::sm
