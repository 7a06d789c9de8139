#include "weft/app/sim/preload.hpp"

#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <vector>

#include "weft/app/sm/command.hpp"
#include "weft/base/text.hpp"
#include "weft/serve/protocol.hpp"

namespace weft::app {
namespace {

constexpr const char* kShimName = "libweft-shim.so";

// The socket's variable alone proves nothing: people export it for `weft sim do`.
bool is_preloaded(std::string_view library) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr &&
         std::string_view(preloaded).find(library) != std::string_view::npos;
}

/// Where the managers of the fabric on this socket keep their state, unless told otherwise.
std::string state_folder_of_socket(const std::string& socket) {
  std::error_code missing;
  const std::string resolved = std::filesystem::canonical(socket, missing);
  return (missing ? socket : resolved) + ".state";
}

void prepend_to_variable(const char* name, const std::string& value) {
  const char* before = std::getenv(name);
  setenv(name, (before && *before ? value + ':' + before : value).c_str(), 1);
}

/// OpenSM would otherwise overwrite the real fabric's cache and dumps.
Result<void> divert_opensm_files(const std::string& socket) {
  const std::string folder = state_folder_of_socket(socket);
  for (const char* name : {"OSM_CACHE_DIR", "OSM_TMP_DIR"}) {
    if (const char* given = std::getenv(name); given && *given) continue;
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return fail("cannot make {}: {}", folder, std::strerror(errno));
    }
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid()) {
      return fail("{} is not a folder of yours. Remove it, or serve on another --socket", folder);
    }
    setenv(name, folder.c_str(), 1);
  }
  return {};
}

}  // namespace

// The loader only warns about a library that it cannot preload, and the program would then open the
// machine's real ports. So anything that could go wrong is found out here.
Result<std::string> find_shim() {
  std::error_code unreadable;
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe", unreadable).parent_path();
  const std::string beside = folder / kShimName;
  const std::string installed = (folder / WEFT_SHIM_FOLDER / kShimName).lexically_normal();
  const std::string& path = access(beside.c_str(), F_OK) == 0 ? beside : installed;
  if (access(path.c_str(), F_OK) != 0) {
    return fail("the simulator's library is missing: it belongs at {} or {}", installed, beside);
  }
  if (path.find_first_of(":;$") != std::string::npos) {
    return fail("cannot preload {}: move weft to a path without ':', ';' or '$'", path);
  }
  if (!dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return fail("cannot preload {}", dlerror());
  return path;
}

void exec_attached(const std::string& shim, const std::string& socket, Guid node,
                   std::span<const std::string> command) {
  if (const Result<void> diverted = divert_opensm_files(socket); !diverted) {
    fmt::print(stderr, "weft: {}\n", diverted.error().message);
    _exit(126);
  }
  // LD_PRELOAD is split at blanks, and LD_LIBRARY_PATH is not.
  const bool has_blank = shim.find(' ') != std::string::npos;
  if (has_blank) prepend_to_variable("LD_LIBRARY_PATH", std::filesystem::path(shim).parent_path());
  prepend_to_variable("LD_PRELOAD", has_blank ? kShimName : shim);
  // A program built with AddressSanitizer otherwise refuses to start behind any preloaded library.
  prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
  std::error_code unreadable;
  setenv(serve::kSocketVariable, std::filesystem::absolute(socket, unreadable).c_str(), 1);
  setenv(serve::kNodeVariable, fmt::format("{}", node).c_str(), 1);

  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  fmt::print(stderr, "weft: cannot run {}: {}\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

bool has_preloaded_simulator() { return is_preloaded(kShimName) || is_preloaded("umad2sim"); }

std::string default_state_folder() {
  if (!has_preloaded_simulator()) return kDefaultStateDir;
  const char* socket = std::getenv(serve::kSocketVariable);
  return is_preloaded(kShimName) && socket != nullptr ? state_folder_of_socket(socket) : "";
}

}  // namespace weft::app
