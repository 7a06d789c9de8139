#pragma once

#include <vector>

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// The first stage: moves ports from a former M_Key to the present one, which all later stages use.
void replace_former_m_keys(Programming& job);

/// A fault for each port that shows a key which this manager has never had.
std::vector<Fault> foreign_m_key_faults(const discover::Snapshot& snapshot, const KeyRing& ring);

}  // namespace weft::sm
