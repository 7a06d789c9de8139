#include "weft/fabric/multicast_table.hpp"

#include <gtest/gtest.h>

namespace weft::fabric {
namespace {

using TableBlock = MulticastTable::Block;

TEST(MulticastTable, PutsAPortWhereTheAttributeHasIt) {
  MulticastTable table(36, 1024);
  table.add(Lid(0xC045), 35);
  EXPECT_EQ(TableBlock::modifier(2, 2), 0x2000'0002U);
  EXPECT_EQ(table.block(2, 2).entry(5), 0x0008);
  EXPECT_EQ(table.block(2, 2).bytes[11], 0x08);
  EXPECT_EQ(table.top(), Lid(0xC05F));
  EXPECT_TRUE(table.uses(35));
  EXPECT_FALSE(table.uses(3));
}

TEST(MulticastTable, HoldsEveryPortOfAnyRadix) {
  for (const PortNumber ports : {1, 15, 16, 31, 32, 64, 65, 254}) {
    MulticastTable table(ports, 16384);
    std::vector<PortRef> all;
    for (unsigned port = 0; port <= ports; ++port) {
      table.add(Lid(0xFFFE), port);
      all.push_back({7, static_cast<PortNumber>(port)});
    }
    MulticastTrees trees;
    table.add_to(trees, 7);
    EXPECT_EQ(trees, (MulticastTrees{{Lid(0xFFFE), all}}));
    EXPECT_EQ(table.positions(), ports / 16U + 1);
    EXPECT_EQ(table.top(), Lid(0xFFFE));
  }
}

TEST(MulticastTable, TakesNothingThatTheSwitchLacks) {
  MulticastTable table(17, 40);
  TableBlock full;
  full.bytes.fill(0xFF);
  EXPECT_FALSE(table.set_block(2, 0, full));
  EXPECT_FALSE(table.set_block(0, 2, full));
  EXPECT_EQ(table.top(), Lid(0xBFFF));

  EXPECT_TRUE(table.set_block(1, 1, full));
  EXPECT_EQ(table.block(1, 1).entry(7), 0x0003);
  EXPECT_EQ(table.block(1, 1).entry(8), 0);
  EXPECT_EQ(table.top(), Lid(0xC027));

  EXPECT_TRUE(table.set_block(1, 1, {}));
  EXPECT_EQ(table.top(), Lid(0xBFFF));
}

}  // namespace
}  // namespace weft::fabric
