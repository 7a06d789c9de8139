#include <gmock/gmock.h>

#include "sim/test_bench.hpp"
#include "weft/base/text.hpp"
#include "weft/mad/message.hpp"
#include "weft/sim/hosts/linux_hosts.hpp"

namespace weft::sim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// Bob behaves like Linux, and alice stands in for the SA.
class Hosts : public TestBench {
 protected:
  Hosts() {
    mad::Registration registration{.mgmt_class = wire::MgmtClass::sa, .class_version = 2};
    registration.methods.set();
    sa_agent = alice->register_agent(registration, sa).value();
  }

  /// Echoes every request until no more come. Returns each as "METHOD MASK MGID".
  std::vector<std::string> serve(wire::Status status = wire::Status::ok) {
    std::vector<std::string> seen;
    for (scheduler.run_for(1ms); !sa.items.empty(); scheduler.run_for(1ms)) {
      for (const Inbox::Item& item : std::exchange(sa.items, {})) {
        const mad::Message message = mad::decode_message(item.from, item.bytes);
        const bool is_group = message.header.attribute_id() == wire::McMemberRecord::kId;
        seen.push_back(
            fmt::format("{:x} {:x} {}", static_cast<int>(message.header.method()),
                        message.class_header_as<wire::SaHeader>().component_mask(),
                        is_group ? message.data_as<wire::McMemberRecord>().mgid() : Gid{}));
        wire::Smp reply = item.smp();
        reply.set_method(*wire::response_method(message.header));
        reply.set_status(status);
        EXPECT_TRUE(alice->send(sa_agent, item.from, reply.bytes, {}));
      }
    }
    return seen;
  }

  Inbox sa;
  mad::AgentId sa_agent;
  LinuxHosts hosts{network};
};

TEST_F(Hosts, JoinAndResolveWithTheMasksOfLinuxOnceActive) {
  hosts.start({.ipv6 = true, .paths = 1}, kBob);
  EXPECT_THAT(serve(), IsEmpty());
  bring_up();
  EXPECT_FALSE(hosts.summary().is_settled());
  EXPECT_THAT(serve(), ElementsAre("2 10083 ff12:401b:ffff::ffff:ffff", "2 173f7 ff12:401b:ffff::1",
                                   "2 173f7 ff12:601b:ffff::1",
                                   "2 173f7 ff12:601b:ffff::1:ff00:401", "1 340c ::"));
  EXPECT_TRUE(hosts.summary().is_settled());

  hosts.at(PortRef{kBob, 1})
      .resolve({}, kDefaultPartition, LinuxHost::Resolver::rdma_cm, [](auto&) {});
  EXPECT_THAT(serve(), ElementsAre("1 780f ::"));
  scheduler.run_for(1s);
  EXPECT_THAT(serve(), ElementsAre("1 0 ::")) << "ClassPortInfo";
}

TEST_F(Hosts, RepeatAQueryElevenTimesAndBackOff) {
  bring_up();
  hosts.start({}, kBob);
  const auto joins = [this] {
    return std::ranges::count_if(sa.items, [](const Inbox::Item& item) {
      return item.smp().attribute_id() == wire::McMemberRecord::kId;
    });
  };
  scheduler.run_for(4200ms);
  EXPECT_EQ(joins(), 11);
  EXPECT_EQ(sa.items[0].bytes, sa.items[1].bytes);
  scheduler.run_for(200ms);
  EXPECT_EQ(joins(), 12);
  serve(wire::sa_status::kInvalidRequest);
  EXPECT_THAT(hosts.at(PortRef{kBob, 1}).groups().begin()->second.failure->message,
              testing::HasSubstr("0x0200"));
  scheduler.run_for(1900ms);
  EXPECT_EQ(joins(), 0);
  scheduler.run_for(200ms);
  EXPECT_EQ(joins(), 1);
}

TEST_F(Hosts, RejoinOnClientReregisterAndNotOnOtherSets) {
  bring_up();
  hosts.start({}, kBob);
  const std::vector<std::string> first = serve();
  wire::PortInfo info = settings({kBob, 1});
  ASSERT_EQ(set_port({kBob, 1}, info), wire::Status::ok);
  EXPECT_THAT(serve(), IsEmpty());
  info.set_client_reregister(true);
  ASSERT_EQ(set_port({kBob, 1}, info), wire::Status::ok);
  EXPECT_EQ(serve(), first);
  EXPECT_FALSE(get<wire::PortInfo>(kBob).client_reregister());
}

TEST_F(Hosts, FollowTheirPartitions) {
  bring_up();
  hosts.start({}, kBob);
  serve();
  set_p_keys({kBob, 1}, {0xFFFF, 0x0005});
  EXPECT_THAT(serve(),
              ElementsAre("2 10083 ff12:401b:8005::ffff:ffff", "2 173f7 ff12:401b:8005::1"));
  hosts.at(PortRef{kBob, 1}).join(*parse_gid("ff12::9"), PKey(5));
  EXPECT_THAT(serve(), ElementsAre("2 173f7 ff12::9"));
  set_p_keys({kBob, 1}, {0xFFFF});
  EXPECT_THAT(serve(), UnorderedElementsAre("15 10003 ff12:401b:8005::ffff:ffff",
                                            "15 10003 ff12:401b:8005::1", "15 10003 ff12::9"));
  hosts.stop();
  EXPECT_EQ(serve().size(), 2U);
}

}  // namespace
}  // namespace weft::sim
