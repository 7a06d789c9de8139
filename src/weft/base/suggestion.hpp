#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The names that `typed` may have been meant as, best first: those that contain it and those a
/// few keystrokes from it, in any case.
std::vector<std::string_view> nearest_names(std::string_view typed,
                                            std::span<const std::string_view> names,
                                            std::size_t most = 3);

/// ` Did you mean "leaf3" or "leaf8"?`, to end a message with. Empty if no name is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names);

}  // namespace weft
