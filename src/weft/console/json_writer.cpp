#include "weft/console/json_writer.hpp"

#include <nlohmann/json.hpp>

namespace weft::console {

std::string JsonWriter::quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace weft::console
