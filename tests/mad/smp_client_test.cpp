#include "weft/mad/smp_client.hpp"

#include <map>

#include "mad/scripted_client.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/notice.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::mad {
namespace {

/// Devices that echo each SMP after a round trip, by LID.
class SmpPacing : public testing::Test {
 protected:
  static constexpr Duration kRoundTrip = 100us;

  void ask(int lid, wire::AttributeId attribute = wire::PortInfo::kId, std::uint32_t modifier = 0) {
    smps->submit(Lid(lid), Method::get, attribute, modifier, {},
                 [this](const Reply<wire::ByteSpan>& reply) {
                   reply ? void(++answered) : failures.push_back(reply.error());
                 });
  }

  void ask_many(int devices, int each) {
    for (int lid = 1; lid <= devices; ++lid) {
      for (int i = 0; i < each; ++i) ask(lid, wire::PortInfo::kId, i);
    }
  }

  void open_window() {
    ask_many(100, 2);
    run();
    answered = 0;
  }

  /// Returns how long it took until `left` requests were pending.
  Duration run(std::size_t left = 0) {
    const TimePoint start = clock.now();
    while (smps->pending() > left) {
      if (port.sent.empty()) clock.run_until([&] { return !port.sent.empty(); }, 10ms);
      const auto round = port.take_sent();
      clock.run_for(kRoundTrip);
      for (std::size_t place = 0; place < round.size(); ++place) {
        auto smp = wire::decode<wire::Smp>(round[place].bytes);
        if (is_lost(round[place].to.remote_lid, smp, place)) continue;
        smp.set_method(Method::get_response);
        port.inject(round[place].to, smp.bytes);
      }
    }
    return clock.now() - start;
  }

  sim::VirtualScheduler clock;
  test::ScriptedPort port;
  std::function<bool(Lid, const wire::Smp&, std::size_t place)> is_lost = [](auto&&...) {
    return false;
  };
  std::size_t answered = 0;
  std::vector<Failure> failures;
  std::unique_ptr<SmpClient> smps = SmpClient::open(port, clock).value();
};

TEST_F(SmpPacing, KeepsToBothWindowsAndToEachDevicesOrder) {
  ask_many(100, 10);
  std::map<Lid, std::uint32_t> next;
  std::map<Lid, int> in_round;
  std::size_t widest = 0;
  is_lost = [&](Lid lid, const wire::Smp& smp, std::size_t place) {
    if (place == 0) in_round.clear();
    EXPECT_LE(++in_round[lid], 2);
    EXPECT_EQ(smp.attribute_modifier(), next[lid]++);
    widest = std::max(widest, place + 1);
    return false;
  };
  EXPECT_EQ(port.sent.size(), 4U);
  // The window doubles in each of the first four.
  EXPECT_LE(run(), (4 + 15) * kRoundTrip);
  EXPECT_EQ(widest, 64U);
  EXPECT_EQ(answered, 1000U);
  EXPECT_EQ(smps->counters().gets, 1000U);
  EXPECT_EQ(clock.pending(), 0U);
}

TEST_F(SmpPacing, RandomLossCostsNoAnswerAndLeavesTheWindowOpen) {
  Random random(1);
  is_lost = [&](auto&&...) { return random.chance(0.05) || random.chance(0.05); };
  ask_many(2000, 10);
  // If each loss held its place for a whole timeout, this would take over 8 s.
  EXPECT_LT(run(), 3s);
  EXPECT_EQ(answered, 20'000U);
  EXPECT_EQ(smps->window(), 64U);
}

TEST_F(SmpPacing, CongestionShrinksTheWindowUntilItEnds) {
  is_lost = [](Lid, const wire::Smp&, std::size_t place) { return place >= 16; };
  ask_many(1000, 20);
  run();
  EXPECT_LE(smps->window(), 32U);
  EXPECT_EQ(answered, 20'000U);
  is_lost = [](auto&&...) { return false; };
  for (int sweep = 0; sweep < 15; ++sweep) {
    clock.run_for(1s);
    ask_many(100, 6);
    run();
  }
  EXPECT_EQ(smps->window(), 64U);
}

TEST_F(SmpPacing, ASwampedDeviceGetsOneRequestAtATimeForAWhile) {
  int losses = 2;
  ask(1, 1);
  is_lost = [&](Lid, const wire::Smp& smp, std::size_t) {
    return smp.attribute_id() == 1 && losses-- > 0;
  };
  for (int i = 0; i < 6000; ++i) ask(1);
  while (losses >= 0) run(smps->pending() - 1);
  EXPECT_EQ(run(smps->pending() - 6), 6 * kRoundTrip);
  run(smps->pending() - 6);
  EXPECT_EQ(run(smps->pending() - 6), 3 * kRoundTrip);
}

TEST_F(SmpPacing, NeverAwaitsAsManyResponsesAsNewerKernelsAllow) {
  open_window();
  ask_many(500, 1);
  clock.run_for(190ms);
  EXPECT_GT(port.sent.size(), 64U);
  EXPECT_LT(port.sent.size(), 128U);
}

TEST_F(SmpPacing, ADeadDeviceFailsFastAndHoldsNobodyUp) {
  open_window();
  is_lost = [](Lid lid, auto&&...) { return lid <= Lid(3); };
  ask_many(100, 50);
  EXPECT_LT(run(150), 10ms);
  EXPECT_EQ(answered, 97U * 50);
  EXPECT_LT(run(), 3100ms);
  EXPECT_EQ(smps->counters().timeouts, 150U);
  EXPECT_EQ(smps->window(), 64U);
}

TEST_F(SmpPacing, AnIgnoredAttributeDoesNotCondemnTheDevice) {
  is_lost = [](Lid, const wire::Smp& smp, std::size_t) {
    return smp.attribute_id() == wire::MlnxPortInfo::kId;
  };
  for (int i = 0; i < 4; ++i) ask(1, wire::MlnxPortInfo::kId);
  ask_many(1, 5);
  run();
  EXPECT_EQ(answered, 5U);
  EXPECT_EQ(failures.size(), 4U);
}

TEST_F(SmpPacing, AnAnswerThatNamesNobodyDoesNotSettleWhoIsThere) {
  // The echo of a NodeInfo names another port than this.
  SmpTarget target(Lid(1));
  target.port = Guid(0x101);
  const auto send = [&](Method method) {
    smps->submit(target, method, wire::PortInfo::kId, 0, {}, [this](const auto& reply) {
      reply ? void(++answered) : failures.push_back(reply.error());
    });
    run();
  };
  send(Method::get);
  target.is_in_doubt = true;
  send(Method::set);
  EXPECT_EQ(answered, 1U);
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_EQ(failures[0].detail, "another node answers in its place");
}

TEST_F(SmpPacing, TellsFailuresApart) {
  const auto outcome_of = [&](auto damage, std::size_t size = wire::kMadSize) {
    std::string outcome = "none";
    smps->get<wire::NodeInfo>(wire::DirectedPath().then(1), 0,
                              [&](const Reply<wire::NodeInfo>& reply) {
                                outcome = reply ? "ok" : to_string(reply.error());
                              });
    auto smp = wire::decode<wire::Smp>(port.take_sent().at(0).bytes);
    smp.set_method(Method::get_response);
    smp.set_returning(true);
    damage(smp);
    port.inject({}, std::span(smp.bytes).first(size));
    return outcome;
  };
  EXPECT_EQ(outcome_of([](wire::Smp&) {}), "ok");
  EXPECT_EQ(outcome_of([](wire::Smp& smp) { smp.set_smp_status(wire::Status::invalid_value); }),
            "refused with status 0x001c (invalid value)");
  EXPECT_EQ(outcome_of([](wire::Smp& smp) { smp.set_attribute_id(0x15); }),
            "malformed reply (attribute 0x0015 for 0x0011)");
  EXPECT_EQ(outcome_of([](wire::Smp& smp) { smp.set_attribute_modifier(2); }),
            "malformed reply (modifier 0x2 for 0x0)");
  EXPECT_EQ(outcome_of([](wire::Smp& smp) { smp.set_returning(false); }),
            "malformed reply (the direction bit is clear)");
  EXPECT_EQ(outcome_of([](wire::Smp&) {}, 100), "malformed reply (cut short)");

  port.refuses = true;
  ask(1);
  EXPECT_TRUE(failures.empty());
  clock.run();
  EXPECT_EQ(to_string(failures.at(0)), "could not send (the port refuses)");
}

TEST_F(SmpPacing, CancellingRunsTheCallbacksAndDestroyingDoesNot) {
  ask_many(50, 5);
  smps->cancel_all();
  EXPECT_EQ(failures.size(), 250U);
  EXPECT_EQ(smps->pending() + clock.pending(), 0U);

  failures.clear();
  smps->get<wire::NodeInfo>(Lid(1), 0, [this](const auto&) { smps.reset(); });
  ask_many(50, 5);
  clock.run();
  EXPECT_TRUE(!smps && failures.empty());
}

TEST_F(SmpPacing, AnswersSmInfoAndRepressesTraps) {
  wire::SmInfo info;
  info.set_priority(9);
  smps.reset();
  smps = SmpClient::open(port, clock, {}, [&](const SmpRequest& request) {
           request.smp.method() == Method::trap ? smps->repress(request, Secret(4))
                                                : smps->respond(request, info);
         }).value();
  wire::Smp smp;
  smp.set_base_version(1);
  smp.set_class_version(1);
  smp.set_method(Method::get);
  smp.set_attribute_id(wire::SmInfo::kId);
  smp.direct_along(wire::DirectedPath().then(3));
  port.inject({.remote_lid = kPermissiveLid, .remote_qp = kSmpQp}, smp.bytes);
  auto sent = wire::decode<wire::Smp>(port.take_sent().at(0).bytes);
  EXPECT_TRUE(sent.returning() && sent.initial_path()[1] == 3);
  EXPECT_EQ(wire::decode<wire::SmInfo>(sent.data()), info);

  smp.set_mgmt_class(MgmtClass::smp);
  smp.set_method(Method::trap);
  smp.set_attribute_id(wire::Notice::kId);
  smp.set_data(test::seeded_bytes(64));
  port.inject({.remote_lid = Lid(5), .remote_qp = kSmpQp}, smp.bytes);
  EXPECT_EQ(port.sent.at(0).to.remote_lid, Lid(5));
  sent = wire::decode<wire::Smp>(port.sent[0].bytes);
  EXPECT_EQ(sent.method(), Method::trap_repress);
  EXPECT_EQ(sent.m_key(), Secret(4));
  EXPECT_TRUE(std::ranges::equal(sent.data(), smp.data()));
}

}  // namespace
}  // namespace weft::mad
