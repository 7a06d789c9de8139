#pragma once

#include <optional>
#include <string>

namespace weft::policy {

/// An option that a flag sets.
struct OptionOverride {
  std::string flag;
  std::string name;
  std::optional<std::string> value;  // none for -v, which adds the next level to log_flags
};

}  // namespace weft::policy
