#include "weft/diag/slow_links.hpp"

#include <gmock/gmock.h>

#include "weft/diag/census.hpp"
#include "weft/diag/degraded_links.hpp"
#include "weft/fabric/load.hpp"

namespace weft::diag {
namespace {

using fabric::PortRef;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

/// Eight leaves, with hosts on ports 1 to 4 and a spine on each of ports 5 to 8.
class Cabling : public testing::Test {
 protected:
  PortRef leaf0(PortNumber number) const {
    return {fabric::find_node(tree, "leaf0").value(), number};
  }

  void slow_down(PortRef end, std::string_view rate) {
    builder.disconnect(end);
    builder.connect(end, tree.port(end).peer, wire::parse_link_rate(rate).value());
  }
  void plug_older_adapter(PortRef end, std::string_view rate) {
    builder.disconnect(end);
    const auto node = builder.add_node(
        {.port_count = 1, .device_id = 0x1003, .guid = Guid(end.number), .description = "old"});
    builder.connect(end, {node, 1}, wire::parse_link_rate(rate).value());
  }
  std::vector<std::string> findings() const {
    const fabric::Topology topology = fabric::TopologyBuilder(builder).build();
    std::vector<std::string> lines;
    for (const DegradedLink& link : find_degraded_links(topology, nullptr))
      lines.push_back(describe(link, topology));
    return lines;
  }

  const fabric::Topology tree = fabric::load_fabric("fat-tree:radix=8").value();
  fabric::TopologyBuilder builder{tree};
};

TEST_F(Cabling, NamesEachSlowLinkOnceAndTheWorstFirst) {
  EXPECT_THAT(findings(), IsEmpty());
  slow_down(leaf0(1), "2xHDR");
  slow_down(leaf0(5), "1xSDR");
  EXPECT_THAT(findings(), ElementsAre("leaf0 port 5 to spine0 port 1 runs at 1xSDR (2.5 Gb/s); 3 "
                                      "links like it run at 4xHDR (200 Gb/s)",
                                      StartsWith("leaf0 port 1 to node0 mlx5_0 runs at 2xHDR")));
}

TEST_F(Cabling, SeesFromTheSpinesThatAllUplinksOfALeafAreSlow) {
  for (PortNumber number = 5; number <= 8; ++number) slow_down(leaf0(number), "4xEDR");
  EXPECT_THAT(findings(), testing::SizeIs(4));
}

TEST_F(Cabling, SeesFromTheOtherLeavesThatAllHostsOfALeafAreSlow) {
  for (PortNumber number = 1; number <= 4; ++number) slow_down(leaf0(number), "2xHDR");
  EXPECT_THAT(findings(), testing::SizeIs(4));
}

TEST_F(Cabling, BlamesAnOlderAdapterForLostLanesButNotForItsSpeed) {
  plug_older_adapter(leaf0(1), "4xFDR");
  EXPECT_THAT(findings(), IsEmpty());
  builder = fabric::TopologyBuilder(tree);
  plug_older_adapter(leaf0(1), "1xFDR");
  EXPECT_THAT(findings(), ElementsAre(StartsWith("leaf0 port 1 to old runs at 1xFDR")));
}

/// The ports at which slow links are found, on one switch with these hosts.
std::vector<int> slow_ports(PortNumber port_count,
                            const std::vector<std::pair<PortNumber, std::string_view>>& hosts) {
  fabric::TopologyBuilder builder;
  builder.add_node(
      {.type = wire::NodeType::switch_node, .port_count = port_count, .guid = Guid(0x100)});
  for (const auto& [number, rate] : hosts) {
    const auto host = builder.add_node({.port_count = 1, .guid = Guid(number)});
    builder.connect({0, number}, {host, 1}, wire::parse_link_rate(rate).value());
  }
  std::vector<int> ports;
  for (const DegradedLink& link : find_degraded_links(std::move(builder).build(), nullptr))
    ports.push_back(link.end.number);
  return ports;
}

TEST(SplitPorts, AreJudgedByOtherSplitPorts) {
  std::vector<std::pair<PortNumber, std::string_view>> hosts{
      {1, "2xHDR"}, {2, "2xHDR"}, {4, "2xHDR"}};
  for (PortNumber number = 11; number <= 21; number += 2) hosts.emplace_back(number, "4xHDR");
  EXPECT_THAT(slow_ports(81, hosts), IsEmpty());
  EXPECT_THAT(slow_ports(129, hosts), IsEmpty());
  EXPECT_THAT(slow_ports(41, hosts), ElementsAre(1, 2, 4));
  hosts.insert(hosts.end(), {{6, "1xHDR"}, {8, "2xEDR"}, {31, "2xHDR"}});
  EXPECT_THAT(slow_ports(81, hosts), testing::UnorderedElementsAre(6, 8, 31));
}

TEST_F(Cabling, CensusCountsTheParts) {
  for (PortNumber number = 5; number <= 8; ++number) builder.disconnect(leaf0(number));
  const Census census = take_census(std::move(builder).build());
  EXPECT_EQ(census.hosts, 32);
  EXPECT_EQ(census.cables, 60);
  EXPECT_EQ(census.parts, 2);
}

}  // namespace
}  // namespace weft::diag
