#include "virtual/guest_site.hpp"

namespace weft::test {
namespace {

struct Keeper : testing::Test, GuestSite {};

using Modifier = sim::Habits::VPortModifier;
struct OddFirmware : testing::TestWithParam<std::tuple<Modifier, wire::VPortIndex>>, GuestSite {};

INSTANTIATE_TEST_SUITE_P(Modifiers, OddFirmware,
                         testing::Combine(testing::Values(Modifier::lower_half,
                                                          Modifier::by_function,
                                                          Modifier::only_zero),
                                          testing::Values(1, 2, 130)));

TEST_P(OddFirmware, GetsNoSetThatNamesAVirtualPort) {
  give_habit(2,
             [](sim::Habits& habits) { habits.vport_modifier = std::get<Modifier>(GetParam()); });
  const HostPort ann = bring_up(2, std::get<wire::VPortIndex>(GetParam()), kAnn);
  begin();
  bring_up(2, 3, kBob, true);
  write_files(tenants_of({kBob}, {kAnn}));
  run("reload");
  clock.run_for(1min);
  EXPECT_EQ(network.statistics().vport_sets + network.statistics().sets_refused, 0U);
  EXPECT_FALSE(is_active(ann));
  EXPECT_THAT(status(), HasSubstr("does not answer for its virtual ports as weft expects"));

  const HostPort amy = bring_up(9, 1, kAmy);
  clock.run_for(1min);
  EXPECT_TRUE(is_active(amy));
}

TEST_F(Keeper, OnlyReadsWithoutTheOptionAndSaysWhatToSet) {
  const HostPort ann = bring_up(2, 1, kAnn);
  network.observe_sets([](auto, const wire::Smp& set) {
    EXPECT_LT(set.attribute_id(), wire::VirtualizationInfo::kId);
  });
  begin(tenants_of(), Virtualization::observe);
  EXPECT_THAT(status(), testing::AllOf(HasSubstr("node2 mlx5_0 has virtual ports that wait"),
                                       HasSubstr("virt_enabled 2")));
  write_files(tenants_of(), Virtualization::ignore);
  run("reload");
  EXPECT_THAT(status(), Not(HasSubstr("virtual port")));
  EXPECT_FALSE(is_active(ann));
}

TEST_F(Keeper, FollowsTheOptionOnAReload) {
  const HostPort ann = bring_up(2, 1, kAnn);
  begin(tenants_of(), Virtualization::observe);
  for (const Virtualization mode :
       {Virtualization::manage, Virtualization::disable, Virtualization::manage}) {
    write_files(tenants_of(), mode);
    run("reload");
    clock.run_for(2s);
    EXPECT_EQ(is_active(ann), mode == Virtualization::manage);
  }
}

TEST_F(Keeper, KeepsThoseThatRunWorkingWhenItIsToLeaveThemAlone) {
  const HostPort ann = bring_up(2, 1, kAnn);
  const HostPort amy = bring_up(9, 1, kAmy);
  begin();
  for (const Virtualization mode : {Virtualization::ignore, Virtualization::observe}) {
    write_files(tenants_of(), mode);
    restart();
    clock.run_for(30s);
    EXPECT_TRUE(reaches(ann, amy, kRed) && path(ann, amy, kRed));
  }
}

TEST_F(Keeper, BringsUpOneThatSharesItsLidInTwentySmps) {
  host.settings.sweep_interval = {};
  bring_up(2, 1, kBob, true);
  begin();
  const std::uint64_t before = count_smps();
  const HostPort ann = bring_up(2, 2, kAnn, true);
  clock.run_for(1s);
  EXPECT_TRUE(is_active(ann));
  constexpr std::uint64_t kTrapAndRepress = 2;
  EXPECT_LE(count_smps() - before + kTrapAndRepress, 20U);
}

TEST_F(Keeper, GivesAPortItsLidAgainAfterARestart) {
  const HostPort ann = bring_up(2, 1, kAnn);
  begin();
  const Lid lid = at(ann).info.lid();
  network.take_down_vport(ann, ann.vport);
  clock.run_for(10s);
  restart();
  const HostPort bob = bring_up(3, 1, kBob);
  clock.run_for(2s);
  const HostPort moved = bring_up(9, 4, kAnn);
  clock.run_for(2s);
  EXPECT_TRUE(is_active(bob));
  EXPECT_EQ(at(moved).info.lid(), lid);
}

TEST_F(Keeper, RoutesAVirtualLidAroundALostCable) {
  const HostPort ann = bring_up(2, 1, kAnn);
  const HostPort amy = bring_up(9, 1, kAmy);
  begin();
  network.unlink(network.probe({ann, at(amy).info.lid(), kDefaultPartition}).trail.at(1));
  clock.run_for(1s);
  EXPECT_TRUE(reaches(ann, amy, kRed) && reaches(amy, ann, kRed));
}

TEST_F(Keeper, LeavesPhysicalPortsFirstInLineForLids) {
  for (const fabric::NodeIndex each : topology.switches())
    network.set_caps(each, {.linear_fdb_cap = 64});
  network.unlink(hosts[5]);
  for (wire::VPortIndex index = 1; index <= 60; ++index)
    bring_up(2, index, Guid(kAnn.value + 0x100 + index));
  begin("");
  EXPECT_THAT(status(), HasSubstr("gets no LID, as all are taken"));
  network.relink(hosts[5]);
  clock.run_for(10s);
  EXPECT_EQ(count_talking_pairs(), hosts.size() * (hosts.size() - 1));
}

TEST_F(Keeper, RepairsAsFastWhileAGuestToggles) {
  begin();
  const auto time_repair = [&](bool toggles) {
    const PortRef cable = network.probe({hosts[0], network.port_info(hosts[9]).lid()}).trail.at(1);
    for (unsigned step = 0;; ++step) {
      if (toggles)
        step % 2 == 0 ? void(bring_up(2, 1, Guid(kAnn.value + 0x100 + step)))
                      : network.take_down_vport(hosts[2], 1);
      if (step == 500) network.unlink(cable);
      clock.run_for(1ms);
      if (step >= 500 && (talks(0, 9) || step == 5000)) return step - 500;
    }
  };
  const unsigned quiet = time_repair(false);
  clock.run_for(10s);
  EXPECT_LE(time_repair(true), 2 * quiet + 2);
}

TEST_F(Keeper, ShowsThemInStatusPortsExplainAuditAndMetrics) {
  const HostPort ann = bring_up(2, 1, kAnn);
  bring_up(9, 1, kAmy, true);
  bring_up(9, 2, kBob, true);
  begin(tenants_of({kAnn, kAmy}, {kBob}));
  network.rename_vport(ann, ann.vport, "vm\x1b[2J<b>");
  EXPECT_THAT(status(), testing::AllOf(HasSubstr("vports    3 active\n"),
                                       Not(HasSubstr("not in the fabric"))));
  EXPECT_THAT(ask_text("metrics"), HasSubstr("weft_virtual_ports{state=\"active\"} 3\n"));

  const std::string named = fmt::format("{}", kAnn);
  const Json shown = ask("ports", {{"node", named}})["nodes"][0]["ports"][0]["virtual_ports"][0];
  EXPECT_EQ(shown["lid"], at(ann).info.lid().value);
  EXPECT_EQ(shown["description"], printable("vm\x1b[2J<b>"));
  EXPECT_THAT(ask_text("ports", {{"node", "node9"}, {"format", "text"}}),
              HasSubstr("vport 2: active, GUID 0x02f00000000000b1, shares LID"));
  for (const Guid other : {kAmy, kBob})
    EXPECT_EQ(ask("explain", {{"from", named}, {"to", fmt::format("{}", other)}})["can_talk"],
              other == kAmy);
  const Json company = ask_at(host, "audit", {{"node", named}})["reached_by"];
  EXPECT_EQ(company[0]["ports"][0]["name"], "node9 mlx5_0 vport 1");
  EXPECT_THAT(company.dump(), Not(HasSubstr("vport 2")));
}

}  // namespace
}  // namespace weft::test
