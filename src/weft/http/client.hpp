#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "weft/base/result.hpp"
#include "weft/console/exchange.hpp"

namespace weft::http {

struct Reply {
  bool is_ok = false;
  bool shows_fault = false;
  std::uint64_t last_event = 0;
  std::string refusal;  // the body, unless it is ok
};

/// Asks the manager that owns a state folder. The body of an answer that is ok goes to `on_body`,
/// piece by piece.
Result<Reply> ask_manager(const std::string& state_folder, const console::Request& request,
                          const std::function<void(std::string_view)>& on_body);

/// The same at a daemon's --http address, which anyone may ask and nobody may command.
Result<Reply> ask_at(const std::string& address, const console::Request& request,
                     const std::function<void(std::string_view)>& on_body);

}  // namespace weft::http
