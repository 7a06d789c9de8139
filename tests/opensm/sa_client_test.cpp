// The SA client against OpenSM. system/query_test.sh runs this on a simulated node.

#include "weft/mad/sa_client.hpp"

#include <gtest/gtest.h>

#include "weft/host/umad_port.hpp"
#include "weft/mad/blocking.hpp"

namespace weft::mad {
namespace {

using namespace std::chrono_literals;
using wire::McMemberRecord;
using wire::PathRecord;
using wire::ServiceRecord;

/// Only a generated fabric has this port, so these tests cannot reach a real one.
constexpr Guid kSimulatedPort{0x0200'0001'0000'0011};

class AgainstOpenSm : public testing::Test {
 protected:
  template <class Record>
  std::vector<Record> table(const wire::Query<Record>& query) {
    return wait_for<std::vector<Record>>(loop,
                                         [&](const auto& done) { sa->get_table(query, done); })
        .value();
  }
  template <class Record>
  Reply<Record> set(const wire::Query<Record>& query) {
    return wait_for<Record>(loop, [&](const auto& done) { sa->set(query, done); });
  }
  template <class Record>
  Reply<Record> remove(const wire::Query<Record>& query) {
    return wait_for<Record>(loop, [&](const auto& done) { sa->remove(query, done); });
  }

  bool await(const std::function<bool()>& done) {
    Timer deadline(loop);
    deadline.start(30s, [this] { loop.stop(); });
    return loop.run_until(done);
  }

  host::EventLoop loop;
  std::unique_ptr<host::UmadPort> port =
      host::UmadPort::open(loop, {.guid = kSimulatedPort}).value();
  const Gid own = port->status().gid;
  std::vector<wire::Notice> notices;
  std::size_t subscriptions = 0;
  std::unique_ptr<SaClient> sa = SaClient::open(*port, loop, {.sm_key = Secret(1)}).value();
};

TEST_F(AgainstOpenSm, Paths) {
  const auto all = table(paths_from(own));
  ASSERT_EQ(all.size(), 22U);
  const Gid far = all.back().dgid();
  const auto paths = table(paths_between(own, far, {.least_mtu = all.back().mtu()}));
  ASSERT_EQ(paths.size(), 1U);
  EXPECT_EQ(paths[0].dlid(), all.back().dlid());
  EXPECT_TRUE(table(paths_between(own, far, {.p_key = PKey(0x8005)})).empty());
}

TEST_F(AgainstOpenSm, Services) {
  ServiceRecord service;
  service.set_service_id(0x1234);
  service.set_gid(own);
  service.set_p_key(as_full_member(kDefaultPartition));
  service.set_name("weft test");
  ASSERT_TRUE(set(service_offer(service)));
  EXPECT_EQ(table(services_named("weft test")).at(0).service_id(), 0x1234U);
  EXPECT_EQ(table(services_with_id(0x1234)).at(0).name(), "weft test");
  EXPECT_TRUE(table(services_named("another")).empty());
  ASSERT_TRUE(remove(service_identity(service)));
  EXPECT_TRUE(table(services_with_id(0x1234)).empty());
}

TEST_F(AgainstOpenSm, GroupsAndTheirNotices) {
  sa = SaClient::open(*port, loop,
                      {.sm_key = Secret(1),
                       .on_notice = [this](const wire::Notice& n) { notices.push_back(n); },
                       .on_subscribed = [this](auto kinds) { subscriptions = kinds.size(); }})
           .value();
  ASSERT_TRUE(await([&] { return subscriptions == 4; }));
  EXPECT_EQ(table(wire::Query<wire::InformInfoRecord>()).size(), 4U);

  const Gid group{0xFF12'0000'0000'0000, Guid(0x77)};
  EXPECT_EQ(set(membership(group, own)).error().status, wire::sa_status::kInsufficientComponents);
  const auto created = set(new_group(group, own, as_full_member(kDefaultPartition), 0xB1B));
  ASSERT_TRUE(created);
  EXPECT_TRUE(is_multicast(created->mlid()));
  ASSERT_TRUE(remove(membership(group, own)));
  ASSERT_TRUE(await([&] { return notices.size() == 2; }));
  EXPECT_EQ(notices[0].trap_number(), wire::TrapNumber::group_created);
  EXPECT_EQ(notices[1].trap_number(), wire::TrapNumber::group_deleted);
  EXPECT_EQ(wire::decode<wire::GidDetails>(notices[0].details()).gid(), group);

  sa = SaClient::open(*port, loop, {.sm_key = Secret(1)}).value();
  // OpenSM's threads may take the query before the requests to unsubscribe.
  std::size_t left = 4;
  for (int tries = 0; tries < 1000 && left > 0; ++tries) {
    left = table(wire::Query<wire::InformInfoRecord>()).size();
  }
  EXPECT_EQ(left, 0U);
}

}  // namespace
}  // namespace weft::mad
