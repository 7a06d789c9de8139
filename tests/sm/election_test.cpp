#include "sm/fixture.hpp"

namespace weft::test {
namespace {

class Election : public OnSmallTree {
 protected:
  void start_standby() {
    host.settings.priority = 10;
    bring_up();
    other.start();
    clock.run_for(5s);
    ASSERT_EQ(other.manager->state(), wire::SmState::standby);
  }

  bool becomes_master_within(const ManagerHost& candidate, Duration limit) {
    return clock.run_until([&] { return candidate.is_master(); }, limit);
  }

  /// Fails the test if a unicast table is written from now on.
  void forbid_table_writes() {
    network.observe_sets([](fabric::PortRef, const wire::Smp& request) {
      EXPECT_NE(request.attribute_id(), wire::LinearForwardingTable::kId);
    });
  }

  mad::Reply<wire::SmInfo> ask_master(wire::Method method, wire::SmControl control,
                                      const wire::SmInfo& sender, Secret m_key = {}) {
    const auto port = network.open_port(host2);
    const auto client = mad::SmpClient::open(*port, clock).value();
    std::optional<mad::Reply<wire::SmInfo>> answer;
    const mad::SmpTarget target(network.port_info(host0).lid(), m_key);
    const auto keep = [&](const auto& reply) { answer = reply; };
    if (method == wire::Method::get) client->get<wire::SmInfo>(target, 0, keep);
    if (method == wire::Method::set)
      client->set(target, static_cast<std::uint32_t>(control), sender, keep);
    clock.run_until([&] { return answer.has_value(); }, 10s);
    return answer.value();
  }

  ManagerHost other{network, clock, host3};
};

TEST_F(Election, TheMasterAnswersSmInfo) {
  host.settings.priority = 7;
  bring_up();
  const auto info = ask_master(wire::Method::get, {}, {});
  ASSERT_TRUE(info);
  EXPECT_EQ(info->guid(), network.port(host0).guid);
  EXPECT_EQ(info->priority(), 7);
  EXPECT_EQ(info->state(), wire::SmState::master);
  clock.run_for(1s);
  EXPECT_GT(ask_master(wire::Method::get, {}, {})->activity_count(), info->activity_count());
}

TEST_F(Election, ANewcomerStandsByAndWritesNothing) {
  start_standby();
  EXPECT_EQ(other.manager->smp_client().counters().sets, 0U);
  EXPECT_EQ(other.log.count("Standing by for the manager on host0 (priority 10)"), 1U);
}

TEST_F(Election, TheStandbyReplacesAKilledMasterAndMovesNothing) {
  start_standby();
  const auto lids = lids_in(network);
  forbid_table_writes();
  host.kill();
  EXPECT_TRUE(becomes_master_within(other, 1s));
  clock.run_for(1s);
  EXPECT_TRUE(is_up(network, host3));
  EXPECT_EQ(lids_in(network), lids);
}

TEST_F(Election, AMasterThatStopsHandsOverFirst) {
  start_standby();
  forbid_table_writes();
  bool stopped = false;
  host.manager->resign([&] { stopped = true; });
  EXPECT_TRUE(clock.run_until([&] { return stopped; }, 10ms));
  EXPECT_TRUE(other.is_master());
  clock.run_for(5s);
  EXPECT_TRUE(is_up(network, host3));
}

TEST_F(Election, AHigherPriorityIsHandedTheFabric) {
  bring_up();
  forbid_table_writes();
  other.settings.priority = 3;
  other.start();
  EXPECT_TRUE(becomes_master_within(other, 2s));
  clock.run_for(5s);
  EXPECT_EQ(host.manager->state(), wire::SmState::standby);
  EXPECT_TRUE(is_up(network, host3));
}

TEST_F(Election, OfTwoThatStartTogetherOnlyTheLowerGuidWrites) {
  other.start();
  bring_up();
  EXPECT_EQ(other.manager->smp_client().counters().sets, 0U);
}

TEST_F(Election, AWrongKeyGetsNoHandoverAndIsNamed) {
  bring_up();
  other.settings.priority = 15;
  other.settings.sm_key = Secret(2);
  other.start();
  clock.run_for(1min);
  EXPECT_TRUE(host.is_master());
  EXPECT_FALSE(other.is_master());
  EXPECT_EQ(host.log.count("The manager on host3 has another SM_Key"), 1U);
}

TEST_F(Election, AControlWithoutTheKeyIsRefused) {
  bring_up();
  wire::SmInfo forged;
  forged.set_state(wire::SmState::master);
  const std::size_t sweeps = host.sweeps;
  EXPECT_FALSE(ask_master(wire::Method::set, wire::SmControl::handover, forged));
  clock.run_for(1s);
  EXPECT_EQ(host.sweeps, sweeps);
}

TEST_F(Election, TheMKeyGuardsTheSmKey) {
  host.settings.m_key = Secret(0x5EC2E7);
  host.settings.m_key_protect_bits = 1;
  bring_up();
  EXPECT_EQ(ask_master(wire::Method::get, {}, {})->sm_key(), Secret());
  EXPECT_EQ(ask_master(wire::Method::get, {}, {}, host.settings.m_key)->sm_key(),
            host.settings.sm_key);
}

TEST_F(Election, ASlowMasterGetsTheBenefitOfTheDoubt) {
  start_standby();
  host.kill();
  const auto frozen_port = network.open_port(host0);
  const auto frozen =
      mad::SmpClient::open(*frozen_port, clock, {}, [](const mad::SmpRequest&) {}).value();
  ASSERT_TRUE(frozen_port->set_is_sm(true));
  EXPECT_FALSE(becomes_master_within(other, 25s));
  EXPECT_TRUE(becomes_master_within(other, 15s));
}

TEST_F(Election, TheMastersOwnCableMayBePulledAndPutBack) {
  start_standby();
  const auto lids = lids_in(network);
  network.unlink(host0);
  EXPECT_TRUE(becomes_master_within(other, 3s));
  clock.run_for(20s);
  EXPECT_EQ(host.log.count("own link is down"), 1U) << logged();
  network.relink(host0);
  clock.run_for(15s);
  EXPECT_FALSE(other.is_master());
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_EQ(lids_in(network), lids);
}

TEST_F(Election, HalvesThatGrewUpApartMergeToOneMasterAndUniqueLids) {
  network.unlink({leaf1, 1});
  network.unlink({leaf1, 2});
  other.start();
  bring_up();
  ASSERT_TRUE(is_up(network, host3));
  network.relink(leaf1);
  clock.run_for(5s);
  EXPECT_FALSE(other.is_master());
  EXPECT_TRUE(is_up(network, host0));
  EXPECT_EQ(host.log.count("Connections to the old LID break"), 1U);
}

TEST_F(Election, AMasterOnASwitchSeesWithinASecondThatTheSwitchWasReset) {
  ManagerHost embedded(network, clock, {leaf1, 0});
  embedded.start();
  clock.run_for(2s);
  ASSERT_TRUE(is_up(network, embedded.place));
  network.power_cycle();
  clock.run_for(1500ms);
  EXPECT_TRUE(is_up(network, embedded.place));
}

TEST_F(Election, AStandbyWhoseCableBouncesDisturbsNobody) {
  start_standby();
  network.unlink(host3);
  clock.run_for(4s);
  EXPECT_FALSE(other.is_master());
  network.observe_sets([&](fabric::PortRef entry, const wire::Smp& request) {
    if (request.attribute_id() != wire::PortInfo::kId || entry == host3) return;
    EXPECT_FALSE(wire::decode<wire::PortInfo>(request.data()).client_reregister());
  });
  network.relink(host3);
  wait_for_sweeps();
  EXPECT_TRUE(host.is_master());
  EXPECT_EQ(other.manager->state(), wire::SmState::standby);
}

TEST_F(Election, AStandbyThatWasSilentForAMomentStillGetsTheFabric) {
  start_standby();
  network.silence(host3.node);
  clock.run_for(3s);
  network.silence(host3.node, false);
  clock.run_for(1s);
  host.manager->resign([] {});
  EXPECT_TRUE(becomes_master_within(other, 10ms));
}

TEST_F(Election, AManagerWithoutAPartitionFileNeverOpensAPartitionedFabric) {
  policy::Policy limited;
  limited.partitions.grants = {{.partition = kDefaultPartition}};
  host.policy = std::make_shared<const policy::Policy>(limited);
  bring_up();
  other.settings.priority = 15;
  other.start();
  clock.run_for(1min);
  EXPECT_TRUE(host.is_master());
  host.kill();
  clock.run_for(1min);
  EXPECT_EQ(other.manager->smp_client().counters().sets, 0U);
  EXPECT_EQ(other.log.count("this manager has no partition file"), 1U);

  policy::Policy opened;
  opened.partitions.is_assumed = false;
  other.manager->reload(std::make_shared<const policy::Policy>(opened));
  clock.run_for(1s);
  EXPECT_EQ(other.last.outcome, Outcome::up);
  EXPECT_TRUE(other.last.faults.empty());
}

}  // namespace
}  // namespace weft::test
