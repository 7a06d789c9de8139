#include "weft/sim/script/console.hpp"

#include <gmock/gmock.h>

#include "sim/test_bench.hpp"
#include "support/recording_log.hpp"
#include "weft/base/random.hpp"

namespace weft::sim {
namespace {

using testing::HasSubstr;

class Actions : public TestBench {
 public:
  explicit Actions(std::uint64_t seed = 1) : TestBench({.seed = seed}) { bring_up(); }

  void TestBody() override {}

  /// What it reported, or its error.
  std::string act(const std::vector<std::string>& words) {
    const Result<Report> report = console.run(words);
    return report ? report->text : report.error().message;
  }

  std::string play(std::string_view text) {
    Result<Scenario> scenario = console.read_scenario(LineReader("faults.txt", text));
    if (!scenario) return scenario.error().message;
    console.play(std::move(*scenario));
    return {};
  }

  bool is_up(PortRef port) const { return network.port(port).link_is_up(); }

  /// Which of many queries get an answer on a bad fabric.
  std::string history() {
    play("0 lose 30%\n20ms flap right 1 10ms 3\n+50ms duplicate 0.5 left");
    std::string answers;
    for (int i = 0; i < 100; ++i) {
      answers += ask(kBob, request(wire::Method::get, wire::NodeInfo::kId)) ? 'y' : 'n';
    }
    return answers;
  }

  test::RecordingLog log;
  Console console{network, scheduler, log};
};

TEST_F(Actions, CablesCanBePulledMovedAndPutBack) {
  EXPECT_EQ(act({"unlink", "right"}), "");
  EXPECT_FALSE(is_up({kBob, 1}) || is_up({kLeft, 4}));
  EXPECT_EQ(act({"relink", "right"}), "");
  EXPECT_TRUE(is_up({kBob, 1}) && is_up({kLeft, 4}));
  EXPECT_EQ(act({"move", "right", "1", "left", "7"}), "");
  EXPECT_EQ(network.topology().port({kBob, 1}).peer, (PortRef{kLeft, 7}));
  EXPECT_EQ(act({"relink", "right", "1"}), "bob port 1 is cabled to left port 7; unlink it first");
}

TEST_F(Actions, TrafficIsCountedAlongTheRoute) {
  const auto sent = [&](PortRef port) { return 4.0 * network.port(port).sent.words; };
  constexpr double kMads = 1e5;
  EXPECT_EQ(act({"traffic", "alice", "bob", "8GB"}), "");
  for (const PortRef out : network.probe({.from = {kAlice, 1}, .to = lid_of(kBob)}).trail) {
    EXPECT_NEAR(sent(out), 8e9, kMads);
    EXPECT_NEAR(4.0 * network.port(out).peer->received.words, 8e9, kMads);
    EXPECT_NEAR(network.port(out).sent.unicast_packets, 8e9 / 4096, 100);
  }
  EXPECT_LT(sent({kRight, 3}) + sent({kBob, 1}), kMads);

  EXPECT_EQ(act({"traffic", "carol", "bob", "80Gb/s"}), "");
  scheduler.run_for(2001ms);
  EXPECT_NEAR(sent({kCarol, 1}), 20e9, kMads);
  EXPECT_EQ(act({"unlink", "bob"}), "");
  scheduler.run_for(1s);
  EXPECT_NEAR(sent({kCarol, 1}), 20e9, kMads) << "a flow that is dropped stalls";
  EXPECT_THAT(act({"traffic", "all", "1GB"}), testing::IsEmpty()) << "bob has no cable";
  EXPECT_THAT(act({"traffic", "alice", "bob", "1GB"}), HasSubstr("the link is down"));
}

TEST_F(Actions, FlowsShareALinkThatTheyWouldOverfill) {
  EXPECT_EQ(act({"traffic", "alice", "bob", "400Gb/s"}), "");
  EXPECT_EQ(act({"traffic", "carol", "bob", "400Gb/s"}), "");
  scheduler.run_for(1001ms);
  EXPECT_EQ(act({"traffic", "stop"}), "");
  scheduler.run_for(1s);
  EXPECT_NEAR(4.0 * network.port({kBob, 1}).received.words, kRate.data_gbps() * 1e9 / 8, 1e5);
}

TEST_F(Actions, WhatRunsOnHostsIsCheckedFirst) {
  EXPECT_THAT(act({"traffic", "alice", "bob", "10"}), HasSubstr("such as 10GB"));
  EXPECT_THAT(act({"traffic", "alice", "bob", "infGB"}), HasSubstr("up to 1000TB"));
  EXPECT_THAT(act({"traffic", "bob", "bob", "1GB"}), HasSubstr("two ports"));
  EXPECT_THAT(act({"reload-driver", "left"}), HasSubstr("left is not a host"));
  EXPECT_THAT(act({"devices", "bob", "functions=201"}), HasSubstr("up to 200"));
  EXPECT_THAT(act({"devices", "bob", "token-ring"}), HasSubstr("did not expect"));
}

TEST_F(Actions, APortThatIsLeftOutFollowsTheCable) {
  EXPECT_EQ(play("0 move bob 1 bob 2\n1s degrade bob 1x\n1s probe bob alice"), "");
  scheduler.run_for(2s);
  EXPECT_EQ(network.port({kBob, 2}).rate.width, wire::LinkWidth::x1);
  EXPECT_EQ(log.count("bob port 2"), 1U);
  EXPECT_EQ(act({"probe", "alice", "bob"}), "bob port 2 has no LID.\n");
  act({"unlink", "bob"});
  EXPECT_EQ(act({"link", "bob", "left", "7"}), "");
  EXPECT_TRUE(is_up({kBob, 2}));
}

TEST_F(Actions, APortGuidMeansThatPort) {
  const std::string second = fmt::format("{}", network.port({kBob, 2}).guid);
  EXPECT_THAT(act({"probe", second, "alice"}), HasSubstr("Dropped at bob port 2"));
  EXPECT_EQ(act({"link", second, "left", "7"}), "");
  EXPECT_THAT(act({"degrade", "bob", "1x"}), HasSubstr("say which port"));
  EXPECT_EQ(act({"degrade", second, "1x"}), "");
  EXPECT_EQ(network.port({kBob, 2}).rate.width, wire::LinkWidth::x1);
  EXPECT_EQ(act({"unlink", second}), "");
  EXPECT_TRUE(is_up({kBob, 1}) && !is_up({kBob, 2}));
}

TEST_F(Actions, ZeroEndsAnImpairmentWhereverItWasSet) {
  act({"lose", "50%", "right", "1"});
  act({"duplicate", "50%", "right"});
  act({"delay", "1s", "right", "1"});
  act({"lose", "0"});
  EXPECT_EQ(network.impairment({kRight, 1}).loss, 0);
  EXPECT_EQ(network.impairment({kRight, 1}).delay, 1s);
  act({"delay", "0"});
  EXPECT_EQ(network.impairment({kRight, 1}).delay, 0s);
  act({"duplicate", "0", "bob"});
  EXPECT_EQ(network.impairment({kRight, 1}).duplication, 0);
  EXPECT_EQ(network.impairment({kRight, 2}).duplication, 0.5);
  act({"duplicate", "0"});
  EXPECT_EQ(network.impairment({kRight, 2}).duplication, 0);
}

TEST_F(Actions, MistakesAreNamed) {
  EXPECT_THAT(act({"unlink", "lfet"}), HasSubstr("Did you mean \"left\"?"));
  EXPECT_THAT(act({"unlink", "rihgt"}), HasSubstr("Did you mean \"right\"?"));
  EXPECT_THAT(act({"unlnk", "right"}), HasSubstr("Did you mean \"unlink\""));
  EXPECT_THAT(act({"unlink", "right", "21"}),
              HasSubstr("right has no port 21; its ports are 1 to 20"));
  EXPECT_THAT(act({"unlink", "right", "9"}), HasSubstr("right port 9 has no cable"));
  EXPECT_THAT(act({"unlink", "right", "one"}), HasSubstr("did not expect \"one\""));
  EXPECT_THAT(act({"flap", "right"}), HasSubstr("say which port"));
  EXPECT_THAT(act({"lose", "5"}), HasSubstr("such as 5% or 0.05"));
  EXPECT_THAT(act({"errors", "bob", "symbol_eror"}), HasSubstr("\"symbol_error\""));
  EXPECT_TRUE(is_up({kRight, 1}));
}

TEST_F(Actions, AProbeReportsInWords) {
  act({"misroute", "right", "4", "4"});
  EXPECT_EQ(
      act({"probe", "alice", "bob"}),
      "alice port 1 -> left port 1\n"
      "left port 2 -> right port 2\n"
      "right port 4 -> left port 4\n"
      "Dropped at left port 4: the routes to LID 4 form a loop, and it has been here before.\n");
}

TEST_F(Actions, AScenarioKeepsItsTimes) {
  EXPECT_EQ(
      play("\xEF\xBB\xBF# A bad day\r\n\r\n2s  RELINK 'bob'\r\n1s\tunlink \"bob\" 1 # ouch\r\n"
           "+1500ms flap carol 1 1s 2\r\n"),
      "");
  std::string states;
  scheduler.run_for(250ms);
  for (int i = 0; i < 10; ++i, scheduler.run_for(500ms)) {
    states += !is_up({kBob, 1}) ? 'b' : !is_up({kCarol, 1}) ? 'c' : '-';
  }
  EXPECT_EQ(states, "--bb-c-c--");
  EXPECT_EQ(log.count("At 2.5 s: flap carol"), 1U);
}

TEST_F(Actions, ABadScenarioIsRefusedWhole) {
  EXPECT_THAT(play("0 unlink bob\nsoon relink bob"),
              HasSubstr("faults.txt:2: a line starts with a time"));
  EXPECT_THAT(play("0 unlink bob\n\n1s reboot 'bob"), HasSubstr("faults.txt:3: a quote"));
  EXPECT_THAT(play("# nothing"), HasSubstr("holds no action"));
  scheduler.run();
  EXPECT_TRUE(is_up({kBob, 1}));
}

TEST(Replay, TheSameSeedGivesTheSameRun) {
  EXPECT_EQ(Actions(7).history(), Actions(7).history());
  EXPECT_NE(Actions(7).history(), Actions(8).history());
}

TEST_F(Actions, AnyWordsLeaveBothEndsOfEachCableInStep) {
  const std::vector<std::string> verbs{"unlink",    "relink",         "link",     "move",
                                       "flap",      "degrade",        "restore",  "reboot",
                                       "power-off", "power-on",       "watchdog", "misroute",
                                       "probe",     "duplicate-guid", "errors"};
  const std::vector<std::string> nodes{"left", "right", "bob", "carol"};
  const std::vector<std::string> others{"0", "1", "2", "3", "4", "20", "1x", "5ms", "0xc000", ""};
  Random random(1);
  for (int round = 0; round < 5000; ++round) {
    std::vector words{verbs[random.below(verbs.size())]};
    for (std::uint64_t i = 0, count = random.below(5); i < count; ++i) {
      const auto& choices = (i % 2 == 0) == random.chance(0.8) ? nodes : others;
      words.push_back(choices[random.below(choices.size())]);
    }
    act(words);
    scheduler.run_for(1ms);
    for (NodeIndex node = kAlice; node <= kCarol; ++node) {
      for (const DevicePort& port : std::span(network.device(node).ports).subspan(1)) {
        ASSERT_TRUE(!port.peer || port.peer->peer == &port) << round;
        ASSERT_EQ(port.link_is_up(), port.peer && port.peer->link_is_up()) << round;
      }
    }
  }
}

}  // namespace
}  // namespace weft::sim
