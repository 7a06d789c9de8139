#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::app {

/// What the command line says about the policy. It overrides opensm.conf.
struct PolicyFlags {
  std::string option_file;     // -F
  std::string partition_file;  // -P
  std::string qos_file;        // -Y
  bool qos = false;            // -Q
  std::string routing_engine;
  std::string lfts_file;

  std::optional<unsigned> priority;
  std::optional<unsigned> sweep_seconds;
  std::optional<unsigned> lmc;
  std::optional<unsigned> lanes;
  std::optional<unsigned> max_smps;
  std::optional<std::uint64_t> subnet_prefix;
};

}  // namespace weft::app
