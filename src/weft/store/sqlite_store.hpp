#pragma once

#include <filesystem>
#include <memory>

#include "weft/sm/state/store.hpp"

namespace weft::store {

/// The format that this program writes. docs/manager.md describes it.
inline constexpr int kFormatVersion = 1;

/// Opens DIRECTORY/state.db, making both if need be, and locks the folder against other managers
/// for as long as the store lives. A damaged file is refused and left as it is.
Result<std::unique_ptr<sm::Store>> open_store(const std::filesystem::path& directory);

/// A store that lasts only as long as the process, for a simulated fabric.
Result<std::unique_ptr<sm::Store>> open_memory_store();

}  // namespace weft::store
