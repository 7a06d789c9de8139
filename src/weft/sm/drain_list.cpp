#include "weft/sm/drain_list.hpp"

#include "weft/sm/stored_numbers.hpp"

namespace weft::sm {
namespace {

constexpr std::string_view kDrainedItem = "drained";

}  // namespace

Result<std::set<fabric::Place>> load_drained(Store& store) {
  return load_numbers(store, kDrainedItem).map([](const std::vector<std::uint64_t>& numbers) {
    std::set<fabric::Place> drained;
    for (std::size_t i = 0; i + 1 < numbers.size(); i += 2) {
      drained.emplace(Guid(numbers[i]), static_cast<PortNumber>(numbers[i + 1]));
    }
    return drained;
  });
}

Result<void> save_drained(Store& store, const std::set<fabric::Place>& drained) {
  std::vector<std::uint64_t> numbers;
  for (const auto& [guid, port] : drained) numbers.insert(numbers.end(), {guid.value, port});
  return save_numbers(store, kDrainedItem, numbers);
}

}  // namespace weft::sm
