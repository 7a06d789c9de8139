#pragma once

#include <vector>

#include "weft/diag/chart.hpp"

namespace weft::diag {

/// The links in use that run below what both their ends support, or below links like them.
/// No link is expected to be wider than 4x.
std::vector<DegradedLink> find_degraded_links(const Chart& chart, const fabric::Subnet& subnet);

}  // namespace weft::diag
