#pragma once

#include <map>
#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/sm/state/store.hpp"

namespace weft::sm {

/// What was last seen at each switch port. A manager that starts while a switch is silent has no
/// other way to tell what lies beyond the cables that lead there.
class CableLedger {
 public:
  /// By port number: the node GUID of a switch, or the port GUID of any other node; zero if nothing
  /// was ever there. Entry 0 is the switch's own port GUID.
  using FarEnds = std::vector<Guid>;

  static Result<CableLedger> load(Store& store);

  /// By node GUID.
  const std::map<Guid, FarEnds>& switches() const { return switches_; }
  Guid far_end(const fabric::Place& port) const;

  void record(const fabric::Topology& topology);
  /// It blocks, if there is anything to save.
  Result<void> save(Store& store);

 private:
  void forget_moved_and_replaced(const fabric::Topology& topology);

  std::map<Guid, FarEnds> switches_;
  bool is_saved_ = true;
};

}  // namespace weft::sm
