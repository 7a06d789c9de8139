#pragma once

#include "weft/sm/apply/programming.hpp"

namespace weft::sm {

/// The stage that writes SL-to-VL and arbitration tables. It sends nothing unless QoS is on or
/// the routes rely on lanes.
void program_qos(Programming& job);

}  // namespace weft::sm
