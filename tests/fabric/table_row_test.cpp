#include "weft/fabric/table_row.hpp"

#include <gtest/gtest.h>

#include <set>

#include "weft/base/random.hpp"

namespace weft::fabric {
namespace {

TEST(TableRow, CopiesKeepTheirEntriesAndTellWhichBlocksDiffer) {
  constexpr std::size_t kSize = 20 * TableRow::kBlockSize;
  Random random(1);
  std::vector<TableRow> rows(3, TableRow(kSize));
  std::vector<std::vector<PortNumber>> models(rows.size(), rows[0].to_vector());
  for (int step = 0; step < 2000; ++step) {
    const std::size_t one = random.below(rows.size());
    const std::size_t other = random.below(rows.size());
    const std::size_t lid = random.below(kSize);
    if (random.chance(0.1)) {
      rows[one] = rows[other];
      models[one] = models[other];
    }
    rows[one].set(lid, models[one][lid] = random.below(3));
    std::set<std::uint32_t> differing;
    for (std::size_t i = 0; i < kSize; ++i) {
      if (models[one][i] != models[other][i]) differing.insert(i / TableRow::kBlockSize);
    }
    ASSERT_EQ(rows[other].to_vector(), models[other]);
    ASSERT_TRUE(std::ranges::equal(rows[one].blocks_unlike(rows[other]), differing));
  }
}

}  // namespace
}  // namespace weft::fabric
