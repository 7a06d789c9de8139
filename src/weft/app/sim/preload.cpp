#include "weft/app/sim/preload.hpp"

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "weft/app/sm/command.hpp"
#include "weft/serve/protocol.hpp"

namespace weft::app {
namespace {

// The socket's variable alone proves nothing: people export it for `weft sim do`.
bool is_preloaded(std::string_view library) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr &&
         std::string_view(preloaded).find(library) != std::string_view::npos;
}

}  // namespace

bool has_preloaded_simulator() { return is_preloaded(kShimName) || is_preloaded("umad2sim"); }

std::string state_folder_of_socket(const std::string& socket) {
  std::error_code missing;
  const std::string resolved = std::filesystem::canonical(socket, missing);
  return (missing ? socket : resolved) + ".state";
}

std::string default_state_folder() {
  if (!has_preloaded_simulator()) return kDefaultStateDir;
  const char* socket = std::getenv(serve::kSocketVariable);
  return is_preloaded(kShimName) && socket != nullptr ? state_folder_of_socket(socket) : "";
}

}  // namespace weft::app
