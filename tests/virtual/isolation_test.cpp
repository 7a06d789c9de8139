#include "virtual/guest_site.hpp"

namespace weft::test {
namespace {

/// Ann and Amy are red, Bob and Ben blue; each hypervisor has one of each. The parameter says
/// whether they share its LID.
struct TwoTenants : testing::TestWithParam<bool>, GuestSite {
  void SetUp() override {
    begin();
    add_standby();
    ann = bring_up(2, 1, kAnn, GetParam());
    bob = bring_up(2, 7, kBob, GetParam());
    amy = bring_up(9, 1, kAmy, GetParam());
    ben = bring_up(9, 2, kBen, GetParam());
    clock.run_for(2s);
    network.observe_sets([this](auto, const auto&) {
      for (const auto& [a, b] : strangers) leaks += reaches_at_all(a, b) ? 1 : 0;
    });
  }

  void expect_tenants(const std::vector<HostPort>& red, const std::vector<HostPort>& blue) {
    for (const auto& [tenant, key] : {std::pair(red, kRed), {blue, kBlue}}) {
      for (const HostPort other : std::span(tenant).subspan(1)) {
        EXPECT_TRUE(reaches(tenant.front(), other, key));
        EXPECT_TRUE(path(other, tenant.front(), key));
      }
    }
    for (const HostPort a : red) {
      EXPECT_FALSE(reaches_at_all(a, hosts[2]));
      for (const HostPort b : blue) {
        EXPECT_FALSE(reaches_at_all(a, b));
        for (const PKey key : {kDefaultPartition, kRed, kBlue})
          EXPECT_FALSE(path(a, b, key) || path(b, a, key));
      }
    }
    EXPECT_EQ(leaks, 0U);
  }

  HostPort ann{{}};
  HostPort amy{{}};
  HostPort bob{{}};
  HostPort ben{{}};
  std::vector<std::pair<HostPort, HostPort>> strangers;  // after every Set
  std::size_t leaks = 0;
};

INSTANTIATE_TEST_SUITE_P(Lids, TwoTenants, testing::Bool());

TEST_P(TwoTenants, StayApartOnOneAdapter) {
  expect_tenants({ann, amy}, {bob, ben});
  EXPECT_EQ(at(ann).p_key_at(0), as_full_member(kRed));
  EXPECT_EQ(at(ann).info.lid() == at(bob).info.lid(), GetParam());
  EXPECT_EQ(path(ann, amy, kRed)->hop_limit(), 2);
}

TEST_P(TwoTenants, StayApartWhileTwoSwapTenants) {
  strangers = {{ann, bob}, {amy, ben}};
  write_files(tenants_of({kAnn, kBen}, {kBob, kAmy}));
  EXPECT_THAT(run("reload"), testing::StartsWith("0: "));
  expect_tenants({ann, ben}, {bob, amy});
}

TEST_P(TwoTenants, StayApartWhenOneMovesIntoTheOthersFunction) {
  const Lid lid = at(ann).info.lid();
  network.take_down_vport(ann, ann.vport);
  network.take_down_vport(ben, ben.vport);
  linux_hosts.stop();
  clock.run_for(1s);
  const HostPort moved = bring_up(9, ben.vport, kAnn, GetParam());
  strangers = {{moved, bob}};
  clock.run_for(2s);
  expect_tenants({moved, amy}, {bob});
  EXPECT_EQ(at(moved).info.lid() == lid, !GetParam());
}

TEST_P(TwoTenants, StayApartAndRunningThroughAFailover) {
  strangers = {{ann, bob}, {ann, ben}, {amy, bob}};
  const std::uint64_t sets = network.statistics().vport_sets;
  fail_over();
  expect_tenants({ann, amy}, {bob, ben});
  EXPECT_EQ(network.statistics().vport_sets, sets);
}

TEST_P(TwoTenants, AreLeftAsTheyAreByAManagerThatKnowsNothingOfThem) {
  const std::uint64_t sets = network.statistics().vport_sets;
  standby.kill();
  host.kill();
  ManagerHost newcomer(network, clock, hosts[5]);
  newcomer.policy = host.policy;
  newcomer.start();
  await_master(newcomer);
  expect_tenants({ann, amy}, {bob, ben});
  EXPECT_EQ(network.statistics().vport_sets, sets);
}

TEST_P(TwoTenants, KeepAGuidFromAFunctionThatClaimsItToo) {
  const HostPort twin = bring_up(4, 1, kAnn, GetParam());
  const HostPort pretender = bring_up(4, 2, guid(6), GetParam());
  EXPECT_THAT(status(),
              testing::AllOf(HasSubstr("has that GUID"), HasSubstr("is a physical port's"),
                             HasSubstr("4 active, 2 refused")));
  EXPECT_FALSE(is_active(twin) || is_active(pretender));
  expect_tenants({ann, amy}, {bob, ben});
}

TEST_P(TwoTenants, CannotLeaveGroupsForEachOther) {
  linux_hosts.start();
  clock.run_for(3s);
  const auto& joined = linux_hosts.at(ann).groups();
  const auto red = std::ranges::find_if(
      joined, [](const auto& each) { return partition_of(each.second.partition) == kRed; });
  ASSERT_TRUE(red != joined.end() && red->second.membership);
  const wire::McMemberRecord membership = *red->second.membership;

  for (const HostPort impostor : {bob, amy}) {
    const auto port = network.open_port(impostor, impostor.vport);
    const auto client = mad::SaClient::open(*port, clock).value();
    using Fields = wire::McMemberRecord::Fields;
    std::optional<bool> has_left;
    client->remove(
        wire::Query<wire::McMemberRecord>{
            membership, Fields::mgid.mask | Fields::port_gid.mask | Fields::join_state.mask},
        [&](const auto& reply) { has_left = reply.has_value(); });
    clock.run_until([&] { return has_left.has_value(); }, 5min);
    EXPECT_EQ(has_left, false);
  }
  EXPECT_THAT(copies_from(network, amy, membership.mlid(), kRed), testing::ElementsAre(ann));
}

struct Guests : testing::Test, GuestSite {};

TEST_F(Guests, JoinAndResolveAfterTheRequestsOfIbKubernetes) {
  begin(kClosed);
  for (const Guid each : {kAnn, kAmy}) {
    EXPECT_EQ(send("POST", "/resources/pkeys",
                   {{"pkey", "0x0010"},
                    {"index0", true},
                    {"ip_over_ib", true},
                    {"membership", "full"},
                    {"guids", {fmt::format("{:016x}", each.value)}}}),
              200);
  }
  const HostPort ann = bring_up(2, 1, kAnn);
  const HostPort amy = bring_up(9, 3, kAmy, true);
  linux_hosts.start();
  clock.run_for(3s);
  EXPECT_EQ(at(amy).p_key_at(0), as_full_member(kRed));
  EXPECT_TRUE(linux_hosts.summary().is_settled());
  EXPECT_TRUE(path(ann, amy, kRed) && path(amy, ann, kRed));

  EXPECT_EQ(send("POST", "/actions/remove_guids_from_pkey",
                 {{"pkey", "0x0010"}, {"guids", {fmt::format("{:016x}", kAmy.value)}}}),
            200);
  EXPECT_FALSE(reaches_at_all(ann, amy) || path(ann, amy, kRed));
}

TEST_F(Guests, AreAllNamedByAllVcasAndNotByAllCas) {
  const HostPort ann = bring_up(2, 1, kAnn);
  const HostPort bob = bring_up(9, 1, kBob);
  begin(std::string(kClosed) + "red=0x10 : ALL_VCAS=full ;\nblue=0x20 : ALL_CAS=full ;\n");
  EXPECT_TRUE(reaches(ann, bob, kRed) && talks(2, 9, kBlue));
  EXPECT_FALSE(reaches_at_all(ann, hosts[9]));
}

// A Set cannot say which guest it is meant for.
TEST_F(Guests, LoseTheKeysOfOneWhoseFunctionTheyTakeJustBeforeItsActivation) {
  begin();
  const HostPort amy = bring_up(9, 1, kAmy, true);
  clock.run_for(1s);
  bool has_swapped = false;
  network.tamper_with(hosts[2].node, [&](const wire::Smp& reply) {
    const sim::Function* function = network.function(hosts[2], 1);
    if (reply.attribute_id() == wire::VPortInfo::kId &&
        function->port.p_key_at(0) == as_full_member(kRed) && !std::exchange(has_swapped, true)) {
      network.take_down_vport(hosts[2], 1);
      bring_up(2, 1, kBob, true);
    }
    return true;
  });
  const HostPort function = bring_up(2, 1, kAnn, true);
  ASSERT_TRUE(clock.run_until([&] { return has_swapped; }, 2s));
  clock.run_for(5ms);
  EXPECT_FALSE(reaches_at_all(function, amy));
  clock.run_for(30s);
  EXPECT_EQ(at(function).p_key_at(0), as_full_member(kBlue));
}

}  // namespace
}  // namespace weft::test
