#pragma once

// Changing the M_Key. Every key is stored before a port is given it, and the keys of the past are
// tried on ports that do not answer to the present one, so a crash cannot lock the manager out.

#include <vector>

#include "weft/sm/apply/programming.hpp"
#include "weft/sm/state/store.hpp"

namespace weft::sm {

/// Stores the present key among the former ones, and returns the former ones, latest first.
Result<std::vector<Secret>> remember_m_keys(Store& store, const Settings& settings);

/// The first stage: moves ports from a former key to the present one, which all later stages use.
void replace_former_m_keys(Programming& job);

/// A fault for each port that shows a key which this manager has never had.
std::vector<fabric::Fault> foreign_m_key_faults(const discover::Snapshot& snapshot,
                                                const Settings& settings);

}  // namespace weft::sm
