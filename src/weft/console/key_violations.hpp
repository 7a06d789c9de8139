#pragma once

#include <map>
#include <utility>
#include <vector>

#include "weft/diag/findings.hpp"
#include "weft/wire/notice.hpp"

namespace weft::console {

/// The ports that have lately reported a packet with a wrong key. The secret keys are not kept.
class KeyViolations {
 public:
  /// Returns whether the trap is news.
  bool note(Lid sender, const wire::Notice& notice, TimePoint now);

  std::vector<diag::Finding> judge(const diag::Chart& chart, TimePoint now) const;

 private:
  struct Report {
    Lid source;
    PKey p_key;
    PortNumber switch_port = 0;
    TimePoint last;
  };

  std::map<std::pair<Lid, wire::TrapNumber>, Report> reports_;
};

}  // namespace weft::console
