#pragma once

#include <memory>

#include "weft/sa/core/dispatcher.hpp"
#include "weft/sa/paths/finder.hpp"

namespace weft::sa {

/// PathRecord and MultiPathRecord.
class PathRecords {
 public:
  explicit PathRecords(Dispatcher& dispatcher);

  /// Call it whenever the view changes.
  void forget_routes() { gauge_.reset(); }

 private:
  PathFinder finder_for(const Request& request, const PathQuery& query);
  Answer answer_path(const Request& request);
  Answer answer_multipath(const Request& request);

  std::shared_ptr<const RouteGauge> gauge_;  // made for the first query after a change
};

}  // namespace weft::sa
