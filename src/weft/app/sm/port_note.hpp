#pragma once

// A state folder holds the LIDs and keys of one subnet, so it notes which port leads there.

#include <optional>
#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"

namespace weft::app {

struct PortNote {
  Guid guid;
  /// Its device went away under the manager, and the machine has not been booted since.
  bool is_awaited = false;
};

std::string port_note_path(const std::string& state_folder);
std::optional<PortNote> read_port_note(const std::string& state_folder);
Result<void> write_port_note(const std::string& state_folder, const PortNote& note);

}  // namespace weft::app
