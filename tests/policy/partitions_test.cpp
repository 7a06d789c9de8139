#include <gmock/gmock.h>

#include <map>

#include "policy/site.hpp"
#include "weft/base/random.hpp"

namespace weft::policy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Partitions, WithoutAFileEveryoneIsAFullMemberOfOneIpoibPartition) {
  const PortPolicy ports(std::make_shared<Policy>(), small_fabric(), at(1));
  for (fabric::NodeIndex node = 0; node < 8; ++node) EXPECT_EQ(keys_at(ports, node), "ffff");
  ASSERT_EQ(ports.groups().size(), 1);
  EXPECT_EQ(to_string(ports.groups()[0].mgid), "ff12:401b:ffff::ffff:ffff");
  EXPECT_EQ(ports.groups()[0].q_key, 0xB1B);
  EXPECT_TRUE(ports.p_keys(PortRef{0, 3}).empty());
}

TEST(Partitions, AnyFileMakesTheDefaultPartitionLimited) {
  const PortPolicy ports = Site().apply("a=0x1: 2=full, 3, 4;");
  EXPECT_EQ(keys_at(ports, 1), "ffff");
  EXPECT_EQ(keys_at(ports, 2), "8001 7fff");
  EXPECT_EQ(keys_at(ports, 3), "0001 7fff");
  EXPECT_TRUE(ports.may_see(at(2), at(3)));
  EXPECT_FALSE(ports.may_see(at(3), at(4)));
  EXPECT_FALSE(ports.may_see(at(2), at(5)));
  EXPECT_TRUE(ports.may_see(at(5), at(1)));
  EXPECT_TRUE(ports.may_see(at(5), at(5)));
  EXPECT_TRUE(ports.groups().empty());
}

TEST(Partitions, TheManagerStaysAFullMemberOfTheDefaultPartition) {
  EXPECT_EQ(keys_at(Site().apply("Default=0x7fff: ALL=limited;"), 1), "ffff");
}

TEST(Partitions, TheLastMentionOfAPortCounts) {
  const PortPolicy ports = Site().apply(
      "a=1, defmember=full: ALL_CAS, 3=limi;\n"
      "a: 4;\n"
      "b=2: 3=full, ALL, ALL_ROUTERS=full, SELF=f, NONE;\n"
      "0x8003: ALL_SWITCHES=both;");
  EXPECT_EQ(keys_at(ports, 0), "0002 8003 7fff");
  EXPECT_EQ(keys_at(ports, 1), "8001 8002 ffff");
  EXPECT_EQ(keys_at(ports, 3), "0001 0002 7fff");
  EXPECT_EQ(keys_at(ports, 4), "0001 0002 7fff");
  EXPECT_EQ(keys_at(ports, 7), "8002 7fff");
}

TEST(Partitions, BothMembershipsNeedTheirOption) {
  Site site{.options = {.allow_both_pkeys = true}};
  const PortPolicy ports = site.apply("a=1: 2=both, 3;");
  EXPECT_EQ(keys_at(ports, 2), "8001 0001 7fff");
  EXPECT_THAT(ports.shared_p_keys(at(2), at(3)), ElementsAre(PKey(0x8001)));
  EXPECT_THAT(ports.shared_p_keys(at(3), at(2)), ElementsAre(PKey(0x0001)));
}

TEST(Partitions, IndexZeroGoesToTheLastPartitionThatAsks) {
  const PortPolicy ports = Site().apply("b=2, indx0: 2, 3, 4; a=1, indx0: 2=full; b=2: 4;");
  EXPECT_EQ(ports.first_p_key(at(2)), PKey(0x8001));
  EXPECT_EQ(ports.first_p_key(at(3)), PKey(0x0002));
  EXPECT_EQ(ports.first_p_key(at(4)), PKey(0x7FFF));
}

TEST(Partitions, MissingKeysAreTheLowestFree) {
  Site site;
  const PortPolicy ports = site.apply("a=1: 2; b: 3; c: 4; b: 5;");
  EXPECT_EQ(keys_at(ports, 3), "0002 7fff");
  EXPECT_EQ(keys_at(ports, 4), "0003 7fff");
  EXPECT_EQ(keys_at(ports, 5), "0002 7fff");
  EXPECT_THAT(site.remarks, ElementsAre(HasSubstr("gets 0x0002"), HasSubstr("gets 0x0003")));
}

TEST(Partitions, GroupsTakeThePartitionsFlags) {
  Site site{.options = {.qos = true}};
  const PortPolicy ports = site.apply(
      "a=0x10, ipoib, mtu=5, rate=7, sl=2:\n"
      "  mgid=ff12:601b::2, sl=1  # routers\n"
      "  mgid=ff12:401b::ffff:ffff\n"
      "  mgid=ff12::1,Q_Key=0xDEADBEEF,mtu=2,scope=5,scope=8,TClass=3,FlowLabel=9\n"
      "  ALL=full;\n"
      "nobody=0x11, ipoib: 0x999;");
  std::vector<std::string> found;
  for (const StandingGroup& g : ports.groups()) {
    found.push_back(fmt::format("{} {} {:x} {} {} {} {} {} {}", g.mgid, g.p_key, g.q_key,
                                wire::bytes_in(g.mtu), g.rate, g.sl, g.traffic_class, g.flow_label,
                                g.hop_limit()));
  }
  EXPECT_THAT(found, ElementsAre("ff12:401b:8010::ffff:ffff 0x8010 b1b 4096 7 2 0 0 0",
                                 "ff12:601b:8010::2 0x8010 b1b 4096 7 1 0 0 0",
                                 "ff15::1 0x8010 deadbeef 512 7 2 3 9 255",
                                 "ff18::1 0x8010 deadbeef 512 7 2 3 9 255"));
  EXPECT_EQ(ports.path({at(2), at(3)})->sl, 2);
}

TEST(Partitions, AServiceLevelNeedsQos) {
  Site site;
  EXPECT_EQ(site.apply("a=1, sl=3: ALL=full;").path({at(2), at(3)})->sl, 0);
  EXPECT_THAT(site.remarks, ElementsAre("partitions.conf:1: sl=3 has no effect while QoS is off."));
}

TEST(Partitions, HowAFileIsSavedDoesNotMatter) {
  const auto clean = Site().read("a=0x1,ipoib:2=full,3;b=0x2:ALL;");
  EXPECT_EQ(clean.value(), Site()
                               .read("\xEF\xBB\xBF# site\r\n\r\na = 0X01 ,\tIPoIB , :\r\n"
                                     " 2 = FULL ,\r\n 3 # c; d\r\n;\r\nb=2 : all ; ;")
                               .value());
}

TEST(Partitions, WhatCouldWidenAccessIsRefused) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"\nstorage=0x10 ALL=full;", ":2: expected ':' before the members of \"storage\"."},
      {"a=1 2=full; b=2: 3;", ":1: expected ':' before the members of \"a\"."},
      {"a=1 mgid=ff12::1;", ":1: expected ':' before the members of \"a\"."},
      {"a=1: 2=full\nb=2: 3=full;", ":2: expected ';' after the members of \"a\""},
      {"a=1: 2\n0x2: 3;", ":2: expected ';' after"},
      {"a=1: ALL=full,\n", ":1: the file ends before the ';'"},
      {"a=1: ALL=;", "a membership is full, limited or both, and not \"\""},
      {"a=1: 2=fulll;", "a membership is"},
      {"a=1, defmember: 2;", "a membership is"},
      {"a=1: A;", "expected a port GUID"},
      {"a=1: ALL_CA;", "Did you mean \"ALL_CAS\"?"},
      {"a=1: 2 3;", "a port GUID must be a number"},
      {"a=1: 0002c90300a1b2c3;", "a port GUID must be a number"},
      {"a=1: 0x10000000000000001;", "a port GUID must be a number"},
      {"a=0x17fff: 2=full;", "must be from 0x1 to 0xffff"},
      {"a=0x8000: 2;", "is not a P_Key"},
      {"a=010: 2;", "octal"},
      {"a=0x1: 2; b=0x8001: 3;", "differ only in the membership bit"},
      {"a: 2;\nb=1: 3;", ":2: P_Key 0x0001 already went to \"a\" on line 1"},
      {"a=1: 2; a=2: 3; a: 4;", "several partitions"},
      {"a=1, ipob: 2;", "Did you mean \"ipoib\"?"},
      {"a=1, ipoib=0: 2;", "takes no value"},
      {"a=1, mtu=9000: 2;", "2048 or 4096 bytes, or a code from 1 to 5"},
      {"a=1, mtu=6: 2;", "or a code from 1 to 5"},
      {"a=1, rate=100: 2;", "For 100 Gb/s, write 100G."},
      {"a=1, rate=15G: 2;", "must be a rate of InfiniBand"},
      {"a=1, rate=100Mb/s: 2;", "must be a rate of InfiniBand"},
      {"a=1, rate=010: 2;", "octal"},
      {"a=1: mgid=fe80::1;", "multicast GID"},
      {"a=1: mgid=ff12:401b:8002::1;", "holds P_Key 0x8002"},
      {"a=1: mgid=ff12:401b::1,mtu=5;", "must have the mtu and rate"},
      {"a=1: mgid=ff12::1; b=2: mgid=ff12::1;", "already belongs to partition 0x0001"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(Site().error(text), HasSubstr(cause)) << text;
}

TEST(Partitions, MtuAndRateAreCodesOrQuantities) {
  const auto codes = [](std::string_view flags) {
    const Policy policy = Site().read(fmt::format("a=1, ipoib, {}: ALL;", flags)).value();
    const StandingGroup& group = policy.partitions.groups.at(0);
    return std::pair<int, int>(static_cast<int>(group.mtu), group.rate);
  };
  EXPECT_EQ(codes("mtu=4096, rate=100G"), std::pair(5, 16));
  EXPECT_EQ(codes("mtu=1k, rate = 2.5 Gb/s"), std::pair(3, 2));
  EXPECT_EQ(codes("mtu=256 bytes, rate=4xHDR"), std::pair(1, 17));
  EXPECT_EQ(codes("mtu=0x2, rate=10"), std::pair(2, 10));
  EXPECT_EQ(codes("rate=10gbps"), std::pair(4, 3));

  Site site;
  const Policy policy =
      site.read(
              "a=1, ipoib, mtu=2048: ALL;",
              "qos-levels\nqos-level\nname: DEFAULT\nsl: 0\nmtu-limit: 1024\nrate-limit: 56 Gb/s\n"
              "end-qos-level\nend-qos-levels")
          .value();
  EXPECT_THAT(site.remarks, testing::ElementsAre(HasSubstr("mtu=2048 is read as mtu=4. OpenSM")));
  EXPECT_EQ(policy.qos.levels.at(0).mtu_limit, wire::Mtu::bytes_1024);
  EXPECT_EQ(policy.qos.levels.at(0).rate_limit, 12);
}

TEST(Partitions, PartitionsOfAllPortsAreLimitedInNumber) {
  std::string text;
  for (int key = 1; key <= 1024; ++key) text += fmt::format("{}: ALL;\n", key);
  EXPECT_EQ(Site().apply(text).p_keys(at(2)).size(), 1025);
  EXPECT_THAT(Site().error(text + "1025: ALL;"), HasSubstr(":1025: at most 1024 partitions"));
}

TEST(Partitions, RandomFilesAgreeWithAPlainModel) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::map<std::pair<unsigned, unsigned>, bool> is_full;  // by adapter and key
    std::string text;
    for (int line = 0; line < 12; ++line) {
      const auto key = static_cast<unsigned>(random.between(0, 2) << 8U | random.between(1, 2));
      const auto who = static_cast<unsigned>(random.between(2, 7));
      const bool full = random.chance(0.3);
      text += fmt::format("{}: {}={};\n", key, who == 7 ? "ALL_CAS" : std::to_string(who),
                          full ? "full" : "limited");
      for (unsigned node = 2; node <= 6; ++node) {
        if (who == 7 || who == node) is_full[{node, key}] = full;
      }
    }
    const PortPolicy ports = Site().apply(text);
    for (unsigned a = 2; a <= 6; ++a) {
      for (unsigned b = a + 1; b <= 6; ++b) {
        std::size_t shared = 0;
        for (const unsigned key : {0x1, 0x2, 0x101, 0x102, 0x201, 0x202}) {
          const bool talk = is_full.contains({a, key}) && is_full.contains({b, key}) &&
                            (is_full[{a, key}] || is_full[{b, key}]);
          shared += talk ? 1 : 0;
          ASSERT_EQ(ports.path({at(a), at(b), PKey(key)}).has_value(), talk);
        }
        ASSERT_EQ(ports.shared_p_keys(at(a), at(b)).size(), shared);
        ASSERT_EQ(ports.may_see(at(b), at(a)), shared > 0);
        ASSERT_EQ(ports.path({at(a), at(b)}).has_value(), shared > 0);
      }
    }
  }
}

}  // namespace
}  // namespace weft::policy
