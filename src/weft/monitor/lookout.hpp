#pragma once

#include <functional>
#include <map>
#include <optional>

#include "weft/console/view.hpp"
#include "weft/discover/survey.hpp"
#include "weft/monitor/found_policy.hpp"

namespace weft::monitor {

using KeyMaker = std::function<std::unique_ptr<discover::KeySource>()>;

/// A fabric that another manager runs, at one moment, without its routes.
struct Sighting {
  std::shared_ptr<const discover::Snapshot> snapshot;
  /// With only the cables that are Active. It is the same object for as long as nothing changes.
  std::shared_ptr<const Topology> in_use;
  std::shared_ptr<const policy::PortPolicy> policy;
  std::shared_ptr<const std::vector<bool>> reachable;  // by node
  std::vector<console::ManagerEntry> managers;
  std::set<Place> young_links;  // see console::Ingredients
  std::set<Place> boots;        // since the sighting before
  bool is_whole = false;
  bool has_new_master = false;  // or one that has restarted
};

/// Surveys the places that are suspected, and now and then everything: cables, P_Keys and managers.
class Lookout {
 public:
  struct Options {
    KeyMaker keys;
    Duration interval;
    bool asks_managers = true;
    /// It fails if the local port cannot see the fabric.
    std::function<void(const Result<Sighting>&)> on_sighting;
  };

  /// Begins from the scheduler.
  Lookout(mad::SmpClient& client, Options options);

  void suspect(const Place& place);
  void suspect_keys(const Place& port);
  void suspect_everything();
  void note_m_key(const Place& link, Secret key) { scope_.found_keys[link] = key; }

 private:
  struct Heard {
    wire::SmInfo info;
    TimePoint when;
  };
  /// What the background work of one survey has to itself.
  struct Work;

  void survey_within(Duration delay);
  void begin();
  void add_usual_suspects(discover::Scope& scope) const;
  void assemble(Inventory inventory);
  void read_keys_and_managers();
  void hear(Guid manager, const wire::SmInfo& info);
  void conclude();
  std::vector<console::ManagerEntry> list_managers();
  void end(const Result<Sighting>& outcome);

  mad::SmpClient& client_;
  mad::Scheduler& scheduler_;
  Options options_;
  Sighting last_;
  std::shared_ptr<FoundPolicy> found_policy_ = std::make_shared<FoundPolicy>();
  std::map<Place, TimePoint> waiting_since_;  // both ends of the links that are not Active
  std::map<Guid, Heard> heard_;
  std::set<Secret> own_keys_;  // as of the last survey

  discover::Scope scope_;
  TimePoint next_survey_;
  TimePoint next_whole_survey_;

  // Of the survey in progress.
  std::shared_ptr<Work> work_;
  std::optional<discover::Survey> survey_;
  discover::Courier courier_;
  mad::Timer timer_;
};

}  // namespace weft::monitor
