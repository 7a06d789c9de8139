#pragma once

#include <set>
#include <string>
#include <vector>

#include "weft/base/result.hpp"

namespace weft::console {

inline constexpr std::size_t kMostListedHosts = 100'000;

/// The names in a list as Slurm writes it, such as "gpu[01-16,20],login[1-2]". Commas and line ends
/// separate. A range keeps the width of its first number.
Result<std::vector<std::string>> expand_host_list(std::string_view list);

/// The reverse, with ranges for the numbers at the ends of names.
std::string compress_host_list(const std::set<std::string_view>& names);

}  // namespace weft::console
