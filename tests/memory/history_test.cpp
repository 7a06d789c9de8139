#include "memory/tenant_site.hpp"

namespace weft::test {
namespace {

using testing::StartsWith;

struct History : testing::Test, TenantSite {
  std::string id_of_first_finding() const { return ask("status")["findings"][0]["id"]; }
};

TEST_F(History, KeepsASwitchDownAcrossARestartUntilItReturnsOrIsForgotten) {
  start();
  network.power_off(node("leaf1"));
  catch_up(1s);
  const Json before = ask("status")["findings"];
  const std::string events = events_at(host);
  clock.run_for(5s);
  restart();
  EXPECT_EQ(ask("status")["findings"], before);
  EXPECT_EQ(events_at(host).find("leaf1", events.size()), std::string::npos);
  EXPECT_THAT(events_at(host), StartsWith(events));

  network.power_on(node("leaf1"));
  catch_up(5s);
  EXPECT_TRUE(is_healthy(host));

  network.power_off(node("leaf2"));
  catch_up(1s);
  ASSERT_THAT(run("forget"), StartsWith("0: "));
  restart();
  EXPECT_EQ(findings(), "");
}

TEST_F(History, NoticesWhatWentDownWhileNoManagerRan) {
  start();
  clock.run_for(5s);
  host.kill();
  network.unlink(port("leaf1", 5));
  restart();
  EXPECT_THAT(findings(), HasSubstr("link_down"));
}

TEST_F(History, KeepsErrorTotalsThroughAResetOfTheDeviceAndAFailover) {
  standby.counter_interval = 10s;
  start_both();
  catch_up(30s);
  network.raise_errors(port("leaf1", 2), sim::ErrorCounter::symbol_errors, 40);
  catch_up(30s);
  network.reboot(node("leaf1"));
  catch_up(30s);
  fail_over();
  clock.run_for(30s);
  network.raise_errors(port("leaf1", 2), sim::ErrorCounter::symbol_errors, 2);
  clock.run_for(30s);
  const Json shown = ask_at(standby, "ports", {{"node", "leaf1:2"}})["nodes"][0]["ports"][0];
  EXPECT_EQ(shown["counters"]["SymbolErrorCounter"], 2);
  EXPECT_EQ(shown["error_totals"]["SymbolErrorCounter"], 42);
}

TEST_F(History, StoresNoMoreEventsThanItsBound) {
  start();
  for (std::size_t count = 0; count < console::Board::kMostEvents + 500; ++count) {
    console().publisher().remark(Severity::warning, fmt::format("remark {}", count));
    if (count % 100 == 99) clock.run_for(100ms);
  }
  catch_up(5s);
  EXPECT_EQ(host.store.kinds["event"].size(), console::Board::kMostEvents);
}

TEST_F(History, FiltersEventsByTimeNodeAndSeverity) {
  start();
  network.unlink(port("leaf1", 5));
  catch_up(10min);
  network.power_off(node("leaf2"));
  catch_up(1s);
  const auto shows = [&](const Query& query) {
    const std::string text = events_at(host, query);
    return std::pair(text.find("leaf1") != std::string::npos,
                     text.find("leaf2") != std::string::npos);
  };
  EXPECT_EQ(shows({}), std::pair(true, true));
  EXPECT_EQ(shows({{"since", "5m"}}), std::pair(false, true));
  EXPECT_EQ(shows({{"node", "leaf1"}}), std::pair(true, false));
  EXPECT_EQ(shows({{"severity", "ERROR"}}), std::pair(false, true));
  for (const char* name : {"since", "severity"})
    EXPECT_TRUE(ask("events", {{name, "nonsense"}}).contains("error")) << name;
}

TEST_F(History, MutesOneFindingForItsTimeOnEveryManager) {
  start_both(tenants(8));
  network.unlink(port("leaf1", 5));
  catch_up(1s);
  const Query acknowledgement{
      {"node", id_of_first_finding()}, {"for", "1h"}, {"reason", "ordered"}};
  ASSERT_THAT(order(host, "acknowledge", acknowledgement), StartsWith("0: "));
  EXPECT_TRUE(is_healthy(host));
  network.unlink(port("leaf2", 5));
  catch_up(1s);
  EXPECT_FALSE(is_healthy(host));
  network.relink(port("leaf2", 5));

  fail_over();
  EXPECT_TRUE(is_healthy(standby));
  EXPECT_THAT(ask_at(standby, "status").dump(), HasSubstr("Acknowledged by ada"));
  clock.run_for(61min);
  EXPECT_FALSE(is_healthy(standby));
}

TEST_F(History, MutesOneHostUntilThatIsUndone) {
  start();
  network.power_off(hosts[5].node);
  catch_up(20min);
  ASSERT_FALSE(is_healthy(host));
  EXPECT_THAT(order(host, "acknowledge", {{"node", "node5"}, {"for", "1h"}}), HasSubstr("reason"));
  EXPECT_THAT(order(host, "acknowledge", {{"node", "node5"}, {"reason", "x"}}),
              HasSubstr("how long"));
  order(host, "acknowledge", {{"node", "node5"}, {"for", "2d"}, {"reason", "new board"}});
  EXPECT_TRUE(is_healthy(host));
  order(host, "acknowledge", {{"node", "node5"}, {"undo", "1"}});
  EXPECT_FALSE(is_healthy(host));
}

TEST_F(History, ReportsAReplacedAdapterWithTheTenantThatItLost) {
  start(tenants(8));
  network.replace(hosts[5].node, Guid(0xABC0));
  catch_up(15s);
  EXPECT_THAT(events_at(host, {{"severity", "warning"}}),
              testing::ContainsRegex("adapter node5 .* has been replaced .* was in \"red\""));
}

TEST_F(History, ReportsASwitchThatWasReplacedDuringARestartWithItsDrain) {
  start();
  ASSERT_THAT(run("drain", "spine1"), StartsWith("0: "));
  host.kill();
  network.replace(node("spine1"), Guid(0xABC0));
  restart();
  catch_up(15s);
  EXPECT_THAT(events_at(host, {{"severity", "warning"}}),
              testing::ContainsRegex("switch spine1 .* has been replaced .* was drained"));
}

}  // namespace
}  // namespace weft::test
