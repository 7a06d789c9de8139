// Any reply that a device can give costs at most that device. fuzz/reply_fuzz.cpp has the demands.

#include <gtest/gtest.h>

#include <random>

#include "../../fuzz/reply_trial.hpp"
#include "weft/wire/adaptive.hpp"
#include "whole/environment.hpp"

namespace weft::fuzz {
namespace {

testing::AssertionResult is_survived(Script script) {
  ReplyTrial trial(std::move(script));
  const std::string breach = trial.run();
  if (breach.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << breach << "\n" << trial.story();
}

/// With one or two lies.
Script draw_script(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::uint8_t> bytes(seed % 2 == 0 ? 14 : 26);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
  return read_script({bytes.data(), bytes.size()});
}

using wire::NodeInfo;
using wire::PortInfo;
using enum Lie::Change;
using enum Lie::Replies;

TEST(LyingDevice, CostsNoOtherHostItsTrafficAndTheManagerNoRest) {
  const std::uint64_t first = test::from_environment("WEFT_FIRST_SEED", 0);
  const std::uint64_t end = first + test::from_environment("WEFT_SEEDS", 300);
  for (std::uint64_t seed = first; seed < end; ++seed)
    EXPECT_TRUE(is_survived(draw_script(seed))) << "seed " << seed;
}

TEST(LyingDevice, ThatShowsTheWrongMtuIsNotTakenDownForEver) {
  for (const Device victim : {Device::host3, Device::spine0}) {
    ReplyTrial trial({.victim = victim,
                      .lies = {{PortInfo::kId, PortInfo::Fields::neighbor_mtu, 2, flip, to_gets}},
                      .events = std::vector(4, Event::full_sweep)});
    EXPECT_EQ(trial.run(), "") << trial.story();
    EXPECT_NE(trial.site.host.log.count("does not keep the MTU"), 0U) << trial.story();
  }
}

TEST(LyingDevice, ThatFallsSilentInEachSurveyDoesNotHoldUpATakeover) {
  const Lie lie{.attribute = PortInfo::kId, .change = lose_reply, .modifier = 2, .skips = 2};
  EXPECT_TRUE(is_survived({Device::spine0, {lie}, {Event::take_over}}));
}

TEST(LyingDevice, ThatKeepsInventingGuidsIsLeftOut) {
  const Lie lie{NodeInfo::kId, NodeInfo::Fields::node_guid, 0x8000, count_up, every_other};
  EXPECT_TRUE(is_survived({Device::spine1, {lie}, {Event::reboot_victim}}));
}

TEST(LyingDevice, WhosePortsFailByTurnsIsLeftOut) {
  const Lie lie{PortInfo::kId, PortInfo::Fields::state, 0xF, count_up};
  EXPECT_TRUE(is_survived({Device::spine0, {lie}, {Event::replug_trunk}}));
}

TEST(LyingDevice, ThatShowsOtherRoutesDoesNotHoldUpTheEndOfAdaptiveRouting) {
  const Lie lie{wire::LinearForwardingTable::kId, {.offset = 64, .width = 8}, 1, flip, to_gets};
  EXPECT_TRUE(is_survived({Device::leaf2, {lie}, {Event::take_over}}));
}

TEST(LyingDevice, ThatClaimsTheGuidOfAHostDoesNotMakeItsLinkSeemToFlap) {
  const Lie claim{NodeInfo::kId, NodeInfo::Fields::port_guid,
                  guid_of(index_of(Device::host1), 1).value, replace, to_gets};
  const Lie busy{
      wire::PrivateLftInfo::kId, wire::Smp::Fields::smp_status, 0x7FFF, replace, to_gets, true};
  ReplyTrial trial({Device::spine0, {claim, busy}, {Event::take_over}});
  EXPECT_EQ(trial.run(), "") << trial.story();
  EXPECT_EQ(trial.site.host.log.count("to host1 went down"), 0U) << trial.story();
}

TEST(LyingDevice, WhoseTrunkShowsNoKnownStateDoesNotHoldUpARestart) {
  for (unsigned skips = 0; skips < 12; ++skips) {
    const Lie lie{.attribute = PortInfo::kId,
                  .field = PortInfo::Fields::state,
                  .value = 9,
                  .replies = to_gets,
                  .modifier = 2,
                  .skips = skips};
    ReplyTrial trial({Device::spine0, {lie}, {Event::restart_manager}});
    EXPECT_EQ(trial.run(), "") << trial.story();
    EXPECT_EQ(trial.site.host.log.count("another manager"), 0U) << trial.story();
  }
}

TEST(LyingDevice, ThatHidesItsMasterHasNotRebooted) {
  ReplyTrial trial({Device::spine1,
                    {{PortInfo::kId, PortInfo::Fields::master_sm_lid, 0, replace, to_gets}},
                    {Event::full_sweep}});
  EXPECT_EQ(trial.run(), "") << trial.story();
  EXPECT_EQ(trial.site.host.log.count("has rebooted"), 0U) << trial.story();
}

}  // namespace
}  // namespace weft::fuzz
