#pragma once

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

}  // namespace weft::app
