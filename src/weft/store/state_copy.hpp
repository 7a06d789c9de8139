#pragma once

#include <filesystem>
#include <memory>

#include "weft/sm/state/store.hpp"

namespace weft::store {

/// A store in memory that starts with what DIRECTORY/state.db holds, if that exists. The folder is
/// neither changed nor locked, so a manager may be using it.
Result<std::unique_ptr<sm::Store>> open_copy_of_store(const std::filesystem::path& directory);

}  // namespace weft::store
