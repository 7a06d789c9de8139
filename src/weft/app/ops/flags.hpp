#pragma once

#include <string>
#include <vector>

#include "weft/base/time.hpp"

namespace weft::app {

inline constexpr const char* kDefaultStateDir = "/var/lib/weft";
/// A monitor's folder is a manager's with this added.
inline constexpr const char* kMonitorSuffix = "-monitor";

/// The tenant API. It is off without an address.
struct ApiFlags {
  std::string address;
  std::string users;
  std::string certificate;
  std::string key;
  std::string client_authority;
};

/// What the command line of `weft sm` or `weft monitor` says about showing the fabric.
struct OpsFlags {
  std::string http;
  std::vector<std::string> http_hosts;
  std::string node_name_map;
  std::string plan;
  unsigned counter_seconds = 10;
  ApiFlags api;
};

/// Seconds since 1970.
inline double wall_clock() { return seconds(std::chrono::system_clock::now().time_since_epoch()); }

}  // namespace weft::app
