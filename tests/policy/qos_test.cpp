#include <gmock/gmock.h>

#include "policy/site.hpp"

namespace weft::policy {
namespace {

using testing::HasSubstr;
using Cause = PathRefusal::Cause;

constexpr std::string_view kTenants =
    "Default: ALL=full; red=1, sl=9: 2=full, 3=full; blue=2: 4=full, 5=full;";

constexpr std::string_view kFullPolicy = R"(qos-match-rules
  qos-match-rule
    use: to storage
    destination: storage
    service-id: 0x10-0x1f, 0x40
    qos-level-name: Bulk
  end-qos-match-rule
  qos-match-rule
    source: Red ones, Blue
    destination: Others
    qos-level-name: slow
  end-qos-match-rule
  qos-match-rule
    qos-class: 7-9,11
    qos-level-name: slow
  end-qos-match-rule
end-qos-match-rules
port-groups
  port-group
    name: Storage
    port-guid: 0x3
    port-name: node5 HCA-1/P1
  end-port-group
  port-group
    name: Red ones
    partition: red
  end-port-group
  port-group
    name: "Blue"
    pkey: 0x8002
  end-port-group
  port-group
    name: Others
    node-type: ROUTER, SELF
  end-port-group
end-port-groups
qos-levels
  qos-level
    name: DEFAULT
  end-qos-level
  qos-level
    name: bulk
    sl: 1
    mtu-limit: 4
    rate-limit: 5
    packet-life: 8
    pkey: 2
  end-qos-level
  qos-level
    name: slow
    sl: 2
  end-qos-level
end-qos-levels
qos-ulps
  any, service-id 0x10 : 5
end-qos-ulps
)";

PortPolicy with_qos(std::string_view rules) {
  return Site{.options = {.qos = true}}.apply(kTenants, rules);
}

TEST(Qos, TheFirstRuleThatMatchesSetsTheTerms) {
  const PortPolicy ports = with_qos(kFullPolicy);
  const PathTerms terms = ports.path({at(4), at(5), {}, 0x10}).value();
  EXPECT_EQ(terms.rule, "qos-policy.conf:2 (to storage)");
  EXPECT_EQ(terms.p_key, PKey(0x8002));
  EXPECT_EQ(terms.sl, 1);
  EXPECT_EQ(terms.mtu_limit, wire::Mtu::bytes_2048);
  EXPECT_EQ(terms.rate_limit, 5);
  EXPECT_EQ(terms.packet_life, 8);
  EXPECT_EQ(ports.path({at(5), at(4), {}, 0x10})->sl, 5);
}

TEST(Qos, EveryConditionOfARuleMustBeMet) {
  const PortPolicy ports = with_qos(kFullPolicy);
  EXPECT_EQ(ports.path({at(2), at(7)})->sl, 2);
  EXPECT_EQ(ports.path({at(5), at(1)})->sl, 2);
  EXPECT_EQ(ports.path({at(6), at(7)})->sl, 0);
  EXPECT_EQ(ports.path({at(2), at(6)})->sl, 0);
  EXPECT_EQ(ports.path({at(2), at(6), {}, {}, 9})->sl, 2);
  EXPECT_EQ(ports.path({at(2), at(6), {}, {}, 10})->rule, "qos-policy.conf:38 (DEFAULT)");
}

TEST(Qos, ALevelWithoutAnSlLeavesItToTheQueryThenThePartition) {
  const PortPolicy ports = with_qos(kFullPolicy);
  EXPECT_EQ(ports.path({at(2), at(3)})->sl, 9);
  EXPECT_EQ(ports.path({at(2), at(3), PKey(0xFFFF)})->sl, 0);
  EXPECT_EQ(ports.path({.source = at(2), .destination = at(3), .sl = 4})->sl, 4);
  EXPECT_EQ(ports.path({at(2), at(3)})->packet_life, 18);
  EXPECT_EQ(ports.path({at(2), at(2)})->packet_life, 0);
}

TEST(Qos, RefusalsNameTheirCause) {
  const PortPolicy ports = with_qos(kFullPolicy);
  EXPECT_EQ(ports.path({at(2), at(3), {}, 0x40}).error().cause, Cause::partition_not_in_level);
  EXPECT_EQ(ports.path({at(2), at(4), PKey(1)}).error().cause, Cause::no_shared_partition);
  EXPECT_EQ(ports.path({.source = at(2), .destination = at(7), .sl = 3}).error().cause,
            Cause::sl_not_in_level);

  Site site{.options = {.qos = true}};
  site.options.lanes[static_cast<std::size_t>(PortKind::switch_external)].lane_of_sl[9] = kDropLane;
  EXPECT_EQ(site.apply(kTenants).path({at(2), at(3)}).error().cause, Cause::sl_is_dropped);
}

TEST(Qos, ShorthandsStandForServiceIdsPartitionsAndPorts) {
  const PortPolicy ports = with_qos(R"(qos-ulps
    default : 14
    sdp, port-num 30000, 10-20 : 1
    SDP : 2
    rds : 3
    iser, port-num 900 : 4
    iser : 5
    ipoib, pkey 0x8001 : 6
    ipoib : 7
    any, pkey 2 : 8
    srp, target-port-guid 0x5 : 9
    any, source-port-guid 0x4-0x5 : 10
    any, source-target-port-guid 0x6 : 11
  end-qos-ulps)");
  const std::pair<std::uint64_t, int> services[] = {
      {0x1'7530, 1},   {0x1'000F, 1},   {0x1'FFFF, 2}, {0x106'48CA, 3},
      {0x106'0384, 4}, {0x106'0CBC, 5}, {0x2'0000, 14}};
  for (const auto& [id, sl] : services) EXPECT_EQ(ports.path({at(2), at(3), {}, id})->sl, sl) << id;
  EXPECT_EQ(ports.path({at(2), at(3), PKey(1)})->sl, 6);
  EXPECT_EQ(ports.path({at(2), at(3), PKey(0xFFFF)})->sl, 7);
  EXPECT_EQ(ports.path({at(4), at(5), PKey(0x8002)})->sl, 8);
  EXPECT_EQ(ports.path({at(2), at(5)})->sl, 9);
  EXPECT_EQ(ports.path({at(5), at(2)})->sl, 10);
  EXPECT_EQ(ports.path({at(2), at(4)})->sl, 14);
  EXPECT_EQ(ports.path({at(6), at(2)})->sl, 11);
  EXPECT_EQ(ports.path({at(2), at(6)})->sl, 11);
}

TEST(Qos, BrokenFilesNameTheLineAndTheCause) {
  const auto level = [](std::string_view body) {
    return fmt::format("qos-levels\nqos-level\n{}\nend-qos-level\nend-qos-levels", body);
  };
  const auto rule = [&](std::string_view body) {
    return fmt::format(
        "qos-match-rules\nqos-match-rule\n{}\nend-qos-match-rule\n"
        "end-qos-match-rules\n{}",
        body, level("name: default"));
  };
  const std::pair<std::string, std::string_view> cases[] = {
      {"qos-ulp", ":1: expected a section"},
      {"\nqos-ulps\ndefault : 0", ":2: the file ends before end-qos-ulps"},
      {"qos-ulps\nrds : 1\nend-qos-ulps", "there is no default"},
      {"qos-ulps\ndefault : 16", ":2: an SL must be from 0 to 15"},
      {"qos-ulps\nany : 1", ":2: any takes pkey"},
      {"qos-ulps\nsdp, port-num : 1", ":2: port-num needs a value"},
      {"qos-ulps\nlustre : 1", ":2: \"lustre\" is not a protocol"},
      {"qos-levels\nqos-level\nend-qos-levels", ":3: expected \"field: value\" or end-qos-level"},
      {level("sl: 1"), ":2: this entry needs a \"name:\""},
      {level("name: a\nend-qos-level\nqos-level\nname: A"), ":5: an earlier entry"},
      {level("mtu-limt: 1"), "Did you mean \"mtu-limit\"?"},
      {rule("source: ,"), ":3: source needs a value"},
      {rule("source: nobody"), ":3: no port-group is called \"nobody\""},
      {rule("qos-level-name: defualt"), "Did you mean \"default\"?"},
      {rule("pkey: 1"), ":2: this rule needs"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Site().error("", text), HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace weft::policy
