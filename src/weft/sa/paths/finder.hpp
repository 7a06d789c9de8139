#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "weft/sa/core/answer.hpp"
#include "weft/sa/core/request.hpp"
#include "weft/sa/paths/route_gauge.hpp"
#include "weft/wire/sa_paths.hpp"

namespace weft::sa {

using PathQuery = wire::Query<wire::PathRecord>;

/// One end of the paths that a query asks for.
struct Terminal {
  Party port;
  Gid gid;
  Lid first_lid;
  unsigned lid_count = 1;

  /// With all its LIDs, under its own GUID.
  static Terminal whole(const SubnetView& view, const Party& port);
};

/// What is wrong with the selectors or the mask of a query, or ok.
wire::Status check_path_query(const PathQuery& query);

/// Makes the paths that one requester's query asks for, between any terminals.
class PathFinder {
 public:
  /// `gauge` is that of the viewer's view.
  PathFinder(Viewer viewer, std::shared_ptr<const RouteGauge> gauge, const PathQuery& query);

  const Viewer& viewer() const { return viewer_; }

  /// Appends at most `most` paths. Those that share no LID with an earlier one come first.
  void append_paths(const Terminal& from, const Terminal& to, std::size_t most,
                    RecordBytes& records) const;

  /// The path between the two terminals' LIDs at this offset, taken round their ranges.
  std::optional<wire::PathRecord> path(const Terminal& from, const Terminal& to,
                                       unsigned offset) const;

 private:
  std::optional<policy::PathTerms> terms_between(const Party& from, const Party& to) const;
  std::optional<wire::PathRecord> make(const Terminal& from, const Terminal& to, PathEnd source,
                                       PathEnd destination, const policy::PathTerms& terms) const;
  wire::Rate understood_rate(wire::Rate rate, PortRef from, PortRef to) const;

  Viewer viewer_;
  std::shared_ptr<const RouteGauge> gauge_;
  PathQuery query_;
};

}  // namespace weft::sa
