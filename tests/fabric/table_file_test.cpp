#include "weft/fabric/table_file.hpp"

#include <gmock/gmock.h>

#include "fabric/samples.hpp"
#include "support/random_fabric.hpp"
#include "weft/fabric/load.hpp"

namespace weft::fabric {
namespace {

using test::replaced;

class TableFile : public testing::Test {
 protected:
  Result<SavedTables> read(const std::string& tables) const {
    return read_tables({"t", tables}, read_topology({"f", net}).value());
  }

  std::string net = test::sample_net();
  const std::string dump =
      R"(Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1 guid 0x00000000000000a0 (left):
  Lid  Out   Destination
       Port     Info 
0x0001 000 : (Switch portguid 0x00000000000000a0: 'left')
0x0002 008 : (Switch portguid 0x00000000000000b0: 'right')
0x0003 008 : (Channel Adapter portguid 0x00000000000000c2: 'twin HCA-1')
0x0004 001 : (Channel Adapter portguid 0x00000000000000c1: 'twin HCA-1')
0x0005 001 : (path #2 out of 2: portguid 0x00000000000000c1)
5 valid lids dumped 
Unicast lids [0x0-0x5] of switch Lid 2 guid 0x00000000000000b0 (right):
0x0001 007 
0x0002 000 
0x0004 007 
0x0005 007 
4 valid lids dumped 
)";
};

TEST_F(TableFile, ReadsDumpFtsAndIbroute) {
  const ForwardingTables tables = read(dump).value().tables;
  EXPECT_THAT(tables.row(0).block(0).first(6), testing::ElementsAre(255, 0, 8, 8, 1, 1));
  EXPECT_THAT(tables.row(1).block(0).first(6), testing::ElementsAre(255, 7, 0, 255, 7, 7));
  for (const std::string& form :
       {replaced(dump, "\n", "\r\n\r\n"),
        replaced(dump, "4 valid lids dumped", "ibroute: iberror: failed"),
        "$ dump_fts\n" + dump +
            "Multicast mlids [0xc000-0xc3ff] of switch Lid 2 guid 0xb0 (right):\n0xc000  x  x\n1 "
            "valid mlids dumped\n",
        replaced(replaced(replaced(dump, "0x0-0x5", "0-5"), " : (", " # "), "4 valid", "5"),
        dump + dump}) {
    EXPECT_TRUE(read(form).value().tables == tables) << form;
  }
}

TEST_F(TableFile, SuppliesTheLidsThatTheFabricLacks) {
  net = test::as_text(read_topology({"f", net})->with_lids(std::vector<Lid>(4)));
  EXPECT_EQ(test::as_text(read(dump).value().topology),
            test::as_text(read_topology({"f", test::sample_net()}).value()));
}

TEST_F(TableFile, FindsTheLmcThatAPortListHides) {
  net = test::sample_port_list();
  EXPECT_EQ(read(dump).value().topology.port({0, 1}).lmc, 1);
}

TEST_F(TableFile, KnowsWhenTheToolLeftOutTheTopLid) {
  EXPECT_EQ(read(dump).value().omitted_lid, Lid());
  EXPECT_EQ(read(replaced(dump, "0x0-0x5", "0x0-0x40")).value().omitted_lid, Lid(64));
  EXPECT_EQ(read(replaced(dump, "0x0-0x5", "0-64")).value().omitted_lid, Lid());
}

TEST_F(TableFile, AScriptsHeaderMayGiveAWiderRangeThanIsInUse) {
  const std::string scripted =
      "Unicast lids [0x0-0x7f] of switch guid 0xa0 (left)\n0x0001 000\n0x0002 008\n0x0005 001\n"
      "Unicast lids [0x0-0x7f] of switch guid 0xb0 (right)\n0x0001 007\n0x0002 000\n0x0005 007\n";
  const ForwardingTables whole = read(scripted).value().tables;
  EXPECT_THAT(whole.row(1).block(0).first(7), testing::ElementsAre(255, 7, 0, 255, 255, 7, 255));
  EXPECT_TRUE(read(replaced(scripted, " 00", " ")).value().tables == whole);
  for (std::size_t length = 0; length < scripted.size(); ++length) {
    const Result<SavedTables> saved = read(scripted.substr(0, length));
    EXPECT_TRUE(!saved || saved->tables == whole) << length;
  }
  net = test::as_text(read_topology({"f", net})->with_lids(std::vector<Lid>(4)));
  EXPECT_TRUE(read(scripted).value().tables == whole);
  EXPECT_EQ(read(replaced(scripted, "0x0005 007\n", "")).error().message,
            "t:7: the table that starts on line 5 stops at LID 2 of 5. Is it cut short?");
}

TEST_F(TableFile, ListsTablesOfUnknownSwitches) {
  const auto saved =
      read(dump + "Unicast lids [0-1] of switch Lid 9 guid 0xee ('gone'):\n0x0001 003\n");
  EXPECT_TRUE(saved.value().strangers == std::vector{Guid(0xEE)});
}

TEST_F(TableFile, NamesTheLineAndCauseOfAMistake) {
  const std::vector<std::array<std::string_view, 3>> mistakes{
      {"0x0002 008", "0x0002 256", "t:5: expected a LID and a port"},
      {"0x0002 008", "0x0002 00B", "t:5: expected a LID and a port"},
      {"0x0002 008", "0x0006 008", "t:5: LID 0x0006 is above the range that line 1 gives"},
      {"0x0002 008", "0x0001 008", "t:5: LID 0x0001 goes to port 8 here, but to port 0 earlier"},
      {"0x0002 008", "", "t:9: the table that starts on line 1 holds 4 entries, not 5"},
      {"0x0-0x5", "0x0-0xc000", "t:1: expected a range"},
      {"Unicast lids [0x0-0x5] of switch Lid", "", "t:11: this entry is in no table"},
      {"Lid 2", "Lid 7", "t:10: right has LID 7 here, but LID 2 in the fabric"},
      {"c2:", "c1:", "t:6: twin HCA-1 port 1 has LID 3 here, but LID 4 in the fabric"},
      {"b0 (right)", "b7 (right)", "t:15: the file ends without a table for right."}};
  for (const auto& [right, wrong, message] : mistakes) {
    const Result<SavedTables> saved = read(replaced(dump, right, wrong));
    EXPECT_THAT(saved ? "" : saved.error().message, testing::StartsWith(std::string(message)));
  }
}

TEST_F(TableFile, NeverTakesPartOfAFileForOtherTables) {
  const ForwardingTables whole = read(dump).value().tables;
  for (std::size_t length = 0; length < dump.size(); ++length) {
    const Result<SavedTables> saved = read(dump.substr(0, length));
    EXPECT_TRUE(!saved || saved->tables == whole) << length;
  }
}

TEST(WriteTables, RandomTablesSurviveARoundTrip) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Topology topology = test::numbered(test::random_fabric(seed, 30));
    ForwardingTables tables(topology.switches().size(), topology.top_lid());
    Random random(seed);
    for (SwitchIndex index = 0; index < tables.switch_count(); ++index) {
      for (PortNumber& port : tables.mutable_row(index).subspan(1, tables.top_lid().value)) {
        port = static_cast<PortNumber>(random.next());
      }
    }
    std::string text;
    write_tables(topology, tables, [&](std::string_view piece) { text += piece; });
    ASSERT_TRUE(read_tables({"t", text}, topology).value().tables == tables) << seed;
  }
}

}  // namespace
}  // namespace weft::fabric
