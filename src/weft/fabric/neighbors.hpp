#pragma once

#include <compare>
#include <map>

#include "weft/base/ids.hpp"

namespace weft::fabric {

/// One end of a cable, by the GUID that chooses its M_Key: that of port 0 on a switch.
struct CableEnd {
  Guid port_guid;
  PortNumber number = 0;

  friend auto operator<=>(const CableEnd&, const CableEnd&) = default;
};

/// What was last seen from each end. Two ends that name each other are a cable; an end that is not
/// named in return has been displaced.
using Neighbors = std::map<CableEnd, CableEnd>;

}  // namespace weft::fabric
