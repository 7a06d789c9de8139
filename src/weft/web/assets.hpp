#pragma once

#include <optional>
#include <string_view>

namespace weft::web {

/// A file of the page. Both views last as long as the program.
struct Asset {
  std::string_view bytes;
  std::string_view content_type;
};

/// `path` is that of a request, without its query: "/" or "/main.js".
std::optional<Asset> find_asset(std::string_view path);

}  // namespace weft::web
