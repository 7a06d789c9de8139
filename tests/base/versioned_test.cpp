#include "weft/base/versioned.hpp"

#include <gtest/gtest.h>

#include "weft/base/random.hpp"

namespace weft {
namespace {

TEST(Versioned, CopiesKeepTheirValuesAndTellWhereTheyDiffer) {
  Random random(1);
  std::vector<Versioned<int>> lists(4);
  std::vector<std::vector<int>> models(lists.size());
  for (int value = 1; value < 4000; ++value) {
    const std::size_t one = random.below(lists.size());
    const std::size_t other = random.below(lists.size());
    if (random.chance(0.05)) {
      lists[one] = lists[other];
      models[one] = models[other];
    } else if (models[one].empty() || random.chance(0.3)) {
      lists[one].push_back(value);
      models[one].push_back(value);
    } else {
      const std::size_t index = random.below(models[one].size());
      lists[one].edit(index) = models[one][index] = value;
    }
    std::vector<std::uint32_t> differing;
    for (std::size_t i = 0; i < std::min(models[one].size(), models[other].size()); ++i) {
      if (models[one][i] != models[other][i]) differing.push_back(i);
    }
    ASSERT_TRUE(std::ranges::equal(lists[other], models[other]));
    ASSERT_EQ(lists[one].edited_since(lists[other]), differing);
  }
}

}  // namespace
}  // namespace weft
