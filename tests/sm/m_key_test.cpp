#include "sm/fixture.hpp"

namespace weft::test {
namespace {

class MKeys : public OnSmallTree, public testing::WithParamInterface<int> {
 protected:
  void use_key(std::uint64_t key) {
    host.kill();
    host.settings.m_key = Secret(key);
    host.settings.m_key_protect_bits = key != 0 ? GetParam() : 0;
  }

  std::size_t ports_with_key(std::uint64_t key) const {
    return std::ranges::count(topology.endports(), key,
                              [&](auto ref) { return network.port_info(ref).m_key().value; });
  }
};

TEST_P(MKeys, AreStoredBeforeTheyAreSet) {
  use_key(0xA11CE);
  host.store.full = true;
  const auto port = network.open_port(host0);
  EXPECT_FALSE(host.start_on(*port, clock));
  clock.run_for(1s);
  EXPECT_EQ(sets(), 0U);
}

TEST_P(MKeys, ACrashInTheMiddleOfAChangeLocksNobodyOut) {
  use_key(0xA11CE);
  bring_up();
  ASSERT_EQ(ports_with_key(0xA11CE), 8U);

  use_key(0xB0B);
  host.start();
  ASSERT_TRUE(clock.run_until([&] { return ports_with_key(0xB0B) > 0; }, 1min));
  use_key(0xC0DE);
  bring_up();
  EXPECT_EQ(ports_with_key(0xC0DE), 8U);
  EXPECT_TRUE(host.manager->open_faults().empty()) << logged();

  use_key(0);
  bring_up();
  EXPECT_EQ(ports_with_key(0), 8U);
}

TEST_P(MKeys, AnothersKeyIsNeitherUsedNorCleared) {
  use_key(0xA11CE);
  bring_up();
  use_key(0);
  host.store = {};
  host.start();
  clock.run_for(1min);
  EXPECT_EQ(ports_with_key(0xA11CE), 8U);
  EXPECT_NE(host.last.outcome, Outcome::up);
  EXPECT_GE(host.log.count("m_key"), 1U) << logged();
  EXPECT_EQ(host.log.count("a11ce"), 0U);
}

INSTANTIATE_TEST_SUITE_P(AtEachProtectionLevel, MKeys, testing::Values(0, 1, 2));

}  // namespace
}  // namespace weft::test
