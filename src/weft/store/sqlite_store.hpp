#pragma once

#include <filesystem>
#include <memory>

#include "weft/state/store.hpp"

namespace weft::store {

/// The format that this program writes. docs/manager.md describes it.
inline constexpr int kFormatVersion = 2;

/// Opens DIRECTORY/state.db, making both if need be, and locks the folder against other managers
/// for as long as the store lives. A damaged file is refused and left as it is, and one of an
/// earlier format is migrated.
Result<std::unique_ptr<state::Store>> open_store(const std::filesystem::path& directory);

/// A store that lasts only as long as the process. It starts with what DIRECTORY/state.db holds, if
/// that exists. The folder is neither changed nor locked, so a manager may be using it.
Result<std::unique_ptr<state::Store>> open_memory_store(
    const std::filesystem::path& directory = {});

}  // namespace weft::store
