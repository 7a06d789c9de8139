#pragma once

#include <string>
#include <vector>

#include "weft/app/config/policy_flags.hpp"
#include "weft/app/connection.hpp"
#include "weft/app/exit_status.hpp"

namespace weft::app {

inline constexpr const char* kDefaultStateDir = "/var/lib/weft";

/// The tenant API. It is off without an address.
struct ApiFlags {
  std::string address;
  std::string users;
  std::string certificate;
  std::string key;
  std::string client_authority;
};

/// What the command line of `weft sm` says about watching the manager.
struct OpsFlags {
  std::string http;
  std::vector<std::string> http_hosts;
  std::string node_name_map;
  unsigned counter_seconds = 10;
  ApiFlags api;
};

struct SmOptions {
  ConnectionOptions connection;
  bool once = false;
  bool json = false;
  bool dry_run = false;
  bool in_background = false;
  bool dump_for_ibdm = false;
  std::string pid_file;
  std::string state_dir;
  std::string dump_dir;
  std::string log_file;
  std::string create_config;
  std::string scenario;
  PolicyFlags policy;
  OpsFlags ops;
};

/// Seconds since 1970.
inline double wall_clock() { return seconds(std::chrono::system_clock::now().time_since_epoch()); }

Outcome run_sm(const SmOptions& options);

}  // namespace weft::app
