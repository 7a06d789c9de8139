#pragma once

// Starting a command under weft's preloaded simulator, and what changes under that or ibsim's.

#include <span>
#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"

namespace weft::app {

/// The path of the preloaded library.
Result<std::string> find_shim();

/// Replaces this process by `command`, attached to a simulated node. If that fails it says why
/// and exits as a shell would, with status 126 or 127.
[[noreturn]] void exec_attached(const std::string& shim, const std::string& socket, Guid node,
                                std::span<const std::string> command);

bool has_preloaded_simulator();

/// Never the real manager's folder under a simulator. Empty if that has none of its own.
std::string default_state_folder();

}  // namespace weft::app
