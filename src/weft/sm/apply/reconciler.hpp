#pragma once

#include <functional>
#include <optional>

#include "weft/sm/observer.hpp"
#include "weft/sm/sweep/agenda.hpp"

namespace weft::sm {

/// Owns a family of attributes that follow what hosts ask of the SA. It writes them between sweeps
/// too: if every request took a sweep, a tenant could keep repairs waiting. The families that only
/// a plan changes are stages of the Applier.
class Reconciler : public Observer {
 public:
  /// Why nothing of a plan may be written. Another plan follows.
  struct Veto {
    /// A silent switch that the next plan is to treat as if it had never answered.
    std::optional<Guid> distrusted;
  };
  using Ready = std::function<void(std::optional<Veto>)>;

  /// The applier's first writes for `plan` wait for `ready`. The inventory is valid until this
  /// returns.
  virtual void prepare(const std::shared_ptr<const Plan>& /*plan*/, Inventory& /*inventory*/,
                       const Ready& ready) {
    ready({});
  }
};

/// How often in a row a device has failed a reconciler, and how long it is left alone for that.
struct Setback {
  unsigned failures = 0;
  TimePoint resting_until;
  Fault fault;

  void note(Fault why, TimePoint now) {
    resting_until = now + retry_delay(++failures);
    fault = std::move(why);
  }
  /// One or two failures are usual while a sweep finds new paths around a pulled cable.
  bool is_worth_reporting() const { return failures >= 3; }
};

}  // namespace weft::sm
