#include "weft/fabric/load.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "fabric/samples.hpp"
#include "weft/base/random.hpp"

namespace weft::fabric {
namespace {

using test::replaced;
using test::sample_net;
using testing::HasSubstr;
using testing::StartsWith;

Topology parsed(const std::string& text) {
  Result<Topology> topology = read_topology({"f", text});
  EXPECT_TRUE(topology) << topology.error().message;
  return topology.value_or(Topology());
}

/// The fabric in one canonical form, or the error.
std::string outcome_of(const std::string& text) {
  const Result<Topology> topology = read_topology({"f", text});
  return topology ? test::as_text(*topology) : topology.error().message;
}

TEST(LoadFabric, ReadsIbnetdiscover) {
  const Topology topology = parsed(sample_net());
  ASSERT_EQ(topology.endports().size(), 4);
  EXPECT_TRUE(topology.node(0).enhanced_port0);
  EXPECT_FALSE(topology.node(1).enhanced_port0);
  EXPECT_EQ(topology.node(2).device_id, 0x101B);
  EXPECT_EQ(topology.port({1, 0}).lid, Lid(2));
  EXPECT_EQ(to_string(topology.port({1, 7}).rate), "4xFDR10");
  const Port& port = topology.port({2, 1});
  EXPECT_EQ(topology.name(port.peer), "left port 1");
  EXPECT_EQ(port.guid, Guid(0xC1));
  EXPECT_EQ(port.lid, Lid(4));
  EXPECT_EQ(port.lmc, 1);
  EXPECT_EQ(to_string(port.rate), "2xNDR");
}

TEST(LoadFabric, ReadsEveryFormAndTerminalLogAlike) {
  const std::string& net = sample_net();
  const std::array forms{
      replaced(net, "\n", "\r\n"),
      replaced(net, "\t", ""),
      replaced(net, "\t", "   "),
      replaced(net, "\n", "\n\n  "),
      replaced(net, "a0", "A0"),
      replaced(net, "DR\n", "DR s=4 w=2 v=4\n"),
      replaced(replaced(net, "[8]", "[8][ext 3]"), "switchguid=0xa0(a0)",
               "Chassis 1 (guid 0xa0)\n# Spine Nodes\nswitchguid=0xa0(a0)\t# ISR9288 Spine 1"),
      replaced(net, "\n[7]", "\nibwarn: [4711] mad_rpc: _do_madrpc failed; dport (Lid 9)\n[7]"),
      "=~=~= PuTTY log =~=~=\nSwitch 3 is down today\nCall \"ops\" first\n[1]+ Done\n[root@sm ~]# "
      "ibnetdiscover\n" +
          net + "[root@sm ~]# "};
  for (const std::string& form : forms) EXPECT_EQ(outcome_of(form), outcome_of(net)) << form;
}

TEST(LoadFabric, ReadsAPortList) {
  const Topology topology = parsed(test::sample_port_list());
  ASSERT_EQ(topology.nodes().size(), 3);
  EXPECT_EQ(topology.node(1).port_count, 8);
  EXPECT_EQ(topology.name(topology.port({0, 1}).peer), "left port 1");
  EXPECT_EQ(topology.name(topology.port({1, 2}).peer), "twin HCA-1 port 2");
  EXPECT_EQ(topology.port({0, 1}).guid, Guid(0xC1));
  EXPECT_EQ(topology.port({2, 0}).lid, Lid(1));
  EXPECT_EQ(to_string(topology.port({2, 8}).rate), "4xFDR10");
}

TEST(LoadFabric, ReadsAnIbsimFile) {
  const Topology topology = parsed(R"(Hca 2 "Hca1"
[1] "Switch1"[1] w=1
[2] "Switch1"[3] # lid 7 lmc 0

Switch 8 "Switch1"
[1] "Hca1"
[2] "Hca2"[1] e=7
[3] "Hca1"[2]
[5] "Switch1"[5]

Hca 1 "Hca2"
[1] "Switch1"[2] e=7
)");
  ASSERT_EQ(topology.endports().size(), 4);
  EXPECT_EQ(topology.node(1).guid, Guid(0x20'0000));
  EXPECT_EQ(topology.port({2, 1}).guid, Guid(0x10'0004));
  EXPECT_EQ(topology.file_name(2), "Hca2");
  EXPECT_EQ(topology.port({0, 2}).lid, Lid(7));
  EXPECT_EQ(to_string(topology.port({1, 1}).rate), "1xSDR");
  EXPECT_EQ(to_string(topology.port({1, 2}).rate), "4xHDR");
  EXPECT_FALSE(topology.port({1, 5}).peer);
}

TEST(LoadFabric, TakesLid65535AsNoneAndTamesDescriptions) {
  const Topology topology =
      parsed(replaced(replaced(sample_net(), "lid 3", "lid 65535"), "twin", "t\"w\x07 lid 9"));
  EXPECT_FALSE(topology.port({2, 2}).lid);
  EXPECT_EQ(topology.node(2).description, "t?w? lid 9 HCA-1");
}

TEST(LoadFabric, NamesTheLineAndCauseOfAMistake) {
  const std::vector<std::array<std::string_view, 3>> mistakes{
      {"Switch\t8 \"S-00000000000000a0", "Switch\t300 \"S-00000000000000a0",
       "f:8: expected the switch's number of ports"},
      {"Switch\t8 \"S-00000000000000a0", "Switch\tx \"S-00000000000000a0",
       "f:8: expected the switch's number of ports"},
      {"Switch\t8 \"S-00000000000000a0", "Swatch", "f:9: a cable comes before any Switch"},
      {"\n[8]", "\n[9]", "f:10: there is no port 9 of S-00000000000000a0 (left), which has 8"},
      {"\n[8]", "\n[x]", "f:10: expected a port number"},
      {"\n[8]", "\n[1]", "f:10: port 1 of S-00000000000000a0 (left) is already cabled on line 9"},
      {"b0\"[7]", "b0\"[2]",
       "f:10: port 8 of S-00000000000000a0 (left) is cabled to port 2 of S-00000000000000b0 "
       "(right), but line 14"},
      {"b0\"[7]", "b0\"[6]", "f:10: port 8 of S-00000000000000a0 (left) is cabled to port 6"},
      {"b0\"[7]", "b9\"[7]",
       "f:10: port 8 of S-00000000000000a0 (left) is cabled to S-00000000000000b9, which the file "
       "never"},
      {"caguid=0xc0", "caguid=0xc8", "f:19: H-00000000000000c0 follows a line that gives its GUID"},
      {"caguid=0xc0", "caguid=zero", "f:18: expected a GUID"},
      {"c0", "b0", "f:19: GUID 0x00000000000000b0 already belongs to"},
      {"(c2)", "(c1)", "f:21: port GUID 0x00000000000000c1 already belongs to port 1"},
      {"\n[2](c2)", "\n[2](c3)", "f:14: H-00000000000000c0 (twin HCA-1) has port GUID"},
      {"# lid 3", "# lid 9",
       "f:14: H-00000000000000c0 (twin HCA-1) has LID 3 here, but 9 on line 21"},
      {"# lid 3", "# lid 70000", "f:21: expected a LID"},
      {"lmc 1", "lmc 8", "f:20: expected an LMC"},
      {"lid 4 ", "lid 49151 ", "f:20: LID 49151 with LMC 1 runs past"},
      {"vendid=0x2c9", "include \"more.net\"", "f:4: ibsim's include"}};
  for (const auto& [right, wrong, message] : mistakes) {
    EXPECT_THAT(outcome_of(replaced(sample_net(), right, wrong)), StartsWith(std::string(message)));
  }
  EXPECT_THAT(outcome_of(sample_net() + sample_net()), HasSubstr("already described on line 8"));
  EXPECT_THAT(outcome_of(sample_net() + test::sample_port_list()),
              StartsWith("f:23: the file mixes"));
  EXPECT_THAT(outcome_of("hello\n"), StartsWith("f:1: the file ends without"));
}

TEST(LoadFabric, NeverTakesPartOfAFileForASmallerFabric) {
  for (const std::string& text : {sample_net(), test::sample_port_list()}) {
    for (std::size_t length = 0; length < text.size(); ++length) {
      const Result<Topology> topology = read_topology({"f", text.substr(0, length)});
      // The first line of the first switch, alone, is a fabric that could exist.
      if (!topology || topology->nodes().size() == 1) continue;
      EXPECT_EQ(topology->endports().size(), 4) << length;
      EXPECT_EQ(topology->top_lid(), parsed(text).top_lid()) << length;
      for (const PortRef endport : topology->endports()) {
        EXPECT_TRUE(topology->port(endport).rate == parsed(text).port(endport).rate) << length;
      }
    }
  }
}

TEST(LoadFabric, ADamagedFileGivesALineOrAFabricThatCanBeSaved) {
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    Random random(seed);
    std::string text = seed % 3 == 0 ? test::sample_port_list() : sample_net();
    for (std::size_t edits = random.between(1, 3); edits > 0; --edits) {
      const std::string piece = text.substr(random.below(text.size()), random.below(4));
      text.replace(random.below(text.size()), random.below(4), piece);
    }
    const std::string outcome = outcome_of(text);
    ASSERT_TRUE(outcome.starts_with("f:") || outcome_of(outcome) == outcome)
        << seed << outcome_of(outcome);
  }
}

TEST(FindNode, TakesAnyUnambiguousName) {
  const Topology topology = parsed(sample_net());
  for (const char* name :
       {"twin HCA-1", "0xc0", "0xC2", "H-00000000000000c0", "00000000000000c0"}) {
    EXPECT_EQ(find_node(topology, name).value(), 2) << name;
  }
  EXPECT_EQ(find_node(topology, "twin").error().message,
            "no node is called \"twin\". Did you mean \"twin HCA-1\"?");
  EXPECT_THAT(find_node(parsed(replaced(sample_net(), "left", "right")), "right").error().message,
              StartsWith("2 nodes are called"));
}

TEST(FirstHostPort, FallsBackToASwitch) {
  EXPECT_TRUE(first_host_port(parsed(sample_net())) == (PortRef{2, 1}));
  const std::string built_in =
      "Switch 3 \"S-1\"\n[3] \"H-2\"[1]\n\ndevid=0xcf09\nCa 1 \"H-2\"\n[1] \"S-1\"[3]\n";
  EXPECT_TRUE(first_host_port(parsed(built_in)) == (PortRef{0, 0}));
}

TEST(Hosts, NothingThatAnAdapterSaysMakesItPartOfASwitch) {
  const Topology topology = parsed(
      "Switch 4 \"S-1\"\n[4] \"H-2\"[1]\n\ndevid=0xcf09\n"
      "Ca 1 \"H-2\" # \"Mellanox Technologies Aggregation Node\"\n[1] \"S-1\"[4]\n");
  EXPECT_TRUE(topology.node(1).is_host());
}

}  // namespace
}  // namespace weft::fabric
