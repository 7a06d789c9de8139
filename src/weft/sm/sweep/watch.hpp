#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "weft/discover/survey.hpp"
#include "weft/fabric/subnet.hpp"
#include "weft/sm/settings.hpp"

namespace weft::sm {

/// The light sweep. It compares the fabric with what was last published, writes nothing, and
/// names the places that differ. It runs beside repairs, so its timeouts delay none.
class Watch {
 public:
  struct Alarms {
    std::function<void(const Place&)> on_change;
    std::function<void(Guid)> on_wrong_table;
    std::function<void(const Place&)> on_wrong_keys;
    /// The far end of a troubled link has answered to this M_Key. `on_change` follows.
    std::function<void(const Place&, Secret)> on_m_key;
  };

  Watch(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings, Alarms alarms);
  ~Watch();

  /// Starts to look, every sweep interval, for departures from `subnet`. Null stops that.
  void follow(std::shared_ptr<const fabric::Subnet> subnet);

  /// Looks now, unless it is looking already.
  void look();
  /// Looks now, or else again when it has finished: it may have passed the place of a change.
  void look_soon();

  /// Reads just these ports of the subnet that it follows.
  void recheck(std::vector<PortRef> ports);

  void give_way(bool is_sweeping);
  bool is_busy() const { return !rounds_.empty(); }

 private:
  class Round;

  void schedule_look();
  void schedule_audits(std::size_t slices);
  std::size_t block_count() const;
  void audit(Round& round);
  void run(const std::function<void(Round&)>& queue_work, mad::Task done);
  std::vector<PortRef> next_ports_to_audit();

  mad::SmpClient& client_;
  const Settings& settings_;
  Alarms alarms_;
  std::shared_ptr<const fabric::Subnet> subnet_;
  bool gives_way_ = false;
  std::size_t looks_ = 0;
  bool looking_ = false;
  bool must_look_again_ = false;
  std::size_t next_audited_node_ = 0;
  std::size_t next_audited_block_ = 0;
  mad::Timer timer_;
  mad::Timer audit_timer_;
  std::list<std::unique_ptr<Round>> rounds_;
};

}  // namespace weft::sm
