#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace weft::policy {

/// What a site may rely on under another manager, and would not have under weft.
enum class Feature : std::uint8_t {
  none,
  adaptive_routing,
  fast_recovery,
  sharp,
  congestion_control,
  virtual_port_rates,
  routers,
};

/// For each, the signs that the site uses it: "sharp_enabled (line 7)".
using Losses = std::map<Feature, std::vector<std::string>>;

/// A line for each: the feature, its signs, and what follows from losing it.
std::vector<std::string> describe(const Losses& losses);

}  // namespace weft::policy
