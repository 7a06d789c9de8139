#pragma once

#include <filesystem>

namespace weft::app {

// The errno that writing there would meet, or zero. Nothing is written or made.

int foresee_file_error(const std::filesystem::path& path);
/// The folder and those above it would be made if they are missing.
int foresee_folder_error(const std::filesystem::path& path);

}  // namespace weft::app
