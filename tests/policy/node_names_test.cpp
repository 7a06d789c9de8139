#include "weft/policy/node_names.hpp"

#include <gmock/gmock.h>

namespace weft::policy {
namespace {

using testing::Pair;
using testing::StartsWith;
using testing::UnorderedElementsAre;

class NodeNameMap : public testing::Test {
 protected:
  auto read(std::string_view text) {
    LineReader lines("map", text);
    return read_node_names(lines, remarks);
  }

  std::vector<std::string> remarks;
};

TEST_F(NodeNameMap, NamesMayBeQuotedAndStayInert) {
  EXPECT_THAT(
      read("# map\n0x1 \"leaf 1\" # rack 4\n0x2\tspine\a2\n0x1 \"again\"\n0x3,'io #3'").value(),
      UnorderedElementsAre(Pair(Guid(1), "leaf 1"), Pair(Guid(2), "spine?2"),
                           Pair(Guid(3), "io #3")));
  EXPECT_THAT(remarks, testing::IsEmpty());
}

TEST_F(NodeNameMap, ALineThatNamesNoNodeIsSkipped) {
  EXPECT_THAT(read("guid name\n0x1  # spare\n0x2 \"\"\n0x3 top").value(),
              UnorderedElementsAre(Pair(Guid(3), "top")));
  EXPECT_THAT(remarks, testing::ElementsAre(StartsWith("map:1: expected a GUID"),
                                            StartsWith("map:2: expected a name"),
                                            StartsWith("map:3: expected a name")));
}

TEST_F(NodeNameMap, ManySkippedLinesAreCounted) {
  std::string text;
  for (int guid = 1; guid <= 500; ++guid) text += fmt::format("{:#x}\n", guid);
  EXPECT_TRUE(read(text));
  ASSERT_THAT(remarks, testing::SizeIs(11));
  EXPECT_EQ(remarks.back(), "map: skipped 490 more lines.");
}

TEST_F(NodeNameMap, AFileOfAnotherKindIsRefused) {
  EXPECT_THAT(read("\nlmc 1\nqos TRUE").error().message, StartsWith("map:2: expected a GUID"));
}

}  // namespace
}  // namespace weft::policy
