#pragma once

// What changes for a command that runs under a preloaded simulator: weft's, or ibsim's.

#include <string>

namespace weft::app {

inline constexpr const char* kShimName = "libweft-shim.so";

bool has_preloaded_simulator();

/// Where the managers of the fabric on this socket keep their state, unless told otherwise.
std::string state_folder_of_socket(const std::string& socket);

/// Never the real manager's folder under a simulator. Empty if that has none of its own.
std::string default_state_folder();

}  // namespace weft::app
