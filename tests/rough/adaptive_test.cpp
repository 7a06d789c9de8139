// Taking over from a manager that has left adaptive routing on.

#include "rough/rough_site.hpp"
#include "support/loop_finder.hpp"

namespace weft::test {
namespace {

std::size_t count_adaptive_switches(const RoughSite& site) {
  return std::ranges::count_if(site.topology.switches(), [&](fabric::NodeIndex node) {
    return site.network.device(node).uses_groups();
  });
}

/// Returns the static routes.
fabric::ForwardingTables leave_adaptive(RoughSite& site, const std::vector<std::string>& words) {
  site.run_manager();
  site.host.kill();
  fabric::ForwardingTables tables = site.network.forwarding_tables();
  site.act(words);
  return tables;
}

TEST(AdaptiveRouting, IsTurnedOffWhateverAWriteToTheLftDoes) {
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"adaptive"},
                                             {"adaptive", "block"},
                                             {"adaptive", "ports"},
                                             {"adaptive", "recovery"},
                                             {"adaptive", "ports", "recovery"}}) {
    SCOPED_TRACE(testing::PrintToString(words));
    RoughSite site("fat-tree:radix=8,pods=4");
    const fabric::ForwardingTables before = leave_adaptive(site, words);
    ASSERT_EQ(count_adaptive_switches(site), site.topology.switches().size());
    ASSERT_EQ(site.network.forwarding_tables() == before, words.back() == "recovery");
    site.network.observe_sets([&](PortRef, const wire::Smp& request) {
      if (request.attribute_id() != wire::LinearForwardingTable::kId) return;
      EXPECT_EQ(LoopFinder(site.network).find(), "");
    });
    site.run_manager();
    EXPECT_EQ(count_adaptive_switches(site), 0U);
    EXPECT_EQ(site.network.forwarding_tables(), before);
    EXPECT_TRUE(site.is_up_without_fault());
    EXPECT_EQ(site.host.log.count("Packets may be lost meanwhile"), 1U);
    EXPECT_EQ(site.host.log.count("Turned off adaptive routing in 40 switches"), 1U)
        << site.logged();
  }
}

TEST(AdaptiveRouting, EndsInEverySwitchBeforeAnyRouteChanges) {
  RoughSite site;
  const fabric::ForwardingTables before = leave_adaptive(site, {"adaptive", "ports"});
  site.act({"unlink", "leaf1", "5"});
  std::size_t changes = 0;
  site.network.observe_sets([&](PortRef entry, const wire::Smp& request) {
    if (request.attribute_id() != wire::LinearForwardingTable::kId) return;
    const auto old =
        before.block(site.topology.node(entry.node).switch_index, request.attribute_modifier());
    if (std::ranges::equal(old, request.data())) return;
    ++changes;
    EXPECT_EQ(count_adaptive_switches(site), 0U);
  });
  site.run_manager();
  EXPECT_GT(changes, 0U);
  EXPECT_EQ(site.count_talking_pairs(), site.all_pairs());
}

TEST(AdaptiveRouting, EndsWheneverTheManagerThatBeganToEndItCrashes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    RoughSite site("fat-tree:radix=8,leaves=4", {.seed = seed, .loss = seed % 2 == 0 ? 0 : 0.03});
    site.host.settings.lmc = 3;
    leave_adaptive(site, {"adaptive"});
    site.network.route_adaptively({static_cast<sim::OnLftWrite>(random.below(3))});
    const std::uint64_t last = site.network.statistics().sets_applied + random.between(1, 30);
    site.host.start();
    site.clock.run_until([&] { return site.network.statistics().sets_applied >= last; }, 1min);
    site.host.kill();
    site.run_manager(30s);
    ASSERT_EQ(count_adaptive_switches(site), 0U) << seed;
    ASSERT_TRUE(is_up(site.network, site.host.place)) << seed;
  }
}

TEST(AdaptiveRouting, ThatCannotBeTurnedOffIsAnErrorAfterOneTry) {
  RoughSite site;
  leave_adaptive(site, {"adaptive", "ports", "stubborn"});
  site.run_manager();
  EXPECT_EQ(site.network.statistics().sets_refused, 1U);
  EXPECT_THAT(site.findings(), testing::Contains(HasSubstr("goes on routing adaptively")));
  EXPECT_FALSE(site.is_healthy(site.host));
  EXPECT_EQ(site.count_talking_pairs(), site.all_pairs());
}

TEST(AdaptiveRouting, IsFoundInASwitchThatIsBusyWhenFirstAsked) {
  RoughSite site;
  leave_adaptive(site, {"adaptive", "ports"});
  bool has_been_busy = false;
  site.network.observe_mads([&](const mad::Address&, std::uint32_t, wire::ByteSpan mad) {
    if (wire::decode<wire::Smp>(mad).attribute_id() == wire::VendorCapabilities::kId &&
        !std::exchange(has_been_busy, true))
      site.network.make_busy(site.node("leaf2"), 2500ms);
  });
  site.run_manager(1min);
  EXPECT_EQ(count_adaptive_switches(site), 0U);
}

TEST(AdaptiveRouting, WhoseTableIsPartlyRefusedLosesNoRoute) {
  RoughSite site;
  leave_adaptive(site, {"adaptive", "ports"});
  site.network.tamper_with(site.node("leaf0"), [](wire::Smp& reply) {
    if (reply.attribute_id() == wire::ArForwardingTable::kId && reply.attribute_modifier() == 1)
      reply.set_smp_status(wire::Status::invalid_value);
    return true;
  });
  site.network.observe_sets(
      [&](PortRef, const wire::Smp&) { EXPECT_EQ(site.count_talking_pairs(), site.all_pairs()); });
  site.run_manager();
  EXPECT_EQ(count_adaptive_switches(site), 0U);
}

TEST(AdaptiveRouting, WithPrivateLftsIsLeftAloneAndSaidSo) {
  RoughSite site;
  leave_adaptive(site, {"adaptive", "private"});
  const std::uint64_t sets = site.network.statistics().sets_applied;
  site.run_manager(1min);
  EXPECT_EQ(site.network.statistics().sets_applied, sets);
  EXPECT_EQ(site.host.log.count("switches forward by private LFTs"), 1U) << site.logged();
}

TEST(AdaptiveRouting, IsNotSuspectedOfSwitchesThatIgnoreTheQuestion) {
  RoughSite site;
  site.run_manager();
  site.host.kill();
  for (const fabric::NodeIndex node : site.topology.switches()) {
    site.network.set_habits(node, {.ignores_unknown_attributes = true});
    site.network.tamper_with(node, [](wire::Smp& reply) {
      auto info = wire::decode<wire::NodeInfo>(reply.data());
      info.set_vendor_id(wire::kMellanoxVendorId);
      if (reply.attribute_id() == wire::NodeInfo::kId) reply.set_data(info.bytes);
      return true;
    });
  }
  site.run_manager();
  EXPECT_GT(site.network.statistics().unsupported, 0U);
  EXPECT_TRUE(site.is_up_without_fault());
  EXPECT_EQ(site.host.last.outcome, sm::SweepReport::Outcome::up);
}

}  // namespace
}  // namespace weft::test
