#include <gmock/gmock.h>

#include "console/watched_fabric.hpp"
#include "support/rail_pod.hpp"
#include "weft/base/random.hpp"
#include "weft/console/tenants/host_list.hpp"

namespace weft::console {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct SlowJob : testing::Test {
  SlowJob() { site.start(); }

  void slow_down(std::string_view adapter) {
    site.network.degrade(site.port(adapter), wire::parse_link_rate("1xNDR").value());
    site.catch_up(1s);
  }

  WatchedFabric site{test::RailPod().build()};
};

TEST_F(SlowJob, TwoHostsAreExplainedOnEveryRail) {
  slow_down("gpu02 mlx5_3");
  const Json rails = site.ask("explain", {{"from", "gpu01"}, {"to", "gpu02"}})["rails"];
  ASSERT_EQ(rails.size(), 4U);
  EXPECT_EQ(rails[0]["gbps"], 400);
  EXPECT_EQ(rails[3]["gbps"], 100);
  EXPECT_THAT(site.ask_text("explain", {{"from", "gpu01"}, {"to", "gpu02"}, {"format", "text"}}),
              HasSubstr("gpu01 mlx5_3 to gpu02 mlx5_3: 100 Gb/s, 1 finding"));
}

TEST_F(SlowJob, AListOfHostsShowsOnlyTheFindingsOnItsRoutes) {
  slow_down("gpu02 mlx5_3");
  slow_down("gpu08 mlx5_1");
  const Json job = site.ask("job", {{"hosts", "gpu[01-04]"}});
  EXPECT_EQ(job["hosts"], 4);
  ASSERT_EQ(job["rails"].size(), 4U);
  EXPECT_EQ(job["rails"][1]["slowest_gbps"], 400);
  EXPECT_EQ(job["rails"][3]["slowest_gbps"], 100);
  ASSERT_EQ(job["findings"].size(), 1U);
  EXPECT_EQ(job["findings"][0]["place"]["name"], "leaf3 port 2");
  EXPECT_THAT(site.ask_text("job", {{"hosts", "gpu[01-09]"}}), HasSubstr("gpu09"));
}

TEST(Job, CountsThePairsOnEachLinkAsPacketsTakeThem) {
  WatchedFabric site(kTwoSpines);
  site.start();
  std::map<std::string, int> pairs;
  for (int from = 2; from <= 9; ++from) {
    for (int to = 2; to <= 9; ++to) {
      const Query ends{{"from", fmt::format("node{}", from)}, {"to", fmt::format("node{}", to)}};
      const Json route = from == to ? Json() : site.ask("explain", ends);
      for (const Json& hop : route.is_null() ? route : route["hops"]) ++pairs[hop["from"]["name"]];
    }
  }
  const Json shared = site.ask("job", {{"hosts", "node[2-9]"}})["shared_links"];
  ASSERT_FALSE(shared.empty());
  for (const Json& link : shared) EXPECT_EQ(link["pairs"], pairs[link["from"]["name"]]) << link;
}

TEST_F(SlowJob, TheBusiestPortsComeFirst) {
  site.catch_up(20s);
  const std::array busy{site.port("leaf1", 9)};
  const std::array busier{site.port("leaf2", 10)};
  site.network.count_traffic(busy, 50'000'000'000);
  site.network.count_traffic(busier, 400'000'000'000);
  site.catch_up(10s);
  const std::string text =
      site.ask_text("ports", {{"top", "busiest"}, {"limit", "2"}, {"format", "text"}});
  EXPECT_LT(text.find("leaf2"), text.find("leaf1")) << text;
  EXPECT_THAT(text, HasSubstr("leaf1"));
}

TEST_F(SlowJob, NagiosGetsOneLine) {
  EXPECT_THAT(site.ask_text("status", {{"format", "nagios"}}), StartsWith("WEFT OK - "));
  site.network.set_description(site.port("gpu02 mlx5_3").node, "evil|x=1\nmore");
  slow_down("gpu02 mlx5_3");
  const std::string line = site.ask_text("status", {{"format", "nagios"}});
  EXPECT_THAT(line, StartsWith("WEFT WARNING - "));
  EXPECT_EQ(std::ranges::count(line, '|'), 1);
  EXPECT_EQ(std::ranges::count(line, '\n'), 1);
}

TEST_F(SlowJob, SlurmGetsTheAdaptersThatWereChosen) {
  EXPECT_THAT(site.ask_text("slurm", {{"adapters", "mlx5_2"}, {"block", "1"}}),
              HasSubstr("\nBlockName=leaf2 Nodes=gpu[01-08]\n"));
  EXPECT_THAT(site.ask_text("slurm", {{"adapters", "mlx5_2"}}), Not(HasSubstr("leaf1")));
}

TEST_F(SlowJob, AHostKeepsItsNameWhileItBoots) {
  const std::string before = site.ask_text("slurm");
  const NodeIndex host = site.port("gpu05 mlx5_0").node;
  site.network.set_description(host, "MT4129 ConnectX7   Mellanox Technologies");
  site.network.reboot(host);
  site.catch_up(30s);
  EXPECT_EQ(site.ask_text("slurm"), before);
}

TEST(HostList, ExpandsToWhatWasCompressed) {
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    Random random(seed);
    std::set<std::string> names;
    for (std::uint64_t count = 1 + random.below(40); count > 0; --count) {
      constexpr std::array kStems{"n", "gpu-", "r1n", ""};
      names.insert(fmt::format("{}{:0{}}{}", kStems.at(random.below(kStems.size())),
                               random.below(2) == 0 ? random.below(14) : 95 + random.below(10),
                               1 + random.below(3), random.below(8) == 0 ? "-ib" : ""));
    }
    const std::string list = compress_host_list({names.begin(), names.end()});
    EXPECT_THAT(expand_host_list(list).value(), testing::UnorderedElementsAreArray(names)) << list;
  }
}

}  // namespace
}  // namespace weft::console
