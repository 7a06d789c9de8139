#pragma once

#include <string>
#include <string_view>

namespace weft::state {

inline constexpr std::size_t kDigestBytes = 32;

/// BLAKE2b. To hash several values, pack() them.
std::string digest_of(std::string_view bytes);

/// From the operating system.
std::string random_bytes(std::size_t count);

/// It takes the same time wherever they differ.
bool are_same_secret(std::string_view a, std::string_view b);

}  // namespace weft::state
