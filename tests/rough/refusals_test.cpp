// What is optional never costs what is essential.

#include "rough/rough_site.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::StartsWith;

TEST(Refusals, OfOptionalSettingsCostOnlyThoseAndAreNamedOnce) {
  const std::map<std::string, std::string> cases{
      {"refuses-mft-top", "offers MulticastFDBTop but refuses it"},
      {"refuses-mft-top-for-groups", "offers MulticastFDBTop but refuses it"},
      {"refuses-lifetime", "refuses its LifeTimeValue"},
      {"refuses-thresholds", "refuses its error thresholds"},
      {"refuses-extended-modifier", "refuses the PortInfo modifier"}};
  for (const auto& [habit, note] : cases) {
    SCOPED_TRACE(habit);
    RoughSite site;
    site.act({"habit", "all", habit});
    site.act({"hosts", "start"});
    site.run_manager();
    EXPECT_TRUE(site.is_up_without_fault());
    EXPECT_EQ(find_misdelivery(site.network, site.actions.stage().hosts), "");
    EXPECT_TRUE(site.actions.stage().hosts.summary().is_settled());
    EXPECT_EQ(site.host.log.count(note), 1U) << site.logged();
    EXPECT_THAT(site.findings(), Contains(HasSubstr(note)));
    EXPECT_THAT(site.findings(), Each(StartsWith("note: ")));

    const std::uint64_t refused = site.network.statistics().sets_refused;
    site.host.manager->sweep_everything();
    site.run_manager();
    EXPECT_EQ(site.network.statistics().sets_refused, refused);
    const sim::Device& leaf = site.network.device(site.node("leaf1"));
    EXPECT_EQ(leaf.ports[1].info.hoq_life(), 16);
    EXPECT_EQ(leaf.switch_info.life_time() == 18, habit != "refuses-lifetime");
  }
}

TEST(Refusals, OfMulticastFdbTopAreNotAskedForWithUseMfttopFalse) {
  RoughSite site;
  site.host.settings.uses_multicast_top = false;
  site.act({"habit", "all", "refuses-mft-top"});
  site.act({"hosts", "start"});
  site.run_manager();
  EXPECT_EQ(site.network.statistics().sets_refused, 0U);
  EXPECT_EQ(find_misdelivery(site.network, site.actions.stage().hosts), "");
}

TEST(Refusals, OfTheExtendedModifierDoNotStopAChangeOfMKey) {
  RoughSite site;
  site.act({"habit", "all", "refuses-extended-modifier"});
  for (const Secret key : {Secret(0x5EC2E7), Secret(0x07E42)}) {
    site.host.kill();
    site.host.settings.m_key = key;
    site.run_manager();
    EXPECT_EQ(site.network.port_info({site.node("spine1"), 0}).m_key(), key);
  }
  EXPECT_TRUE(site.is_up_without_fault());
}

TEST(Refusals, OfKeysAtPort0LeaveTheSwitchInTheRoutes) {
  RoughSite site;
  site.host.policy = policy_of(site.tenants(site.hosts.size()));
  site.act({"habit", "spine0", "refuses-port0-keys"});
  site.run_manager();
  EXPECT_TRUE(is_up(site.network, site.host.place)) << site.logged();
  EXPECT_EQ(site.count_talking_pairs(kRed), site.all_pairs());
  EXPECT_THAT(site.findings(), Contains(HasSubstr("spine0 still has P_Key 0xffff")));
}

TEST(Refusals, AnEnhancedPort0IsNotGivenMoreLanes) {
  fabric::TopologyBuilder builder;
  fabric::Node managed{.type = wire::NodeType::switch_node, .port_count = 2, .guid = Guid(1)};
  managed.enhanced_port0 = true;
  const fabric::NodeIndex node = builder.add_node(managed);
  builder.connect(
      {node, 1},
      {builder.add_node({.type = wire::NodeType::adapter, .port_count = 1, .guid = Guid(8)}), 1});
  ManagedFabric site(std::move(builder).build());
  site.network.set_habits(node, {.keeps_port0_lanes = true});
  EXPECT_EQ(site.settle(), sm::SweepReport::Outcome::up);
  EXPECT_EQ(site.network.statistics().sets_refused, 0U);
  EXPECT_EQ(site.network.port_info({node, 0}).state(), wire::PortState::active);
}

TEST(Refusals, ThatLastUnderASecondBarNoSwitch) {
  RoughSite site;
  site.run_manager();
  const TimePoint end = site.clock.now() + 900ms;
  site.network.tamper_with(site.node("leaf1"), [&](wire::Smp& reply) {
    if (site.clock.now() < end && reply.attribute_id() == wire::LinearForwardingTable::kId)
      reply.set_smp_status(wire::Status::invalid_value);
    return true;
  });
  site.act({"unlink", "leaf1", "5"});
  site.run_manager(3s);
  EXPECT_TRUE(site.is_up_without_fault());
  EXPECT_EQ(site.count_talking_pairs(), site.all_pairs());
}

TEST(Busy, IsNoRefusalHoweverLongItLasts) {
  for (const std::string time : {"20ms", "700ms", "10s"}) {
    SCOPED_TRACE(time);
    RoughSite site;
    site.run_manager();
    site.act({"busy", "spine1", time});
    site.act({"busy", "leaf2", time});
    site.host.manager->sweep_everything();
    for (int step = 0; step < 100; ++step) {
      site.clock.run_for(300ms);
      ASSERT_EQ(site.count_talking_pairs(), site.all_pairs()) << site.logged();
    }
    EXPECT_GT(site.network.statistics().busy_answers, 0U);
    EXPECT_EQ(site.host.log.count("could not") + site.host.log.count("malformed"), 0U);
    EXPECT_EQ(site.host.log.count("stopped answering") != 0, time == "10s");
    EXPECT_TRUE(site.host.manager->open_faults().empty());
  }
}

}  // namespace
}  // namespace weft::test
