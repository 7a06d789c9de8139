#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/policy/option_override.hpp"

namespace weft::app {

/// What the command line says about the policy. It overrides opensm.conf.
struct PolicyFlags {
  std::string option_file;                        // -F
  std::vector<policy::OptionOverride> overrides;  // in the order given
  std::string routing_engine;                     // -R, which is among the overrides too
  std::optional<unsigned> lanes;
};

}  // namespace weft::app
