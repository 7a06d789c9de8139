#include "weft/mad/sa_client.hpp"

#include <set>

#include "mad/scripted_client.hpp"
#include "weft/mad/blocking.hpp"
#include "weft/wire/class_port_info.hpp"

namespace weft::mad {
namespace {

using wire::NodeRecord;
using wire::PathRecord;

/// Stand-ins for an SA at LIDs 1 and 2, and the client at LID 3.
class SaAccess : public testing::Test {
 protected:
  SaAccess() {
    for (int i = 0; i < 2; ++i) {
      servers[i] = Client::open(loopback.port(i + 1), clock,
                                {.mgmt_class = MgmtClass::sa, .class_version = 2},
                                [this, i](Message&& request) { serve(i + 1, request); })
                       .value();
    }
    capabilities.set_capability_mask(0x700);
    capabilities.set_response_time_value(18);
  }

  void serve(int lid, const Message& request) {
    if (silent.contains(lid)) return;
    if (request.header.attribute_id() == wire::ClassPortInfo::kId) {
      ++capability_queries;
      EXPECT_TRUE(servers[lid - 1]->respond(request, wire::Status::ok, capabilities.bytes));
      return;
    }
    seen.emplace_back(lid, request);
    answer(*servers[lid - 1], request, lid);
  }

  static void echo(Client& server, const Message& request, int /*lid*/) {
    EXPECT_TRUE(server.respond(request, wire::Status::ok, request.data));
  }

  Reply<NodeRecord> get_node() {
    return wait_for<NodeRecord>(clock, [&](const auto& done) {
      sa->get(wire::Query<NodeRecord>().with(NodeRecord::Fields::lid, Lid(4)), done);
    });
  }

  Reply<std::vector<NodeRecord>> table_of(std::size_t bytes, std::size_t record_size) {
    answer = [=](Client& server, const Message& request, int) {
      EXPECT_TRUE(
          server.respond(request, wire::Status::ok, test::seeded_bytes(bytes), record_size));
    };
    return wait_for<std::vector<NodeRecord>>(
        clock, [&](const auto& done) { sa->get_table(wire::Query<NodeRecord>(), done); });
  }

  void redirect_from_first_to(int target) {
    answer = [=](Client& server, const Message& request, int lid) {
      if (lid != 1) return echo(server, request, lid);
      wire::ClassPortInfo info;
      info.set_redirect_lid(Lid(target));
      info.set_redirect_qp(1);
      EXPECT_TRUE(server.respond(request, wire::Status::redirect, info.bytes));
    };
  }

  std::vector<int> lids_asked() const {
    std::vector<int> lids;
    lids.reserve(seen.size());
    for (const auto& [lid, request] : seen) lids.push_back(lid);
    return lids;
  }

  sim::VirtualScheduler clock;
  const TimePoint start = clock.now();
  test::Loopback loopback{clock, 3};
  std::array<std::unique_ptr<Client>, 2> servers;
  wire::ClassPortInfo capabilities;
  int capability_queries = 0;
  std::set<int> silent;
  std::vector<std::pair<int, Message>> seen;
  std::function<void(Client&, const Message&, int lid)> answer = echo;
  std::unique_ptr<SaClient> sa =
      SaClient::open(loopback.port(3), clock, {.sm_key = Secret(77)}).value();
};

TEST_F(SaAccess, SendsTheMaskOfTheFieldsThatWereSet) {
  EXPECT_EQ(get_node()->lid(), Lid(4));
  const auto header = seen.at(0).second.class_header_as<wire::SaHeader>();
  EXPECT_EQ(header.component_mask(), 1U);
  EXPECT_EQ(header.sm_key(), Secret(77));
  EXPECT_TRUE(get_node());
  EXPECT_EQ(capability_queries, 1);
}

TEST_F(SaAccess, SplitsTablesByTheirOffsetAndRefusesBrokenOnes) {
  const auto table = table_of(120 * 1000, 120).value();  // a later, longer form of the record
  ASSERT_EQ(table.size(), 1000U);
  EXPECT_EQ(table[999].bytes[0], test::seeded_bytes(120 * 1000)[120 * 999]);
  EXPECT_EQ(table_of(0, 112)->size(), 0U);
  EXPECT_EQ(table_of(112 + 108, 112)->size(), 2U);
  EXPECT_EQ(table_of(200, 112).error().kind, Failure::Kind::malformed);
  EXPECT_EQ(table_of(200, 0).error().kind, Failure::Kind::malformed);
  EXPECT_EQ(table_of(200, 8).error().kind, Failure::Kind::malformed);
}

TEST_F(SaAccess, NamesTheSasRefusals) {
  answer = [](Client& server, const Message& request, int) {
    EXPECT_TRUE(server.respond(request, wire::sa_status::kNoRecords));
  };
  EXPECT_EQ(to_string(get_node().error()), "refused with status 0x0300 (no records)");
}

TEST_F(SaAccess, GetMultiIsDoubleSidedAndNeedsTheCapability) {
  const std::vector<Gid> gids(20, Gid{1, Guid(2)});
  answer = [](Client& server, const Message& request, int) {
    EXPECT_EQ(request.data.size(), 24U + 21 * 16);
    EXPECT_EQ(request.data_as<wire::MultiPathRecord>().dgid_count(), 20);
    EXPECT_TRUE(server.respond(request, wire::Status::ok, test::seeded_bytes(64 * 20), 64));
  };
  const auto ask = [&] {
    return wait_for<std::vector<PathRecord>>(
        clock, [&](const auto& done) { sa->get_multi({}, std::span(gids).first(1), gids, done); });
  };
  EXPECT_EQ(ask()->size(), 20U);

  capabilities.set_capability_mask(0);
  sa = SaClient::open(loopback.port(3), clock).value();
  EXPECT_EQ(ask().error().status, wire::Status::unsupported_attribute);
  EXPECT_EQ(seen.size(), 1U);
}

TEST_F(SaAccess, WaitsWhileTheSaIsBusyButNotForEver) {
  answer = [](Client& server, const Message& request, int) {
    EXPECT_TRUE(server.respond(request, wire::Status::busy));
  };
  EXPECT_EQ(get_node().error().status, wire::Status::busy);
  EXPECT_EQ(seen.size(), 11U);
  EXPECT_GE(clock.now() - start, 10s);
}

TEST_F(SaAccess, FollowsARedirectionUntilThatFallsSilent) {
  redirect_from_first_to(2);
  EXPECT_TRUE(get_node() && get_node());
  silent = {2};
  answer = echo;
  EXPECT_TRUE(get_node());
  EXPECT_EQ(lids_asked(), (std::vector{1, 2, 2, 1}));
}

TEST_F(SaAccess, ARedirectionLoopEnds) {
  redirect_from_first_to(1);
  EXPECT_EQ(get_node().error().status, wire::Status::redirect);
  EXPECT_EQ(seen.size(), 11U);
}

TEST_F(SaAccess, TurnsToANewManager) {
  EXPECT_TRUE(get_node());
  silent = {1};
  loopback.port(3).state.sm_lid = Lid(2);
  EXPECT_TRUE(get_node());
  EXPECT_EQ(lids_asked(), (std::vector{1, 2}));
  EXPECT_EQ(capability_queries, 2);
}

TEST_F(SaAccess, RetriesWithFreshIdsWhileTheSaIsKnownToLive) {
  answer = [](auto&&...) {};
  EXPECT_EQ(get_node().error().kind, Failure::Kind::timeout);
  EXPECT_GT(clock.now() - start, 60s);
  EXPECT_LT(clock.now() - start, 70s);
  EXPECT_NE(seen.at(0).second.header.transaction_id(), seen.at(1).second.header.transaction_id());
}

TEST_F(SaAccess, GivesUpOnARequestEvenIfOthersAreAnswered) {
  answer = [](Client& server, const Message& request, int lid) {
    if (request.header.attribute_id() == PathRecord::kId) echo(server, request, lid);
  };
  for (int i = 1; i < 30; ++i) {
    clock.call_after(i * 10s, [this] { sa->get(wire::Query<PathRecord>(), [](auto&&) {}); });
  }
  EXPECT_EQ(get_node().error().kind, Failure::Kind::timeout);
  EXPECT_GE(clock.now() - start, 240s);
  EXPECT_LT(clock.now() - start, 250s);
}

TEST_F(SaAccess, FailsSoonWithoutAManagerAndCancelsOnClosing) {
  loopback.port(3).state.state = wire::PortState::init;
  EXPECT_EQ(get_node().error().kind, Failure::Kind::send_failed);
  loopback.port(3).state.state = wire::PortState::active;

  int cancelled = 0;
  const auto count = [&](auto&& reply) {
    cancelled += reply.error().kind == Failure::Kind::cancelled;
  };
  EXPECT_TRUE(sa->cancel(sa->get_table(paths_from({}), count)));
  sa->get_table(services_named("x"), count);
  sa->set(membership({}, {}), count);
  sa.reset();
  EXPECT_EQ(cancelled, 3);
  clock.run();
}

TEST_F(SaAccess, SubscribesPassesReportsOnAndUnsubscribes) {
  std::vector<wire::TrapNumber> traps;
  std::vector<std::size_t> standing;
  sa = SaClient::open(
           loopback.port(3), clock,
           {.on_notice = [&](const wire::Notice& n) { traps.push_back(n.trap_number()); },
            .on_subscribed = [&](auto producers) { standing.push_back(producers.size()); }})
           .value();
  clock.run_for(1s);
  EXPECT_EQ(lids_asked(), (std::vector{1, 1, 1, 1}));

  // The first acknowledgement is lost, and LID 2 is not the SA.
  bool lost = false;
  loopback.filter = [&](const auto& d) { return d.from != Lid(3) || std::exchange(lost, true); };
  for (int i = 0; i < 2; ++i) {
    wire::Notice notice;
    notice.set_trap_number(wire::TrapNumber::gid_in_service);
    Message report = make_request({.remote_lid = Lid(3)}, Method::report, wire::Notice::kId);
    report.set_data(notice);
    EXPECT_EQ(call(clock, *servers[i], report).has_value(), i == 0);
  }
  EXPECT_EQ(traps, std::vector{wire::TrapNumber::gid_in_service});

  seen.clear();
  loopback.port(3).state.sm_lid = Lid(2);
  clock.run_for(3s);
  sa.reset();
  clock.run();
  EXPECT_EQ(standing, (std::vector<std::size_t>{4, 0, 4}));
  ASSERT_EQ(lids_asked(), std::vector(8, 2));
  EXPECT_TRUE(seen[3].second.data_as<wire::InformInfo>().subscribe());
  EXPECT_FALSE(seen[4].second.data_as<wire::InformInfo>().subscribe());
}

TEST(SaShortcuts, Masks) {
  const auto paths = paths_between({}, {}, {.p_key = PKey(5), .least_mtu = wire::Mtu::bytes_2048});
  EXPECT_EQ(paths.mask, 0x3'380CU);
  EXPECT_EQ(paths.record.mtu_selector(), wire::Selector::greater_than);
  EXPECT_EQ(paths.record.mtu(), wire::Mtu::bytes_1024);
  EXPECT_EQ(paths_from({}, {.least_mtu = wire::Mtu::bytes_256}).mask, 0x1808U);
  // As Linux sends them.
  EXPECT_EQ(membership({}, {}).mask, 0x1'0003U);
  EXPECT_EQ(new_group({}, {}, {}, 0).mask, 0x1'30C7U);
  EXPECT_EQ(services_named("x").mask, 0x40U);
  EXPECT_EQ(service_identity({}).mask, 0x27U);
  EXPECT_EQ(service_offer({}).record.lease_seconds(), wire::ServiceRecord::kEndlessLease);
}

}  // namespace
}  // namespace weft::mad
