#pragma once

#include "weft/wire/smp.hpp"

namespace weft::sm {

/// The directed route back to the sender. It has no hops if the request came by LID.
inline wire::DirectedPath way_back(const wire::Smp& request) {
  wire::DirectedPath path;
  if (!request.is_directed() || request.hop_count() > wire::DirectedPath::kMaxHops) return path;
  for (std::size_t hop = request.hop_count(); hop != 0; --hop)
    path = path.then(request.return_path()[hop]);
  return path;
}

}  // namespace weft::sm
