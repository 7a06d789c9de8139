#pragma once

#include <tsl/robin_map.h>

#include <optional>

#include "weft/diag/findings.hpp"
#include "weft/diag/route_reader.hpp"
#include "weft/monitor/lookout.hpp"

namespace weft::monitor {

/// Reads the routes again when they may have changed. A manager that is rewriting the tables makes
/// them look faulty, and so do cables that have changed unnoticed. So a fault counts only once two
/// readings in a row, with a whole survey between them, have shown its kind.
class RouteWatch {
 public:
  /// `on_news` is called after each reading, and `survey` for a whole survey.
  RouteWatch(mad::SmpClient& client, bool judges, mad::Task on_news, mad::Task survey);

  /// The fabric to read from now on; one without a snapshot ends that.
  void follow(const Sighting& sighting);
  /// Some table is not as it was last read.
  void doubt();

  /// As last read, in the numbering of `topology`. Null before the first reading.
  std::shared_ptr<const ForwardingTables> tables_for(const Topology& topology) const;
  /// Whether no reading is due or under way.
  bool is_current() const { return !reader_ && !timer_.running() && !awaits_survey_; }
  bool has_verdict() const { return has_verdict_; }
  const std::vector<diag::Finding>& findings() const { return findings_; }
  const std::vector<Fault>& faults() const { return faults_; }

 private:
  void read_after(Duration delay);
  void read();
  void take(const Topology& topology, diag::RouteReading reading, Duration taken);

  mad::SmpClient& client_;
  mad::Scheduler& scheduler_;
  bool judges_;
  mad::Task on_news_;
  mad::Task survey_;
  std::shared_ptr<const discover::Snapshot> snapshot_;
  std::shared_ptr<const Topology> in_use_;

  std::optional<Lid> top_lid_;
  tsl::robin_map<Guid, fabric::TableRow> rows_;
  std::set<diag::FindingKind> last_seen_;
  std::vector<diag::Finding> findings_;
  std::vector<Fault> faults_;
  bool has_verdict_ = false;

  bool is_outdated_ = false;  // the reading that is under way
  bool awaits_survey_ = false;
  TimePoint rest_until_;
  std::optional<diag::RouteReader> reader_;
  mad::Timer timer_;
};

}  // namespace weft::monitor
