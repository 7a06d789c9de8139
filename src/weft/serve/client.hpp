#pragma once

// What weft's own commands ask of a running simulator.

#include <span>
#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/sim/script/action.hpp"

namespace weft::serve {

/// The GUID of the node with that name, or of the first host if the name is empty.
Result<Guid> find_served_node(const std::string& socket_path, const std::string& name);

Result<sim::Report> request_action(const std::string& socket_path,
                                   std::span<const std::string> words);

/// Returns once the server has accepted the whole scenario, whose clock then starts.
Result<void> request_scenario(const std::string& socket_path, LineReader scenario);

}  // namespace weft::serve
