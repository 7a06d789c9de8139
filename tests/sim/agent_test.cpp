#include <gmock/gmock.h>

#include <functional>

#include "sim/test_bench.hpp"
#include "weft/base/random.hpp"
#include "weft/wire/notice.hpp"
#include "weft/wire/performance.hpp"

namespace weft::sim {
namespace {

using wire::Method;
using wire::Status;
using wire::TrapNumber;

class Agents : public TestBench {
 protected:
  Agents() {
    mad::Registration registration{.mgmt_class = wire::MgmtClass::smp};
    registration.methods.set(static_cast<std::size_t>(Method::trap));
    trap_agent = alice->register_agent(registration, traps).value();
    bring_up();
  }

  void protect_bob(std::uint8_t level, std::uint16_t lease_seconds = 0) {
    wire::PortInfo info = settings({kBob, 1});
    info.set_m_key(kKey);
    info.set_m_key_protect_bits(level);
    info.set_m_key_lease_period(lease_seconds);
    m_key = kKey;
    ASSERT_EQ(set_port({kBob, 1}, info), Status::ok);
    m_key = Secret(1);
  }

  bool bob_answers(Method method) {
    return ask(kBob, request(method, wire::PortInfo::kId, 1, settings({kBob, 1}).bytes))
        .has_value();
  }

  /// Represses the traps that have come, and returns them.
  std::vector<wire::Notice> take_traps() {
    scheduler.run_for(1ms);
    std::vector<wire::Notice> notices;
    for (const Inbox::Item& item : std::exchange(traps.items, {})) {
      wire::Smp smp = item.smp();
      notices.push_back(wire::decode<wire::Notice>(smp.data()));
      smp.set_method(Method::trap_repress);
      EXPECT_TRUE(alice->send(trap_agent, item.from, smp.bytes, {}));
    }
    scheduler.run_for(1ms);
    return notices;
  }

  template <class Counters>
  Counters counters(Method method, NodeIndex node, PortNumber port, std::uint16_t select = 0) {
    Counters wanted;
    wanted.set_port_select(port);
    wanted.set_counter_select(select);
    wire::Smp mad = request(method, Counters::kId);
    mad.set_mgmt_class(wire::MgmtClass::performance);
    std::ranges::copy(wanted.bytes, &mad.bytes[64]);
    const wire::Smp reply = exchange(mad, lid_of(node)).value();
    EXPECT_EQ(reply.status(), Status::ok);
    return wire::decode<Counters>(wire::ByteSpan(reply.bytes).subspan(64));
  }

  static constexpr Secret kKey{0xFEED};
  Inbox traps;
  mad::AgentId trap_agent;
};

TEST_F(Agents, EachMKeyLevelProtectsMore) {
  protect_bob(0);
  EXPECT_EQ(get<wire::PortInfo>(kBob).m_key(), kKey);
  EXPECT_FALSE(bob_answers(Method::set));
  protect_bob(1);
  EXPECT_EQ(get<wire::PortInfo>(kBob).m_key(), Secret());
  protect_bob(2);
  EXPECT_FALSE(bob_answers(Method::get));
  m_key = kKey;
  EXPECT_EQ(get<wire::PortInfo>(kBob).m_key_violations(), 2);
}

TEST_F(Agents, AnMKeyLeaseRunsOutUnlessItsHolderReturns) {
  protect_bob(2, 10);
  scheduler.run_for(60s);
  EXPECT_FALSE(bob_answers(Method::get)) << "the lease starts with a violation";
  scheduler.run_for(9s);
  m_key = kKey;
  EXPECT_TRUE(bob_answers(Method::get));
  m_key = {};
  scheduler.run_for(9s);
  EXPECT_FALSE(bob_answers(Method::get));
  scheduler.run_for(10s);
  EXPECT_EQ(get<wire::PortInfo>(kBob).m_key(), kKey);
}

TEST_F(Agents, ATrapRepeatsUntilRepressed) {
  network.unlink(kBob);
  scheduler.run_for(2500ms);
  ASSERT_EQ(traps.items.size(), 3U);
  EXPECT_EQ(traps.items[0].bytes, traps.items[2].bytes);
  const wire::Notice notice = take_traps()[0];
  EXPECT_EQ(notice.trap_number(), TrapNumber::link_state_changed);
  EXPECT_EQ(wire::decode<wire::LinkStateDetails>(notice.details()).switch_lid(), lid_of(kRight));
  scheduler.run();
  EXPECT_TRUE(traps.items.empty());
}

TEST_F(Agents, AChangeBeforeTheRepressGetsATrapOfItsOwn) {
  network.unlink(kBob);
  scheduler.run_for(1ms);
  network.unlink(kCarol);
  EXPECT_EQ(take_traps().size(), 1U);
  EXPECT_EQ(take_traps().size(), 1U);
  EXPECT_EQ(take_traps().size(), 0U);
}

TEST_F(Agents, EachFaultSendsItsTrap) {
  const auto expect_trap = [this](TrapNumber number, NodeIndex issuer) {
    const std::vector<wire::Notice> notices = take_traps();
    ASSERT_EQ(notices.size(), 1U) << static_cast<int>(number);
    EXPECT_EQ(notices[0].trap_number(), number);
    EXPECT_EQ(notices[0].issuer_lid(), lid_of(issuer));
  };
  network.raise_errors({kLeft, 2}, ErrorCounter::link_integrity_errors, 9);
  expect_trap(TrapNumber::link_integrity, kLeft);
  network.raise_errors({kLeft, 2}, ErrorCounter::buffer_overruns, 9);
  expect_trap(TrapNumber::buffer_overrun, kLeft);
  network.expire_flow_control_watchdog({kLeft, 9});
  expect_trap(TrapNumber::flow_control_watchdog, kLeft);
  network.set_description(kBob, "robert");
  expect_trap(TrapNumber::local_changes, kBob);
  const auto carol = network.open_port({kCarol, 1});
  ASSERT_TRUE(carol->set_is_sm(true));
  expect_trap(TrapNumber::local_changes, kCarol);
  network.set_system_guid(kRight, Guid(7));
  expect_trap(TrapNumber::system_guid_changed, kRight);

  network.probe({.from = {kAlice, 1}, .to = lid_of(kCarol), .q_key = 5});
  expect_trap(TrapNumber::bad_q_key, kCarol);
  set_p_keys({kCarol, 1}, {0x8005});
  network.probe({.from = {kAlice, 1}, .to = lid_of(kCarol)});
  expect_trap(TrapNumber::bad_p_key, kCarol);
  wire::PortInfo info = settings({kRight, 3});
  info.set_partition_enforcement_inbound(true);
  ASSERT_EQ(set_port({kRight, 3}, info), Status::ok);
  network.probe({.from = {kCarol, 1}, .to = lid_of(kAlice), .partition = PKey(5)});
  expect_trap(TrapNumber::bad_p_key_at_switch, kRight);
  protect_bob(2);
  EXPECT_FALSE(bob_answers(Method::get));
  expect_trap(TrapNumber::bad_m_key, kBob);
}

TEST_F(Agents, ABurstOverrunsTheQueue) {
  inbox.items.clear();
  wire::Smp smp = request(Method::get, wire::NodeInfo::kId);
  smp.direct_along(path_to(kLeft));
  for (std::uint32_t i = 0; i < 40; ++i) {
    smp.set_transaction_id(1000 + i);
    ASSERT_TRUE(alice->send(agent, {.remote_lid = kPermissiveLid}, smp.bytes, 5ms));
  }
  scheduler.run();
  EXPECT_EQ(inbox.items.size(), NetworkOptions().smp_queue);
  EXPECT_EQ(inbox.timeouts.size(), 40 - NetworkOptions().smp_queue);
  EXPECT_EQ(counters<wire::PortCounters>(Method::get, kLeft, 1).vl15_drops(),
            inbox.timeouts.size());
}

TEST_F(Agents, CountersCountSaturateAndClear) {
  using wire::PortCounters;
  using wire::PortCountersExtended;
  counters<PortCounters>(Method::set, kRight, wire::kAllPorts, 0xFFFF);
  for (int i = 0; i < 3; ++i) network.probe({.from = {kAlice, 1}, .to = lid_of(kBob)});
  network.raise_errors({kRight, 1}, ErrorCounter::symbol_errors, 70'000);
  const auto basic = counters<PortCounters>(Method::get, kRight, 1);
  EXPECT_EQ(basic.transmit_packets(), 3U);
  EXPECT_EQ(basic.transmit_words(), 3U * 72);
  EXPECT_EQ(basic.symbol_errors(), 0xFFFF);
  EXPECT_EQ(counters<PortCountersExtended>(Method::get, kRight, 1).symbol_errors(), 70'000U);
  const auto cleared = counters<PortCounters>(Method::set, kRight, 1, 0x0001);
  EXPECT_EQ(cleared.symbol_errors(), 0);
  EXPECT_EQ(cleared.transmit_packets(), 3U);
}

TEST_F(Agents, AnAliasGuidIsKeptButTheFirstCannotChange) {
  wire::GuidInfo guids;
  guids.set_entry(0, Guid(1));
  guids.set_entry(2, Guid(0xA11A5));
  ASSERT_EQ(set(kBob, 0, guids), Status::ok);
  EXPECT_EQ(get<wire::GuidInfo>(kBob).entry(0), Guid(0x401));
  EXPECT_EQ(get<wire::GuidInfo>(kBob).entry(2), Guid(0xA11A5));
  EXPECT_EQ(set(kBob, 4, guids), Status::invalid_value);
}

TEST_F(Agents, ObserversSeeAppliedSetsAndTamperersChangeReplies) {
  std::vector<PortRef> seen;
  network.observe_sets([&](PortRef entry, const wire::Smp& /*request*/) { seen.push_back(entry); });
  set_state({kRight, 1}, wire::PortState::armed);
  set_state({kRight, 1}, wire::PortState::no_change);
  EXPECT_THAT(seen, testing::ElementsAre(PortRef{kRight, 2}));

  network.tamper_with(kBob, [](wire::Smp& reply) {
    reply.set_data({});
    return true;
  });
  EXPECT_EQ(get<wire::NodeInfo>(kBob), wire::NodeInfo{});
  network.tamper_with(kBob, nullptr);
  network.duplicate_guid(kCarol, kBob);
  EXPECT_EQ(get<wire::NodeInfo>(kBob).node_guid(), Guid(0x500));
  EXPECT_EQ(get<wire::NodeInfo>(kBob).port_guid(), Guid(0x501));
}

TEST_F(Agents, ARandomSetIsAppliedOrChangesNothing) {
  Random random(1);
  std::uint64_t refused = 0;
  for (int round = 0; round < 5000; ++round) {
    if (round % 100 == 0) network.power_cycle();
    wire::Smp smp =
        request(Method::set, static_cast<wire::AttributeId>(random.between(0x10, 0x1C)));
    for (std::size_t i = 20; i < 24; ++i) smp.bytes[i] = random.chance(0.7) ? 0 : random.below(24);
    smp.set_data(settings({kRight, 1}).bytes);
    // The M_Key stays zero.
    for (int i = 0; i < 3; ++i) smp.bytes[random.between(72, 127)] = random.below(256);

    const auto node = static_cast<NodeIndex>(random.between(kRight, kBob));
    const auto state = [&] {
      const Device& device = network.device(node);
      std::vector<wire::PortInfo> ports(device.ports.size());
      std::ranges::transform(device.ports, ports.begin(), &DevicePort::info);
      return std::tuple(ports, device.switch_info, device.unicast_table, device.multicast_table);
    };
    const auto before = state();
    const std::optional<wire::Smp> reply = ask(node, smp);
    if (!reply || reply->smp_status() == Status::ok) continue;
    ++refused;
    ASSERT_TRUE(state() == before) << "round " << round;
  }
  EXPECT_GT(refused, 1000U);
}

}  // namespace
}  // namespace weft::sim
