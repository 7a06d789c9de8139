#pragma once

#include <map>
#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/state/journal.hpp"

namespace weft::sm {

/// What was last seen at each switch port. A manager that starts while a switch is silent has no
/// other way to tell what lies beyond the cables that lead there.
class CableLedger {
 public:
  /// By port number: the node GUID of a switch, or the port GUID of any other node; zero if nothing
  /// was ever there. Entry 0 is the switch's own port GUID.
  using FarEnds = std::vector<Guid>;

  static constexpr std::string_view kKind = "cables";

  /// What the journal has of a switch replaces what is known of it already.
  Result<void> load(state::Journal& journal);
  /// Returns whether anything has changed since the last call.
  bool stage(state::Journal& journal);

  /// By node GUID.
  const std::map<Guid, FarEnds>& switches() const { return switches_; }
  Guid far_end(const Place& port) const;

  void record(const Topology& topology);

 private:
  void forget_moved_and_replaced(const Topology& topology);

  std::map<Guid, FarEnds> switches_;
  bool has_news_ = false;
};

}  // namespace weft::sm
