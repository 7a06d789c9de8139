#include <functional>

#include "sim/test_bench.hpp"

namespace weft::sim {
namespace {

using wire::LinkSpeed;
using wire::LinkWidth;
using wire::PhysicalState;
using wire::PortInfo;
using wire::PortState;
using wire::Status;

using Ports = TestBench;

TEST_F(Ports, GoFromInitThroughArmedToActiveAndNoOtherWay) {
  const PortRef bob{kBob, 1};
  EXPECT_EQ(set_state(bob, PortState::active), Status::invalid_value);
  EXPECT_EQ(set_state(bob, PortState::init), Status::invalid_value);
  EXPECT_EQ(set_state(bob, PortState::armed), Status::ok);
  EXPECT_EQ(set_state(bob, PortState::armed), Status::invalid_value);
  EXPECT_EQ(set_state(bob, PortState::active), Status::invalid_value) << "the peer is in Init";
  EXPECT_EQ(set_state({kRight, 1}, PortState::armed), Status::ok);
  EXPECT_EQ(set_state(bob, PortState::active), Status::ok);
  EXPECT_EQ(set_state(bob, PortState::active), Status::invalid_value);
  EXPECT_EQ(network.statistics().sets_applied, 3U);
  EXPECT_EQ(network.statistics().sets_refused, 5U);
}

TEST_F(Ports, ARefusedSetChangesNothing) {
  const std::vector<std::function<void(PortInfo&)>> mistakes{
      [](PortInfo& info) { info.set_physical_state(PhysicalState::link_up); },
      [](PortInfo& info) { info.set_link_down_default_state(PhysicalState::disabled); },
      [](PortInfo& info) { info.set_state(PortState::init); },
      [](PortInfo& info) { info.set_lid(Lid(0xC000)); },
      [](PortInfo& info) { info.set_lid(Lid(0)); },
      [](PortInfo& info) { info.set_lmc(2); },
      [](PortInfo& info) { info.set_master_sm_lid(kPermissiveLid); },
      [](PortInfo& info) { info.set_neighbor_mtu(wire::Mtu{6}); },
      [](PortInfo& info) { info.set_operational_vls(wire::DataLanes::eight); },
      [](PortInfo& info) { info.set_link_width_enabled(8); },
      [](PortInfo& info) { info.set_link_speed_ext_enabled(8); }};
  const PortInfo before = network.port_info({kBob, 1});
  for (const auto& make : mistakes) {
    PortInfo info = settings({kBob, 1});
    info.set_lid(Lid(77));
    make(info);
    EXPECT_EQ(set_port({kBob, 1}, info), Status::invalid_value) << &make - mistakes.data();
    EXPECT_EQ(network.port_info({kBob, 1}), before);
  }
}

TEST_F(Ports, ANewMtuOnAHostSendsBothEndsBackToInit) {
  bring_up();
  PortInfo info = settings({kBob, 1});
  info.set_neighbor_mtu(wire::Mtu::bytes_2048);
  ASSERT_EQ(set_port({kBob, 1}, info), Status::ok);
  EXPECT_EQ(network.port_info({kBob, 1}).state(), PortState::init);
  EXPECT_EQ(network.port_info({kRight, 1}).state(), PortState::init);
  EXPECT_TRUE(network.switch_info(kRight).port_state_change());
  EXPECT_FALSE(network.switch_info(kLeft).port_state_change());
}

TEST_F(Ports, BasePort0IsActiveAndTakesNoLmc) {
  EXPECT_EQ(get<PortInfo>(kLeft).state(), PortState::active);
  EXPECT_EQ(get<PortInfo>(kRight).state(), PortState::init);
  for (const NodeIndex node : {kLeft, kRight}) {
    PortInfo info = settings({node, 0});
    info.set_lid(Lid(8));
    info.set_lmc(1);
    EXPECT_EQ(set_port({node, 0}, info), node == kLeft ? Status::invalid_value : Status::ok);
  }
}

TEST_F(Ports, ADisabledPortStaysDownUntilEnabled) {
  PortInfo info = settings({kRight, 1});
  info.set_physical_state(PhysicalState::disabled);
  ASSERT_EQ(set_port({kRight, 1}, info), Status::ok);
  network.reboot(kBob);
  EXPECT_EQ(network.port_info({kBob, 1}).state(), PortState::down);
  EXPECT_EQ(network.port_info({kBob, 1}).physical_state(), PhysicalState::polling);
  info.set_physical_state(PhysicalState::polling);
  ASSERT_EQ(set_port({kRight, 1}, info), Status::ok);
  EXPECT_EQ(get<PortInfo>(kBob).state(), PortState::init);
}

TEST_F(Ports, NewWidthsAndSpeedsCountFromTheNextTraining) {
  PortInfo info = settings({kRight, 1});
  info.set_link_width_enabled(static_cast<std::uint8_t>(LinkWidth::x1));
  info.set_link_speed_ext_enabled(1);
  ASSERT_EQ(set_port({kRight, 1}, info), Status::ok);
  EXPECT_EQ(network.port({kBob, 1}).rate, kRate);
  info.set_physical_state(PhysicalState::polling);
  ASSERT_EQ(set_port({kRight, 1}, info), Status::ok);
  const PortInfo bob = get<PortInfo>(kBob);
  EXPECT_EQ(to_string(active_rate(bob, bob)), "1xFDR");
}

TEST_F(Ports, ExtendedSpeedsNeedTheModifierBit) {
  PortInfo info = settings({kRight, 1});
  info.set_link_speed_ext_enabled(1);
  ASSERT_EQ(set(kRight, 1, info), Status::ok);
  EXPECT_EQ(network.port_info({kRight, 1}).link_speed_ext_enabled(), 7);
}

struct BenchAtRate : TestBench {
  explicit BenchAtRate(wire::LinkRate rate) : TestBench({}, rate) {}

  void TestBody() override {}

  wire::LinkRate rate_read() {
    wire::LinkRate rate = active_rate(get<PortInfo>(kLeft, 2), get<PortInfo>(kLeft, 0));
    const auto vendor = ask(kLeft, request(wire::Method::get, wire::MlnxPortInfo::kId, 2)).value();
    if (vendor.smp_status() == Status::ok &&
        wire::decode<wire::MlnxPortInfo>(vendor.data()).link_speed_active() != 0) {
      rate.speed = LinkSpeed::fdr10;
    }
    return rate;
  }
};

TEST(LinkRates, EveryRateReadsBack) {
  for (const LinkWidth width :
       {LinkWidth::x1, LinkWidth::x2, LinkWidth::x4, LinkWidth::x8, LinkWidth::x12}) {
    for (auto speed = LinkSpeed::sdr; speed <= LinkSpeed::xdr;
         speed = static_cast<LinkSpeed>(static_cast<int>(speed) + 1)) {
      EXPECT_EQ(to_string(BenchAtRate({width, speed}).rate_read()),
                wire::to_string({width, speed}));
    }
  }
}

TEST_F(Ports, ADegradedLinkRetrainsAndRecovers) {
  network.degrade({kBob, 1}, {LinkWidth::x2, LinkSpeed::unknown});
  EXPECT_EQ(to_string(network.port({kRight, 1}).rate), "2xHDR");
  network.degrade({kRight, 1}, {});
  EXPECT_EQ(network.port({kBob, 1}).rate, kRate);
}

TEST_F(Ports, ARebootForgetsAllButTheCapabilities) {
  network.set_caps(kRight, {.linear_fdb_cap = 128});
  network.set_port_caps({kRight, 1}, wire::Mtu::bytes_1024, wire::DataLanes::two);
  bring_up();
  network.reboot(kRight);
  EXPECT_EQ(get<PortInfo>(kRight).lid(), Lid(0));
  EXPECT_EQ(get<PortInfo>(kRight, 1).mtu_cap(), wire::Mtu::bytes_1024);
  EXPECT_EQ(get<wire::SwitchInfo>(kRight).linear_fdb_cap(), 128);
  EXPECT_EQ(get<wire::LinearForwardingTable>(kRight).entry(1), wire::kNoRoute);
  EXPECT_EQ(get<PortInfo>(kBob).state(), PortState::init);
  EXPECT_EQ(get<PortInfo>(kBob).lid(), lid_of(kBob));
}

}  // namespace
}  // namespace weft::sim
