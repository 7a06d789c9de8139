#pragma once

#include <map>
#include <utility>
#include <vector>

#include "weft/console/view.hpp"
#include "weft/policy/port_policy.hpp"
#include "weft/wire/notice.hpp"

namespace weft::console {

/// The ports that have lately reported a packet with a wrong key. The secret keys are not kept.
class KeyViolations {
 public:
  /// Returns whether the trap is news. Each tenant has its own room for reports.
  bool note(const View& view, Lid sender, const wire::Notice& notice, TimePoint now);

  /// `managers` has the ports that have run one.
  std::vector<diag::Finding> judge(const diag::Chart& chart, TimePoint now,
                                   const std::set<Guid>& managers) const;

 private:
  struct Report {
    Lid source;
    PKey p_key;
    PortNumber switch_port = 0;
    TimePoint last;
    policy::Tenant tenant{};
  };

  std::map<std::pair<Lid, wire::TrapNumber>, Report> reports_;
};

}  // namespace weft::console
