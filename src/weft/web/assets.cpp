#include "weft/web/assets.hpp"

#include <algorithm>
#include <array>

namespace weft::web {
namespace {

using namespace std::string_view_literals;

struct EmbeddedFile {
  std::string_view path;
  Asset asset;
};

constexpr std::array embedded_files{
#include "embedded_files.inc"
};

}  // namespace

std::optional<Asset> find_asset(std::string_view path) {
  const auto* found =
      std::ranges::find(embedded_files, path == "/" ? "/index.html" : path, &EmbeddedFile::path);
  if (found == embedded_files.end()) return std::nullopt;
  return found->asset;
}

}  // namespace weft::web
