#pragma once

#include <memory>
#include <set>
#include <vector>

#include "weft/console/finding_log.hpp"
#include "weft/console/history.hpp"
#include "weft/console/key_violations.hpp"
#include "weft/console/standby_watch.hpp"
#include "weft/console/unmanaged_ports.hpp"
#include "weft/sm/plan/plan.hpp"

namespace weft::console {

/// What the manager says about itself when asked.
struct Standing {
  wire::SmState state = wire::SmState::discovering;
  std::vector<ManagerEntry> managers;
  std::vector<Fault> faults;
  std::vector<Fault> notes;
  std::set<Place> drained;
  std::shared_ptr<const orders::Orders> orders;
  std::shared_ptr<const policy::Policy> files;
  std::shared_ptr<const policy::Policy> wanted;
  bool is_following = false;  // and so shows the master's events
  std::optional<LostPartner> lost_partner;
  bool is_reading_routes = false;  // see View
  std::shared_ptr<const fabric::VirtualAdapters> virtual_adapters = fabric::no_virtual_adapters();

  friend bool operator==(const Standing&, const Standing&) = default;
};

/// All that goes into a view. The manager's loop gathers it, and does none of the work.
struct Ingredients {
  Standing standing;
  Totals totals;
  ReloadState reload;
  bool is_whole = true;  // the last sweep left nothing out
  bool has_sweep_failed = false;
  std::shared_ptr<const fabric::Subnet> subnet;
  std::shared_ptr<const sm::Plan> plan;  // only a master has one
  std::shared_ptr<const policy::PortPolicy> policy;
  std::shared_ptr<const std::vector<bool>> reachable;
  std::shared_ptr<const diag::CablingPlan> cabling_plan;  // may be null
  std::set<Place> drained_in_plan;                        // the standing may be ahead of it
  std::shared_ptr<const diag::Counters> counters = std::make_shared<const diag::Counters>();
  std::shared_ptr<const diag::NodeNames> names = std::make_shared<const diag::NodeNames>();
  /// What the ports had been given when this manager became master, if it knows.
  std::shared_ptr<const std::vector<policy::Grant>> first_grants;
  std::shared_ptr<const diag::Excuses> excuses = std::make_shared<const diag::Excuses>();
  KeyViolations violations;
  std::vector<UnmanagedPort> unmanaged_ports;
  /// A monitor's findings about the routes and the managers.
  std::vector<diag::Finding> watched_findings;
  /// Both ends of the links that have just come up, and that another manager has yet to activate.
  std::set<Place> young_links;
  bool notes_odd_cabling = false;  // unless there is a plan for it
  TimePoint now;
  double wall_time = 0;

  // These count for one view.
  std::vector<Event> remarks;
  std::set<Place> fresh_boots;
  std::vector<state::Shelves> told_histories;  // by standbys
  bool redraw = false;
  bool forget = false;
};

/// A pure function of what it has been given so far. It may move between threads.
class Composer {
 public:
  struct Work {
    View view;
    std::vector<Event> events;
    std::vector<Event> for_the_log;  // those that the manager has not logged itself
  };

  /// Goes on from where an earlier run or master has left off.
  void inherit(History::Past past);
  void add_to_chart(const state::Shelves& told) {
    last_chart_ = History::merge_charts(*last_chart_, told);
  }
  Work compose(const Ingredients& from, const View& previous);

  const std::set<Guid>& cut_off_hosts() const { return had_company_; }
  const FindingLog& findings() const { return findings_; }

 private:
  void redraw(const Ingredients& from, const View& previous, Work& work);
  /// Tells who gains and loses which partition, and returns the findings about partitions.
  std::vector<diag::Finding> follow_policy(const Ingredients& from, const diag::Chart& chart,
                                           Work& work);

  // From the last view with a subnet. What is down must outlast a loss of contact.
  std::shared_ptr<const diag::Chart> last_chart_ = std::make_shared<const diag::Chart>();

  std::set<Place> charted_drains_;
  std::vector<diag::Finding> chart_findings_;
  std::vector<diag::Finding> policy_findings_;  // among those
  std::vector<diag::Finding> plan_findings_;    // the same
  std::vector<diag::Finding> member_findings_;

  std::set<Guid> had_company_;  // ports that a change of policy has left alone
  FindingLog findings_;
};

}  // namespace weft::console
