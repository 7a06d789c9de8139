// SMPs have no flow control, and the queues on their way are short.

#include "rough/rough_site.hpp"
#include "sa/administered_fabric.hpp"

namespace weft::test {
namespace {

TEST(TransitQueues, DropWhatAWideWindowSends) {
  RoughSite site;
  site.act({"habit", "leaf0", "queues-transit", "smp-queue=3"});
  const auto port = site.network.open_port(site.hosts[1]);
  const auto client =
      mad::Client::open(*port, site.clock,
                        {.mgmt_class = wire::MgmtClass::directed_smp, .patience = {10ms, 0}})
          .value();
  wire::Smp smp;
  smp.set_method(wire::Method::get);
  smp.set_attribute_id(wire::NodeInfo::kId);
  smp.direct_along(wire::DirectedPath().then(1).then(5));
  std::size_t answers = 0;
  for (int count = 0; count < 10; ++count) {
    ASSERT_TRUE(client->request(mad::decode_message({.remote_lid = kPermissiveLid}, smp.bytes),
                                [&](const auto& reply) { answers += reply ? 1 : 0; }));
  }
  site.clock.run_for(1s);
  EXPECT_EQ(answers, 3U);
  EXPECT_EQ(site.network.statistics().queue_drops, 7U);
  // Each passed the leaf both ways.
  EXPECT_EQ(site.network.statistics().most_smp_work, 6 * sim::Habits().smp_time);
}

TEST(TransitQueues, OfAnyDepthCauseNoFaultAndFewDrops) {
  for (const std::uint32_t depth : {1, 2, 4, 8, 32}) {
    SCOPED_TRACE(depth);
    RoughSite site("fat-tree:radix=12,pods=6", {.smp_time = 300us, .smp_queue = depth});
    site.act({"habit", "all", "queues-transit"});
    site.host.start();
    const TimePoint start = site.clock.now();
    site.clock.run_until([&] { return site.host.is_settled(); }, 5min);
    EXPECT_TRUE(site.is_up_without_fault());
    const sim::Statistics counts = site.network.statistics();
    EXPECT_LT(counts.queue_drops, counts.mads_sent / 50);
    // With one place in each queue, only one SMP can be on its way at a time.
    EXPECT_LT(site.clock.now() - start, counts.most_smp_work * (depth < 4 ? 5 : 1.5));
  }
}

TEST(TransitQueues, ThatThreeManagersCrowdCauseNoFault) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    RoughSite site(fmt::format("irregular:switches=50,hosts=3,rings=2,seed={}", seed),
                   {.seed = seed, .smp_time = 400us, .smp_queue = 1});
    site.act({"habit", "all", "queues-transit"});
    ManagerHost third(site.network, site.clock, site.hosts[seed]);
    third.settings.sm_key = site.host.settings.sm_key;
    for (ManagerHost* each : {&site.host, &site.standby, &third}) each->start();
    site.clock.run_for(3min);
    EXPECT_TRUE(site.is_up_without_fault());
    for (const ManagerHost* each : {&site.standby, &third})
      EXPECT_EQ(each->log.count("is gone"), 0U);
  }
}

TEST(KernelLimits, LetARepairPassFiveHundredSilentHosts) {
  RoughSite site("fat-tree:radix=36,leaves=30", {.limits_requests = true});
  for (const PortRef port : std::span(site.hosts).last(500)) site.network.silence(port.node);
  site.host.start();
  // The kernel would hold back the next request, even one to a healthy device.
  EXPECT_FALSE(
      site.clock.run_until([&] { return site.network.statistics().transactions > 128; }, 1min));
  // In the midst of a light sweep, which asks them all again.
  ASSERT_TRUE(
      site.clock.run_until([&] { return site.host.manager->smp_client().pending() > 20; }, 1min));
  site.clock.run_for(1s);
  const std::size_t sweeps = site.host.sweeps;
  site.act({"unlink", "leaf1", "19"});
  EXPECT_TRUE(site.clock.run_until([&] { return site.host.sweeps > sweeps; }, 50ms));
  for (std::size_t to = 0; to < 18; ++to) EXPECT_TRUE(site.talks(20, to) && site.talks(to, 20));
  EXPECT_EQ(site.host.log.count("has a link but does not answer"), 500U);
}

TEST(KernelLimits, LetReportsPassTwoHundredDeadSubscribers) {
  AdministeredFabric net("fat-tree:radix=36,leaves=12", {.limits_requests = true});
  net.start();
  wire::InformInfo wish;
  wish.set_is_generic(true);
  wish.set_subscribe(true);
  wish.set_type(wire::InformInfo::kAnyType);
  wish.set_producer(wire::InformInfo::kAnyProducer);
  wish.set_lid_range_begin(wire::InformInfo::kAnyLid);
  wish.set_trap_number(wire::TrapNumber::group_created);
  for (std::size_t i = 1; i < net.hosts.size(); ++i) {
    ASSERT_TRUE(net.ask(net.hosts[i], wire::Method::set, wire::Query<wire::InformInfo>{wish}).ok());
    net.askers[net.hosts[i]].acknowledges = i > 200;
  }
  const auto announce = [&](std::uint64_t group) {
    net.administrator().announce_group(wire::TrapNumber::group_created,
                                       {0xFF12ULL << 48U, Guid(group)}, kDefaultPartition);
  };
  for (std::uint64_t group = 1; group <= 10; ++group) announce(group);
  net.clock.run_for(3s);
  EXPECT_EQ(net.askers[net.hosts.back()].notices.size(), 10U);
  net.clock.run_for(1min);
  announce(11);
  net.clock.run_for(10ms);
  EXPECT_EQ(net.askers[net.hosts.back()].notices.size(), 11U);
}

TEST(RoughDevices, ComeUpWithNoFalseFault) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RoughSite site("fat-tree:radix=4,pods=3",
                   {.seed = seed, .smp_time = 100us, .smp_queue = 1U << seed % 6, .rough = true});
    site.host.policy = policy_of({}, {.qos = seed % 2 == 0});
    site.act({"hosts", "start"});
    site.run_manager(1min);
    EXPECT_TRUE(site.is_up_without_fault()) << seed;
    EXPECT_EQ(find_misdelivery(site.network, site.actions.stage().hosts), "") << seed;
  }
}

}  // namespace
}  // namespace weft::test
