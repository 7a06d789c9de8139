#include <gmock/gmock.h>

#include "support/rail_pod.hpp"
#include "weft/base/random.hpp"
#include "weft/diag/odd_cabling.hpp"
#include "weft/diag/plan_comparison.hpp"
#include "weft/fabric/csv.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/write.hpp"

namespace weft::diag {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string as_table(const Topology& topology) {
  std::string text = "from,from_port,to,to_port\n";
  for (const PortRef end : fabric::list_cables(topology)) {
    const PortRef far = topology.port(end).peer;
    text += fmt::format("{},{},{},{}\n", topology.name(end.node), end.number,
                        topology.name(far.node), far.number);
  }
  return text;
}

std::string as_fabric_file(const Topology& topology) {
  std::string text;
  write_topology(topology, [&](std::string_view piece) { text += piece; });
  return text;
}

/// "missing leaf0 port 9" for each departure, then the doubts; or the reader's error.
std::vector<std::string> compare(const Topology& topology, const std::string& plan_text) {
  const Result<CablingPlan> plan = read_cabling_plan({"plan", plan_text});
  if (!plan) return {plan.error().message};
  const auto [departures, doubts] =
      compare_with_plan(topology, *plan, find_degraded_links(topology, nullptr));
  std::vector<std::string> lines;
  lines.reserve(departures.size() + doubts.size());
  for (const Departure& departure : departures) {
    lines.push_back(fmt::format("{} {}", name_of(departure.kind),
                                topology.name(departure.from ? departure.from : departure.to)));
  }
  for (const Doubt& doubt : doubts) lines.push_back(describe(doubt, *plan));
  return lines;
}

std::vector<std::string> oddities_of(const Topology& topology) {
  std::vector<std::string> lines;
  for (const Oddity& oddity : find_odd_cabling(topology)) lines.push_back(oddity.text);
  return lines;
}

TEST(CablingPlan, FindsEachKindOfSlipAndNothingElse) {
  test::RailPod pod;
  const Topology planned = pod.build();
  pod.builder.disconnect({pod.leaves[0], 9});
  pod.swap_cables({pod.leaves[1], 3}, {pod.leaves[2], 3});
  pod.cable(pod.leaves[1], pod.leaves[2], wire::parse_link_rate("4xNDR").value());
  pod.set_rate({pod.leaves[3], 2}, "2xNDR");
  for (const std::string& plan : {as_table(planned), as_fabric_file(planned)}) {
    EXPECT_THAT(compare(planned, plan), IsEmpty());
    EXPECT_THAT(compare(pod.build(), plan),
                UnorderedElementsAre("missing spine0 port 1", "extra leaf1 port 13",
                                     "miscabled leaf1 port 3", "miscabled leaf2 port 3",
                                     "slow leaf3 port 2"));
  }
}

TEST(CablingPlan, NamesExactlyTheCablesThatWerePulled) {
  const Topology whole = fabric::load_fabric("fat-tree:radix=8,pods=3").value();
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    Random random(seed);
    fabric::TopologyBuilder builder(whole);
    std::vector<std::string> pulled;
    for (const PortRef end : fabric::list_cables(whole)) {
      if (!whole.node(whole.port(end).peer.node).is_switch() || random.below(10) != 0) continue;
      builder.disconnect(end);
      pulled.push_back("missing " + whole.name(end));
    }
    EXPECT_THAT(compare(std::move(builder).build(), as_table(whole)),
                testing::UnorderedElementsAreArray(pulled));
  }
}

class SmallPlan : public testing::Test {
 protected:
  SmallPlan() {
    const NodeIndex leaf = sketch.add_switch("MF0;leaf:MQM8700/U1");
    for (const char* name : {"a mlx5_0", "b mlx5_0", "b mlx5_1"})
      sketch.cable(leaf, sketch.add(wire::NodeType::adapter, name, 1),
                   wire::parse_link_rate("4xHDR").value());
  }
  std::vector<std::string> result_of(const std::string& plan) const {
    return compare(sketch.build(), plan);
  }

  test::Sketch sketch;
};

TEST_F(SmallPlan, IsReadAsSpreadsheetsSaveIt) {
  for (const char* plan :
       {"from,from_port,to,to_port\nleaf,1,a,1\nleaf,2,b mlx5_0,1\nleaf,3,b mlx5_1,1\n",
        "\xEF\xBB\xBFHall 3;;;\r\n;;;\r\nFrom;From Port;To;To Port\r\nLEAF;1;A;1\r\n;;;\r\n"
        "leaf;P2;B  MLX5_0;\r\nleaf;3.0;\"b mlx5_1\";1\r\n",
        "note\tto\tto-port\tfrom\tfrom-port\n\"two\nlines\"\ta\t1\tleaf\t1\n\tleaf\t1\ta\t1\n"
        "\tleaf\t2\tb mlx5_0\t1\n\tleaf\t3\tb mlx5_1\t1"}) {
    EXPECT_THAT(result_of(plan), IsEmpty()) << plan;
  }
}

TEST_F(SmallPlan, ListsDoubtfulNamesWithTheirLines) {
  const auto lines =
      result_of("from,from_port,to,to_port\nleaf,1,aa,1\n\nleaf,2,b,1\nleaf,9,b mlx5_1,1\n");
  EXPECT_THAT(lines, Contains(HasSubstr("plan:2: \"aa\" is not in the fabric")));
  EXPECT_THAT(lines, Contains(HasSubstr("plan:4: \"b\" fits 2 nodes")));
  EXPECT_THAT(lines, Contains(HasSubstr("plan:5: \"leaf\" has no port 9")));
}

TEST_F(SmallPlan, MayGiveEachCableItsRate) {
  sketch.builder.disconnect({0, 3});
  sketch.builder.connect({0, 3}, {3, 1}, wire::parse_link_rate("2xHDR").value());
  EXPECT_THAT(result_of("from,from_port,to,to_port,rate\nleaf,1,a,1,400G\nleaf,2,b mlx5_0,1,\n"
                        "leaf,3,b mlx5_1,1,100.0\n"),
              ElementsAre("slow leaf port 1"));
}

TEST_F(SmallPlan, RefusesWhatItCannotRead) {
  EXPECT_THAT(result_of("from,from_port,to,to_port\nleaf,1/2,a,1\n"),
              ElementsAre(HasSubstr("plan:2: \"1/2\" is no port of leaf")));
  EXPECT_THAT(result_of("from,from_port,to,to_port\nleaf,1,\"a,1\n"),
              ElementsAre("plan:2: a quote is not closed"));
  EXPECT_THAT(result_of("source,target\nleaf,a\n"), ElementsAre(HasSubstr("Expected the columns")));
}

TEST(CsvText, StaysTextInASpreadsheet) {
  EXPECT_EQ(fabric::csv_text("leaf \"1\""), "\"leaf \"\"1\"\"\"");
  for (const std::string name : {"=1+1", "+1", "-1", "@SUM(A1)", " =1", "1-2", "007"})
    EXPECT_EQ(fabric::csv_text(name), "\"'" + name + '"');
  EXPECT_EQ(fabric::csv_text("a;=1"), "\"a;'=1\"");
}

TEST(OddCabling, NamesUnevenUplinksCablesBetweenLeavesAndWrongRails) {
  test::RailPod pod;
  EXPECT_THAT(oddities_of(pod.build()), IsEmpty());
  pod.builder.disconnect({pod.leaves[0], 9});
  pod.swap_cables({pod.leaves[1], 3}, {pod.leaves[2], 3});
  pod.cable(pod.leaves[1], pod.leaves[3]);
  EXPECT_THAT(oddities_of(pod.build()),
              UnorderedElementsAre(HasSubstr("leaf0 has 3 uplinks"),
                                   HasSubstr("gpu03 mlx5_1 may be on the wrong rail"),
                                   HasSubstr("gpu03 mlx5_2 may be on the wrong rail"),
                                   HasSubstr("leaf1 port 13 to leaf3 port 13")));
}

TEST(OddCabling, FindsNoneInAnyWholeShape) {
  for (const char* shape :
       {"fat-tree:radix=8,leaves=3", "fat-tree:radix=8,pods=3", "torus:dims=4x4,hosts=2",
        "dragonfly+:radix=8,groups=3", "dragonfly:switches=4,hosts=2,global=2",
        "irregular:switches=20,hosts=2"}) {
    EXPECT_THAT(oddities_of(fabric::load_fabric(shape).value()), IsEmpty()) << shape;
  }
}

}  // namespace
}  // namespace weft::diag
