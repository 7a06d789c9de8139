#include "weft/fabric/group_file.hpp"

#include <gmock/gmock.h>

#include "fabric/samples.hpp"
#include "weft/fabric/load.hpp"

namespace weft::fabric {
namespace {

struct GroupFile : testing::Test {
  std::string error_of_far(const std::string& text) const {
    return read_far({"t", text}, topology).error().message;
  }
  std::string error_of_groups(const std::string& text) const {
    return read_groups({"t", text}, topology).error().message;
  }

  Topology topology = read_topology({"f", test::sample_net()}).value();
  const std::string far = R"(# by a tool
File version: 2
Switch 0x00000000000000a0 en: 1
Groups Definition:
Group Sub Weight Ports
----------------------
1 0 1 7,
1 1 1 8,
2 0 1
LFT Definition:
PLFT_NUM: 0 top: 5
0x0001 0 Static 0
0x0002 8 Free 1
0x0003 8 HBF 1
0x0004 1 Free 2
PLFT_NUM: 1 top: 5
0x0002 3 Static 0
Switch 0x00000000000000b0
LFT Definition:
0x0001 2 Static 0
)";
  const std::string dump =
      "switch 0x00000000000000a0\ngroup 0 \ngroup 1 7 8\ngroup 2 \nlids 2 3 1\nswitch "
      "0x00000000000000b0\n";
};

TEST_F(GroupFile, GivesTheStaticPortsAndAllSubGroupsOfTheFirstLft) {
  const SavedTables saved = read_far({"t", far}, topology).value();
  EXPECT_EQ(saved.tables.output_port(0, Lid(2)), 8);
  EXPECT_EQ(saved.tables.output_port(1, Lid(1)), 2);
  std::string written;
  write_groups(topology, saved.groups, [&](std::string_view text) { written += text; });
  EXPECT_EQ(written, dump);
  EXPECT_EQ(read_groups({"t", dump}, topology).value(), saved.groups);
}

TEST_F(GroupFile, NamesTheLineAndTheCauseOfWhatIsWrong) {
  using test::replaced;
  using testing::StartsWith;
  EXPECT_THAT(error_of_far(replaced(far, "HBF 1", "HBF 9")),
              StartsWith("t:3: LID 3 of this switch has group 9"));
  EXPECT_THAT(error_of_far(replaced(far, "HBF 1", "HBF")),
              StartsWith("t:14: expected a unicast LID"));
  EXPECT_THAT(error_of_far(far.substr(0, far.rfind("Switch"))),
              StartsWith("t:17: the file ends without a table for right"));
  EXPECT_THAT(error_of_groups(replaced(dump, "7 8", "7 255")), StartsWith("t:3: expected ports"));
  EXPECT_THAT(error_of_groups(replaced(dump, "b0", "b1")),
              StartsWith("t:6: the fabric has no such switch"));
  EXPECT_THAT(error_of_groups(replaced(dump, "lids 2 3 1", "lids 2 3 1\nlids 3 3 1")),
              StartsWith("t:1: LID 3 of this switch has two groups"));
}

}  // namespace
}  // namespace weft::fabric
