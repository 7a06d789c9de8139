#pragma once

#include "weft/sm/programming.hpp"

namespace weft::sm {

/// The stage that writes SL-to-VL and arbitration tables. With QoS off it sends nothing.
void program_qos(Programming& job);

}  // namespace weft::sm
