#include "weft/policy/key_table.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "weft/base/random.hpp"

namespace weft::policy {
namespace {

std::vector<PKey> key_list(std::initializer_list<unsigned> numbers) {
  return {numbers.begin(), numbers.end()};
}

TEST(KeyTable, ANewKeyDoesNotTakeTheIndexOfOneThatLeaves) {
  const auto change = change_key_table(key_list({0xFFFF, 0x8001, 0x0002, 0x8003}),
                                       key_list({0x8002, 0x0004, 0x7FFF}), PKey(0x7FFF), 6);
  EXPECT_EQ(change.narrowed, key_list({0x7FFF, 0, 0x0002, 0, 0, 0}));
  EXPECT_EQ(change.wanted, key_list({0x7FFF, 0, 0x8002, 0, 0x0004, 0}));
}

TEST(KeyTable, AFullTableKeepsItsKeysAndTheDefaultPartition) {
  EXPECT_EQ(
      change_key_table(key_list({0xFFFF, 9}), key_list({1, 2, 9, 0xFFFF}), PKey(0xFFFF), 3).wanted,
      key_list({0xFFFF, 9, 1}));
  EXPECT_EQ(change_key_table(key_list({0xFFFF}), key_list({1, 2, 3, 0xFFFF}), PKey(3), 3).wanted,
            key_list({3, 1, 0xFFFF}));
}

TEST(KeyTable, RandomChangesNeverWidenAndSettleAtOnce) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::size_t capacity = random.between(2, 8);
    std::vector<PKey> present(random.between(1, capacity));
    for (PKey& key : present) key = PKey(random.below(7) | random.below(2) << 15U);
    std::vector<PKey> keys;
    for (const unsigned partition : {1, 2, 3, 4, 5, 0x7FFF}) {
      const std::uint64_t kinds = random.between(partition == 0x7FFF ? 1 : 0, 3);
      if ((kinds & 1U) != 0) keys.push_back(as_full_member(PKey(partition)));
      if ((kinds & 2U) != 0) keys.emplace_back(partition);
    }
    const PKey first = keys[random.below(keys.size())];
    const auto [narrowed, wanted] = change_key_table(present, keys, first, capacity);

    ASSERT_EQ(wanted[0], first);
    for (std::size_t i = 0; i < capacity; ++i) {
      ASSERT_TRUE(!narrowed[i] || (allows(keys, narrowed[i]) && allows(present, narrowed[i])));
      ASSERT_TRUE(!wanted[i] || std::ranges::count(keys, wanted[i]) == 1);
      const bool stays = i != 0 && i < present.size() && present[i] != first &&
                         std::ranges::count(keys, present[i]) == 1 &&
                         std::ranges::count(present, present[i]) == 1;
      ASSERT_TRUE(!stays || keys.size() > capacity || wanted[i] == present[i]);
    }
    ASSERT_EQ(capacity - std::ranges::count(wanted, PKey()), std::min(capacity, keys.size()));
    ASSERT_EQ(change_key_table(wanted, keys, first, capacity).wanted, wanted);
  }
}

}  // namespace
}  // namespace weft::policy
