#include "weft/base/text.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

TEST(Text, PrintableDisarmsEscapesQuotesAndBadUtf8) {
  EXPECT_EQ(printable(" node\x1b[2J\n\"a\"\\\xff "), "node?[2J??a???");
  EXPECT_EQ(printable("   "), "");
}

TEST(Text, CountsHaveSeparatorsAndPlurals) {
  EXPECT_EQ(count_of(1, "switch", "switches"), "1 switch");
  EXPECT_EQ(count_of(999, "port"), "999 ports");
  EXPECT_EQ(count_of(1234567, "SMP"), "1,234,567 SMPs");
}

TEST(Text, NumbersAreWholeDecimalOrHex) {
  EXPECT_EQ(parse_number("010"), 10U);
  EXPECT_EQ(parse_number("0XfF"), 255U);
  for (const char* bad : {"", "0x", "-1", "12a", "99999999999999999999"}) {
    EXPECT_FALSE(parse_number(bad)) << bad;
  }
}

TEST(Text, GidsUseIpv6Notation) {
  const Gid gid{kDefaultSubnetPrefix, Guid(0x0002'c903'0000'0011)};
  EXPECT_EQ(to_string(gid), "fe80::2:c903:0:11");
  EXPECT_EQ(parse_gid("FE80::2:c903:0:11"), gid);
  EXPECT_FALSE(parse_gid("fe80"));
}

}  // namespace
}  // namespace weft
