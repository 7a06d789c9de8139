#include "weft/app/process/write_access.hpp"

#include <unistd.h>

#include <cerrno>

namespace weft::app {

int foresee_file_error(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return EISDIR;
  if (access(path.c_str(), W_OK) == 0) return 0;
  if (errno != ENOENT) return errno;
  const std::filesystem::path folder = path.parent_path() / ".";
  return access(folder.c_str(), W_OK) == 0 ? 0 : errno;
}

int foresee_folder_error(const std::filesystem::path& path) {
  if (access((path / ".").c_str(), W_OK) == 0) return 0;
  return errno == ENOENT && !path.empty() ? foresee_folder_error(path.parent_path()) : errno;
}

}  // namespace weft::app
