// Changing the M_Keys under several managers.

#include <numeric>

#include "sm/keyed_site.hpp"

namespace weft::test {
namespace {

class KeyChange : public testing::Test, protected KeyedSite {};

TEST_F(KeyChange, TheMasterStillHandsOverAfterItHasChangedTheKey) {
  start_all({.key = kOldKey, .level = 2}, 2);
  restart(managers[1], {.key = kNewKey, .level = 2});
  clock.run_for(10s);
  restart(managers[0], {.key = kNewKey, .level = 2});
  clock.run_for(30s);
  ASSERT_TRUE(has_settled_on({.key = kNewKey, .level = 2})) << logs();
  EXPECT_TRUE(managers[0].is_master());

  stop(managers[0]);
  EXPECT_TRUE(managers[1].is_master());
}

TEST_F(KeyChange, WaitsForAStandbyThatWouldBeLockedOut) {
  const KeyOptions old{.key = kOldKey, .level = 2};
  start_all(old, 2);
  restart(managers[0], {.key = kNewKey, .level = 2});
  clock.run_for(30s);
  EXPECT_TRUE(managers[0].is_master());
  EXPECT_TRUE(has_settled_on(old)) << logs();
  EXPECT_GE(managers[0].log.count("The manager on host3 has another m_key"), 1U);

  // It may only have crashed.
  managers[1].kill();
  clock.run_for(2min);
  managers[1].start();
  clock.run_for(30s);
  managers[0].kill();
  clock.run_for(10s);
  EXPECT_TRUE(has_settled_on(old)) << logs();
}

TEST_F(KeyChange, DoesNotWaitForEverForAManagerThatIsGone) {
  start_all({.key = kOldKey, .level = 2}, 2);
  restart(managers[0], {.key = kNewKey, .level = 2});
  clock.run_for(30s);
  stop(managers[1]);
  clock.run_for(11min);
  EXPECT_TRUE(has_settled_on({.key = kNewKey, .level = 2})) << logs();
  EXPECT_TRUE(managers[0].manager->open_faults().empty()) << logs();
}

TEST_F(KeyChange, AStandbyWithoutAKeyDoesNotOpenTheFabric) {
  const KeyOptions keyed{.key = kOldKey, .level = 1};
  start_all(keyed, 1);
  restart(managers[1], {});
  clock.run_for(10s);
  restart(managers[0], keyed);
  clock.run_for(2min);
  EXPECT_TRUE(managers[0].is_master()) << logs();
  EXPECT_TRUE(has_settled_on(keyed)) << logs();
}

TEST_F(KeyChange, AStrayManagerHoldsUpNothing) {
  start_all({.key = kOldKey, .level = 1}, 2);
  ManagerHost& stray = managers[2];
  stray.settings.sm_key = Secret(1);
  restart(stray, {.key = kOldKey, .level = 1});
  for (const std::size_t index : {0, 1}) {
    clock.run_for(10s);
    restart(managers[index], {.key = kNewKey, .level = 1});
  }
  clock.run_for(10s);
  EXPECT_TRUE(has_settled_on({.key = kNewKey, .level = 1})) << logs();
}

TEST_F(KeyChange, AManagerThatLacksTheKeyMakesWayForOneThatHasIt) {
  const KeyOptions keyed{.key = kOldKey, .level = 1};
  start_all(keyed, 1);
  restart(managers[1], {.key = kNewKey, .level = 1});
  managers[0].kill();
  clock.run_for(1min);
  managers[0].start();
  clock.run_for(1min);
  EXPECT_TRUE(managers[0].is_master());
  EXPECT_TRUE(has_settled_on(keyed)) << logs();
}

TEST(KeyChanges, EndWellWithTheDefaultSmKey) {
  for (unsigned draw = 0; draw < 12; ++draw) {
    KeyedSite site;
    for (ManagerHost& each : site.managers) each.settings.sm_key = Secret(1);
    const auto level = static_cast<std::uint8_t>(draw % 3);
    site.start_all(draw < 6 ? KeyOptions() : KeyOptions{kOldKey, level}, 2);
    site.demand_steady_traffic();
    for (const unsigned index : {draw % 2, 1 - draw % 2}) {
      site.restart(site.managers[index], {kNewKey, level});
      site.clock.run_for(30s);
    }
    EXPECT_TRUE(site.has_settled_on({kNewKey, level})) << site.logs();
  }
}

KeyOptions draw_options(Random& random, std::uint64_t key) {
  switch (random.below(4)) {
    case 0: return {};
    case 1: return {.key = key, .is_per_port = true};
    default: return {.key = key, .level = static_cast<std::uint8_t>(random.below(3))};
  }
}

/// Restarts each manager with `to`, in any order. Any may crash meanwhile, and return as it was.
void roll_out(KeyedSite& site, std::size_t count, const KeyOptions& to, Random& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  for (const std::size_t index : order) {
    site.restart(site.managers[index], to, random.chance(0.5), 1ms * random.below(3000));
    site.clock.run_for(20s);
    ASSERT_TRUE(site.has_one_working_master()) << "after manager " << index << site.logs();
    if (!random.chance(0.3)) continue;
    ManagerHost& victim = site.managers[random.below(count)];
    victim.kill();
    site.clock.run_for(20s);
    ASSERT_TRUE(site.has_one_working_master()) << "without a manager" << site.logs();
    victim.start();
    site.clock.run_for(20s);
  }
}

TEST(KeyChanges, WorkInAnyOrderOfRestarts) {
  for (const std::uint64_t seed : key_seeds(12)) {
    SCOPED_TRACE(testing::Message() << "WEFT_FIRST_SEED=" << seed);
    Random random(seed);
    KeyedSite site;
    const std::size_t count = random.between(2, 3);
    for (ManagerHost& each : site.managers) each.settings.priority = random.below(3);
    site.start_all(draw_options(random, kOldKey), count);
    site.demand_steady_traffic();
    for (const std::uint64_t key : {kNewKey, kNewKey + 1}) {
      const KeyOptions to = draw_options(random, key);
      ASSERT_NO_FATAL_FAILURE(roll_out(site, count, to, random));
      ASSERT_TRUE(site.has_settled_on(to)) << site.logs();
    }
  }
}

TEST(KeyChanges, SurviveACrashAtAnyWrite) {
  for (const std::uint64_t seed : key_seeds(12)) {
    SCOPED_TRACE(testing::Message() << "WEFT_FIRST_SEED=" << seed);
    Random random(seed);
    KeyedSite site;
    const std::size_t count = random.between(1, 3);
    site.start_all(draw_options(random, kOldKey), count);
    site.demand_steady_traffic();
    const KeyOptions to = draw_options(random, kNewKey);
    for (std::size_t index = 0; index < count; ++index) {
      site.clock.run_for(10s);
      site.restart(site.managers[index], to);
    }
    for (int crashes = 0; crashes < 2; ++crashes) {
      const std::uint64_t last = site.network.statistics().sets_applied + random.between(1, 8);
      site.clock.run_until([&] { return site.network.statistics().sets_applied >= last; }, 30s);
      const auto master = std::ranges::find_if(site.managers, &ManagerHost::is_master);
      if (master != site.managers.end()) site.restart(*master, to, true, 1ms * random.below(5000));
    }
    site.clock.run_for(2min);
    ASSERT_TRUE(site.has_settled_on(to)) << site.logs();
  }
}

}  // namespace
}  // namespace weft::test
