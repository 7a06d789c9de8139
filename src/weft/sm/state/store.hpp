#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/base/result.hpp"
#include "weft/fabric/lid_assignment.hpp"

namespace weft::sm {

/// What a manager remembers across restarts. A save is whole and durable once it returns, or has
/// no effect. Calls may block, so they belong in background work; any thread may make them.
class Store {
 public:
  virtual ~Store() = default;

  virtual Result<fabric::KnownLids> load_lids() = 0;

  /// Adds to what is stored. Whoever held one of these LIDs before is forgotten.
  virtual Result<void> save_lids(const fabric::KnownLids& changed) = 0;

  /// A named value of any bytes. Whoever names one also versions its format.
  virtual Result<std::optional<std::string>> load(std::string_view name) = 0;
  virtual Result<void> save(std::string_view name, std::string_view value) = 0;
};

}  // namespace weft::sm
