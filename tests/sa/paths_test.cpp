#include <gtest/gtest.h>

#include <set>

#include "sa/administered_fabric.hpp"
#include "weft/base/random.hpp"
#include "weft/mad/sa_client.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;
using wire::LinkSpeed;
using wire::LinkWidth;
using wire::Method;
using wire::Mtu;
using wire::PathRecord;
using wire::Query;
using wire::Rate;
using wire::Selector;
using Path = PathRecord::Fields;
namespace sa_status = wire::sa_status;

Query<PathRecord> between(const AdministeredFabric& net, PortRef from, PortRef to) {
  return Query<PathRecord>().with(Path::sgid, net.gid(from)).with(Path::dgid, net.gid(to));
}

struct Narrowest {
  Mtu mtu = Mtu::bytes_4096;
  double gbps = 1e9;
};

/// Follows the tables that the simulated switches hold.
Narrowest follow_switches(const AdministeredFabric& net, const fabric::Topology& live, PortRef from,
                          PortRef to) {
  const fabric::ForwardingTables tables = net.network.forwarding_tables();
  Narrowest least;
  for (PortRef out = from;;) {
    least.mtu = std::min(least.mtu, net.network.port_info(out).neighbor_mtu());
    least.gbps = std::min(least.gbps, live.port(out).rate.nominal_gbps());
    const PortRef in = live.port(out).peer;
    if (in == to) return least;
    out = {in.node, tables.output_port(live.node(in.node).switch_index, net.lid(to))};
  }
}

void expect_paths_to_follow_routes(AdministeredFabric& net) {
  const fabric::Topology live = net.network.topology();
  for (const PortRef from : net.hosts) {
    for (const PortRef to : net.hosts) {
      if (from == to) continue;
      const auto reply = net.ask(from, Method::get, between(net, from, to));
      ASSERT_TRUE(reply.ok());
      const PathRecord& path = reply.records.at(0);
      const Narrowest there = follow_switches(net, live, from, to);
      ASSERT_EQ(path.slid(), net.lid(from));
      ASSERT_EQ(path.dlid(), net.lid(to));
      ASSERT_EQ(wire::mbps_of(path.rate()), there.gbps * 1000);
      ASSERT_EQ(path.mtu(), std::min(there.mtu, follow_switches(net, live, to, from).mtu));
      ASSERT_TRUE(path.reversible());
    }
  }
}

TEST(Paths, HaveTheLeastMtuAndRateOfTheProgrammedRoute) {
  // By code these are 5, 3, 4, 7, 12 and 15: not in order of speed.
  const std::vector<wire::LinkRate> rates{
      {LinkWidth::x1, LinkSpeed::ddr}, {LinkWidth::x4, LinkSpeed::sdr},
      {LinkWidth::x4, LinkSpeed::ddr}, {LinkWidth::x4, LinkSpeed::qdr},
      {LinkWidth::x4, LinkSpeed::fdr}, {LinkWidth::x1, LinkSpeed::edr}};
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    AdministeredFabric net(seed % 2 == 0 ? "fat-tree:radix=4,pods=2" : "torus:dims=3x3,hosts=1");
    for (const PortRef node : net.switches) {
      const PortRef port{node.node, static_cast<PortNumber>(random.between(1, 4))};
      if (random.chance(0.6)) net.network.degrade(port, rates[random.below(rates.size())]);
      if (random.chance(0.3)) {
        net.network.set_port_caps(port, static_cast<Mtu>(random.between(2, 4)),
                                  wire::DataLanes::eight);
      }
    }
    net.start();
    expect_paths_to_follow_routes(net);
    net.network.unlink(PortRef{net.topology.attachment(net.hosts[3]).node, 4});
    net.settle();
    expect_paths_to_follow_routes(net);
  }
}

TEST(Paths, AnswerTheQueriesOfLinux) {
  AdministeredFabric net;
  net.start();
  auto query = between(net, net.hosts[1], net.hosts[6]);
  query.with(Path::traffic_class, 96).with(Path::path_count, 1).with(Path::p_key, PKey(0xFFFF));
  ASSERT_EQ(query.mask, 0x340CU);
  const PathRecord path = net.ask(net.hosts[1], Method::get, query).records.at(0);
  EXPECT_EQ(path.sgid(), net.gid(net.hosts[1]));
  EXPECT_EQ(path.dgid(), net.gid(net.hosts[6]));
  EXPECT_EQ(path.p_key(), PKey(0xFFFF));
  EXPECT_EQ(path.traffic_class(), 96);
  EXPECT_EQ(path.hop_limit(), 0);
  EXPECT_EQ(path.lifetime(), 18);

  query.with(Path::service_id, 0x0106'1234).with(Path::reversible, true);
  ASSERT_EQ(query.mask, 0x3C0FU);
  EXPECT_EQ(net.ask(net.hosts[1], Method::get, query).records.at(0).service_id(), 0x0106'1234U);
  EXPECT_EQ(net.table(net.hosts[1], between(net, net.hosts[1], net.hosts[1])).at(0).lifetime(), 0);
}

TEST(Paths, ObeySelectors) {
  AdministeredFabric net;
  net.start();
  const auto with_mtu = [&](Selector selector, Mtu mtu) -> std::optional<Mtu> {
    auto query = between(net, net.hosts[1], net.hosts[6]);
    const auto paths =
        net.table(net.hosts[1], query.with(Path::mtu_selector, selector).with(Path::mtu, mtu));
    return paths.empty() ? std::nullopt : std::optional(paths[0].mtu());
  };
  EXPECT_EQ(with_mtu(Selector::greater_than, Mtu::bytes_2048), Mtu::bytes_4096);
  EXPECT_EQ(with_mtu(Selector::greater_than, Mtu::bytes_4096), std::nullopt);
  EXPECT_EQ(with_mtu(Selector::less_than, Mtu::bytes_2048), Mtu::bytes_1024);
  EXPECT_EQ(with_mtu(Selector::less_than, Mtu::bytes_256), std::nullopt);
  EXPECT_EQ(with_mtu(Selector::exactly, Mtu::bytes_512), Mtu::bytes_512);
  EXPECT_EQ(with_mtu(Selector::best, Mtu::bytes_256), Mtu::bytes_4096);

  const auto with_rate = [&](Selector selector, Rate rate) -> std::optional<Rate> {
    auto query = between(net, net.hosts[1], net.hosts[6]);
    const auto paths =
        net.table(net.hosts[1], query.with(Path::rate_selector, selector).with(Path::rate, rate));
    return paths.empty() ? std::nullopt : std::optional(paths[0].rate());
  };
  const Rate link = wire::rate_of(net.network.topology().port(net.hosts[1]).rate);
  EXPECT_EQ(with_rate(Selector::greater_than, Rate::gbps_50), link);
  EXPECT_EQ(with_rate(Selector::greater_than, link), std::nullopt);
  EXPECT_EQ(with_rate(Selector::less_than, Rate::gbps_30), Rate::gbps_28);
  EXPECT_EQ(with_rate(Selector::less_than, Rate::gbps_2_5), std::nullopt);
  EXPECT_EQ(with_rate(Selector::exactly, Rate::gbps_10), Rate::gbps_10);
  EXPECT_EQ(with_rate(Selector::exactly, Rate::gbps_1200), std::nullopt);
}

TEST(Paths, RefuseMalformedQueries) {
  AdministeredFabric net;
  net.start();
  const auto status = [&](const Query<PathRecord>& query) {
    return net.ask(net.hosts[1], Method::get, query).status;
  };
  const auto pair = [&] { return between(net, net.hosts[1], net.hosts[2]); };
  EXPECT_EQ(status(pair().with(Path::mtu, Mtu{9})), sa_status::kInvalidRequest);
  EXPECT_EQ(status(pair().with(Path::rate, Rate{63})), sa_status::kInvalidRequest);
  EXPECT_EQ(status(pair().with(Path::slid, net.lid(net.hosts[3]))), sa_status::kInvalidRequest);
  EXPECT_EQ(status({pair().record, pair().mask | 1U}), sa_status::kInsufficientComponents);
  EXPECT_EQ(status(pair().with(Path::dgid, {kDefaultSubnetPrefix, Guid(99)})),
            sa_status::kNoRecords);
  EXPECT_EQ(status(pair().with(Path::dgid, {0xFEC0ULL << 48U, net.guid(net.hosts[2])})),
            sa_status::kNoRecords);
  EXPECT_EQ(status(pair().with(Path::raw_traffic, true)), sa_status::kNoRecords);
  EXPECT_EQ(status({}), sa_status::kTooManyRecords);
}

TEST(Paths, UseEveryLidOfAPortAndListTheDisjointOnesFirst) {
  AdministeredFabric net;
  net.host.settings.lmc = 2;
  net.start();
  auto query = between(net, net.hosts[1], net.hosts[6]);
  const auto paths = net.table(net.hosts[1], query);
  std::set<std::pair<Lid, Lid>> pairs;
  for (const PathRecord& path : paths) pairs.emplace(path.slid(), path.dlid());
  ASSERT_EQ(pairs.size(), 16U);
  for (unsigned i = 0; i < 16; ++i) EXPECT_EQ(paths[i].preference(), i < 4 ? 0 : 2);
  EXPECT_EQ(net.table(net.hosts[1], query.with(Path::path_count, 3)).size(), 3U);
  const Lid third(net.lid(net.hosts[6]).value + 2);
  EXPECT_EQ(net.table(net.hosts[1], query.with(Path::dlid, third)).at(0).dlid(), third);
}

TEST(Paths, TakeTheirServiceLevelAndLimitsFromThePolicy) {
  AdministeredFabric net;
  net.set_policy("Default=0x7fff : ALL=full;\nfast=0x10, sl=2 : ALL=full;",
                 "qos-levels\nqos-level\nname: default\nend-qos-level\n"
                 "qos-level\nname: slow\nsl: 3\nmtu-limit: 3\nrate-limit: 3\npacket-life: 9\n"
                 "end-qos-level\nend-qos-levels\n"
                 "qos-match-rules\nqos-match-rule\nservice-id: 77\nqos-level-name: slow\n"
                 "end-qos-match-rule\nend-qos-match-rules\n");
  net.start();
  auto query = between(net, net.hosts[1], net.hosts[6]);
  EXPECT_EQ(net.table(net.hosts[1], query.with(Path::p_key, PKey(0x8010))).at(0).sl(), 2);
  const PathRecord slow = net.table(net.hosts[1], query.with(Path::service_id, 77)).at(0);
  EXPECT_EQ(slow.sl(), 3);
  EXPECT_EQ(slow.mtu(), Mtu::bytes_1024);
  EXPECT_EQ(slow.rate(), Rate::gbps_10);
  EXPECT_EQ(slow.lifetime(), 9);
  EXPECT_TRUE(net.table(net.hosts[1], query.with(Path::sl, 1)).empty());
}

TEST(Paths, AreAnsweredWhileRoutesAreBeingComputed) {
  AdministeredFabric net;
  net.start();
  net.clock.set_background_delay(std::chrono::seconds(20));
  net.host.manager->sweep_everything();
  net.clock.run_for(std::chrono::seconds(1));
  EXPECT_TRUE(net.ask(net.hosts[1], Method::get, between(net, net.hosts[1], net.hosts[6])).ok());
  EXPECT_TRUE(net.host.manager->is_sweeping());
}

TEST(Paths, ManyAreSpreadOverTheGivenPorts) {
  AdministeredFabric net;
  net.start();
  const auto port = net.network.open_port(net.hosts[1]);
  const auto client = mad::SaClient::open(*port, net.clock).value();
  const auto ask = [&](std::uint8_t count, const std::vector<Gid>& from,
                       const std::vector<Gid>& to) {
    std::optional<mad::Reply<std::vector<PathRecord>>> reply;
    client->get_multi(
        Query<wire::MultiPathRecord>().with(wire::MultiPathRecord::Fields::path_count, count), from,
        to, [&](auto&& paths) { reply = paths; });
    net.clock.run_until([&] { return reply.has_value(); }, std::chrono::minutes(1));
    return reply.value();
  };
  const auto two = ask(2, {net.gid(net.hosts[1]), net.gid(net.hosts[2])},
                       {net.gid(net.hosts[5]), net.gid(net.hosts[6])})
                       .value();
  ASSERT_EQ(two.size(), 2U);
  EXPECT_NE(two[0].slid(), two[1].slid());
  EXPECT_NE(two[0].dlid(), two[1].dlid());

  std::vector<Gid> all;  // more than one MAD holds
  all.reserve(net.hosts.size());
  for (const PortRef host : net.hosts) all.push_back(net.gid(host));
  std::set<std::pair<Lid, Lid>> pairs;
  const auto many = ask(127, all, all).value();
  for (const PathRecord& path : many) pairs.emplace(path.slid(), path.dlid());
  EXPECT_EQ(pairs.size(), 64U);
  EXPECT_EQ(ask(1, all, {Gid{kDefaultSubnetPrefix, Guid(99)}}).error().status,
            sa_status::kInvalidGid);
}

}  // namespace
}  // namespace weft::test
