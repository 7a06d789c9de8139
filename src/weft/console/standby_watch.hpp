#pragma once

#include <optional>
#include <span>
#include <string>

#include "weft/console/view.hpp"

namespace weft::console {

/// The last other manager that could have taken this master's place.
struct LostPartner {
  std::string name;
  bool was_master = false;

  friend bool operator==(const LostPartner&, const LostPartner&) = default;
};

diag::Finding describe_loss(const LostPartner& partner);

/// Notices when a master is left alone. A site that never had a second manager hears nothing.
class StandbyWatch {
 public:
  /// `managers` has this one first.
  std::optional<LostPartner> look(std::span<const ManagerEntry> managers, TimePoint now);
  void forget() { partner_.reset(); }

 private:
  std::optional<LostPartner> partner_;
  TimePoint last_in_company_;
};

}  // namespace weft::console
