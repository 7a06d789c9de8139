#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weft/sm/state/store.hpp"

namespace weft::sm {

/// A list of numbers as an item of the store: "v1", then each in hexadecimal, with blanks between.
/// An item that was never saved is an empty list.
Result<std::vector<std::uint64_t>> load_numbers(Store& store, std::string_view name);
Result<void> save_numbers(Store& store, std::string_view name,
                          const std::vector<std::uint64_t>& numbers);

tl::unexpected<Error> damaged_item(std::string_view name);

}  // namespace weft::sm
