#pragma once

#include <set>

#include "weft/sm/state/store.hpp"

namespace weft::console {

// The GUIDs of the host ports that a change of policy has left with nobody to talk to. They are
// stored because after a restart the policy alone does not show that they once had company.

Result<std::set<Guid>> load_cut_off_hosts(sm::Store& store);
Result<void> save_cut_off_hosts(sm::Store& store, const std::set<Guid>& ports);

}  // namespace weft::console
