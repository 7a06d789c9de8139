#pragma once

#include <algorithm>
#include <vector>

#include "weft/state/journal.hpp"

namespace weft::sm {

/// The M_Keys that ports may have. Every key is stored before a port is given it, and the former
/// ones are tried on ports that ignore the present one, so a crash cannot lock the manager out.
///
/// The survey and the first stage of writes note in the inventory which key each port answers to.
/// Other SMPs to a known port take it from there; see discover::agent_of().
struct KeyRing {
  /// `imported` are keys that another manager has given out. It blocks.
  static Result<KeyRing> open(state::Journal& journal, Secret present,
                              std::span<const Secret> imported);

  std::vector<Secret> keys;  // the present one, then the former ones, latest first

  Secret present() const { return keys.front(); }
  std::span<const Secret> former() const { return std::span(keys).subspan(1); }
  bool is_former(Secret key) const { return std::ranges::count(former(), key) != 0; }
};

}  // namespace weft::sm
