#include "weft/sm/state/stored_numbers.hpp"

#include <sstream>

#include "weft/base/text.hpp"

namespace weft::sm {

Result<std::vector<std::uint64_t>> load_numbers(Store& store, std::string_view name) {
  const auto item = store.load(name);
  if (!item) return fail(item);
  std::istringstream words(item->value_or("v1"));
  std::string word;
  bool sound = words >> word && word == "v1";
  std::vector<std::uint64_t> numbers;
  while (sound && words >> word) {
    const auto number = parse_number(word);
    sound = number.has_value();
    numbers.push_back(number.value_or(0));
  }
  if (sound) return numbers;
  return damaged_item(name);
}

tl::unexpected<Error> damaged_item(std::string_view name) {
  return fail(
      "the item \"{}\" of the state file is damaged, or from a newer weft. Restore the file from a "
      "backup.",
      name);
}

Result<void> save_numbers(Store& store, std::string_view name,
                          const std::vector<std::uint64_t>& numbers) {
  std::string text = "v1";
  for (const std::uint64_t number : numbers) text += fmt::format(" {:#x}", number);
  return store.save(name, text);
}

}  // namespace weft::sm
