#include <gtest/gtest.h>

#include "support/multicast_fabric.hpp"
#include "weft/mad/sa_client.hpp"

namespace weft::sa {
namespace {

using namespace std::chrono_literals;
using GroupRecord = wire::McMemberRecord;
using GroupField = GroupRecord::Fields;

constexpr Gid kBroadcastGroup = policy::broadcast_mgid(kDefaultPartition);
constexpr Gid kChatGroup{0xFF12'1234'0000'0000, Guid(1)};
constexpr PKey kRedTenant{0x8001};
constexpr PKey kBlueTenant{0x8002};

/// Eight hosts, the first of which runs the manager.
class Groups : public testing::Test {
 protected:
  struct Asker {
    std::unique_ptr<mad::Port> port;
    std::unique_ptr<mad::SaClient> client;
  };

  Groups() { site_.settle(); }

  Gid gid(std::size_t host) const {
    return {kDefaultSubnetPrefix, site_.topology.port(ports_[host]).guid};
  }

  mad::SaClient& client(std::size_t host, bool trusted = false) {
    Asker& asker = askers_[{host, trusted}];
    if (asker.client) return *asker.client;
    asker.port = site_.network.open_port(ports_[host]);
    asker.client =
        mad::SaClient::open(*asker.port, site_.clock, {.sm_key = trusted ? test::kSaKey : Secret()})
            .value();
    return *asker.client;
  }

  template <class T, class Send>
  mad::Reply<T> await(Send send) {
    std::optional<mad::Reply<T>> outcome;
    send([&](mad::Reply<T>&& reply) { outcome = std::move(reply); });
    site_.clock.run_until([&] { return outcome.has_value(); }, 5min);
    return outcome.value();
  }

  mad::Reply<GroupRecord> set(std::size_t host, const GroupQuery& query, bool trusted = false) {
    return await<GroupRecord>([&](auto done) { client(host, trusted).set(query, done); });
  }
  mad::Reply<GroupRecord> remove(std::size_t host, const GroupQuery& query) {
    return await<GroupRecord>([&](auto done) { client(host).remove(query, done); });
  }
  std::vector<GroupRecord> list(std::size_t host, const GroupQuery& query, bool trusted = false) {
    return await<std::vector<GroupRecord>>(
               [&](auto done) { client(host, trusted).get_table(query, done); })
        .value();
  }

  mad::Reply<GroupRecord> join(std::size_t host, const Gid& mgid, std::uint8_t state = 1) {
    return set(host, mad::membership(mgid, gid(host), state));
  }
  mad::Reply<GroupRecord> leave(std::size_t host, const Gid& mgid, std::uint8_t state = 1) {
    return remove(host, mad::membership(mgid, gid(host), state));
  }
  GroupQuery creation(std::size_t host, const Gid& mgid, PKey p_key = PKey(0xFFFF)) const {
    return mad::new_group(mgid, gid(host), p_key, policy::kIpoibQKey);
  }

  static wire::Status status(const mad::Reply<GroupRecord>& reply) {
    return reply ? wire::Status::ok : reply.error().status;
  }

  std::vector<PortRef> reached(std::size_t from, Lid mlid, PKey partition = kDefaultPartition) {
    site_.settle();
    return test::reached_by(site_.network, ports_[from], mlid, partition);
  }

  /// "@3" is host 3.
  void load(std::string partitions) {
    for (std::size_t at = 0; (at = partitions.find('@')) != std::string::npos;) {
      partitions.replace(at, 2, fmt::format("{}", gid(partitions[at + 1] - '0').guid));
    }
    LineReader lines("partitions.conf", partitions);
    std::vector<std::string> remarks;
    site_.host.policy = std::make_shared<const policy::Policy>(
        policy::Policy{.partitions = *policy::read_partitions(lines, {}, remarks).value()});
    site_.host.reload();
    site_.settle();
  }

  bool exists(const Gid& mgid) const { return site_.host.groups().find_group(mgid).has_value(); }

  test::MulticastFabric site_{"fat-tree:radix=4,leaves=4", {.caps = {.multicast_fdb_cap = 32}}};
  std::vector<PortRef> ports_ = site_.host_ports();
  std::map<std::pair<std::size_t, bool>, Asker> askers_;
};

TEST_F(Groups, TheBroadcastGroupNeedsNoConfigurationAndOutlivesItsMembers) {
  const GroupRecord record = join(3, kBroadcastGroup).value();
  EXPECT_EQ(record.mlid(), Lid(0xC000));
  EXPECT_EQ(record.port_gid(), gid(3));
  EXPECT_EQ(record.q_key(), 0x0B1BU);
  EXPECT_EQ(record.p_key(), PKey(0xFFFF));
  EXPECT_EQ(record.bytes[38], 0x84);  // exactly 2048 bytes
  EXPECT_EQ(record.bytes[42], 0x83);  // exactly 10 Gb/s
  EXPECT_EQ(record.bytes[48], 0x21);  // link-local, full member
  EXPECT_EQ(leave(3, kBroadcastGroup)->join_state(), 0);
  EXPECT_TRUE(exists(kBroadcastGroup));
}

TEST_F(Groups, JoinStatesAddUpAndTheLastFullMemberEndsTheGroup) {
  EXPECT_EQ(status(set(1, creation(1, kChatGroup).with(GroupField::join_state, 2))),
            wire::sa_status::kInvalidRequest);
  const Lid mlid = set(1, creation(1, kChatGroup).with(GroupField::join_state, 8))->mlid();
  join(3, kChatGroup, 1).value();
  EXPECT_EQ(join(3, kChatGroup, 4)->join_state(), 5);
  join(5, kChatGroup, 2).value();
  join(7, kChatGroup, 4).value();
  EXPECT_EQ(reached(1, mlid), (std::vector{ports_[3], ports_[5]}));
  EXPECT_EQ(reached(7, mlid), (std::vector{ports_[3], ports_[5]}));

  EXPECT_EQ(status(leave(3, kChatGroup, 3)), wire::sa_status::kInvalidRequest);
  EXPECT_EQ(leave(3, kChatGroup, 1)->join_state(), 4);
  EXPECT_EQ(reached(3, mlid), std::vector{ports_[5]});
  leave(1, kChatGroup, 8).value();
  EXPECT_FALSE(exists(kChatGroup));
  EXPECT_TRUE(reached(7, mlid).empty());
}

TEST_F(Groups, AssignsEachNewGroupItsOwnMgid) {
  const GroupRecord first = set(1, creation(1, {})).value();
  const GroupRecord second = set(1, creation(1, {})).value();
  EXPECT_EQ(first.mgid().prefix, 0xFF12'A01B'FE80'0000);
  EXPECT_NE(first.mgid(), second.mgid());
  EXPECT_NE(first.mlid(), second.mlid());
  EXPECT_EQ(join(2, first.mgid())->mlid(), first.mlid());
}

TEST_F(Groups, RepeatedRequestsForAnMgidMakeOneGroupEach) {
  // As Linux does it: many at once, each repeated with its own transaction ID.
  const auto port = site_.network.open_port(ports_[5]);
  const auto kernel = mad::Client::open(*port, site_.clock,
                                        {.mgmt_class = wire::MgmtClass::sa,
                                         .class_version = wire::kSaClassVersion,
                                         .patience = {300ms, 20}})
                          .value();
  mad::Message request =
      mad::make_request({.remote_lid = port->status().sm_lid}, wire::Method::set, GroupRecord::kId);
  wire::SaHeader header;
  header.set_component_mask(creation(5, {}).mask);
  request.set_class_header(header);
  request.set_data(creation(5, {}).record);
  site_.network.impair({.loss = 0.3});
  std::set<Gid> assigned;
  for (int i = 0; i < 7; ++i) {
    kernel
        ->request(request,
                  [&](mad::Reply<mad::Message>&& reply) {
                    assigned.insert(reply.value().data_as<GroupRecord>().mgid());
                  })
        .value();
  }
  site_.clock.run_for(10s);
  EXPECT_GT(kernel->counters().retries, 0U);
  EXPECT_EQ(assigned.size(), 7U);
  EXPECT_EQ(site_.host.groups().book().groups().size(), 1U + 7);
}

TEST_F(Groups, SelectorsChooseByBytesAndGbps) {
  const auto create = [&](wire::Selector selector, wire::Rate rate, wire::Mtu mtu) {
    return set(1, creation(1, {})
                      .with(GroupField::rate_selector, selector)
                      .with(GroupField::rate, rate)
                      .with(GroupField::mtu_selector, selector)
                      .with(GroupField::mtu, mtu));
  };
  using enum wire::Selector;
  using enum wire::Rate;
  using enum wire::Mtu;
  site_.network.degrade(ports_[1], {wire::LinkWidth::x4, wire::LinkSpeed::edr});
  site_.settle();
  const GroupRecord below = create(less_than, gbps_60, bytes_4096).value();
  EXPECT_EQ(below.rate(), gbps_56);
  EXPECT_EQ(below.mtu(), bytes_2048);
  const GroupRecord above = create(greater_than, gbps_25, bytes_512).value();
  EXPECT_EQ(above.rate(), gbps_100);
  EXPECT_EQ(above.mtu(), bytes_4096);
  EXPECT_FALSE(create(greater_than, gbps_100, bytes_512));
  EXPECT_FALSE(create(exactly, gbps_120, bytes_512));
  EXPECT_FALSE(create(less_than, gbps_2_5, bytes_512));
  EXPECT_FALSE(create(less_than, gbps_10, bytes_256));
  EXPECT_FALSE(create(exactly, wire::Rate{63}, bytes_256));
  EXPECT_EQ(site_.host.groups().book().groups().size(), 3U);
}

TEST_F(Groups, ARefusedJoinIsLoggedOnceInWordsThatNameTheCable) {
  site_.network.degrade(ports_[5], {wire::LinkWidth::x1, wire::LinkSpeed::sdr});
  site_.network.set_port_caps(ports_[6], wire::Mtu::bytes_1024, wire::DataLanes::four);
  site_.network.reboot(ports_[6].node);
  site_.hosts.start();
  site_.clock.run_for(10min);
  const auto line = [&](std::size_t host, std::string_view rest) {
    return fmt::format("{} cannot join the IPoIB broadcast group: its link to {} {}",
                       site_.topology.name(ports_[host]),
                       site_.topology.name(site_.topology.port(ports_[host]).peer), rest);
  };
  const test::RecordingLog& log = site_.host.log;
  EXPECT_EQ(log.count(line(
                5, "runs at 2.5 Gb/s (1x SDR), and the group needs 10 Gb/s. Check that cable.")),
            1U);
  EXPECT_EQ(log.count(line(6, "carries packets of 1024 bytes, and the group needs 2048 bytes.")),
            1U);
  EXPECT_EQ(log.count("cannot join"), 2U);

  site_.network.degrade(ports_[5], {});
  site_.clock.run_for(1min);
  EXPECT_EQ(log.count("has now joined the IPoIB broadcast group"), 1U);
}

TEST_F(Groups, OneHostCannotFloodTheLog) {
  for (std::uint64_t i = 0; i < 100; ++i) EXPECT_FALSE(join(2, {kChatGroup.prefix, Guid(i)}));
  EXPECT_EQ(site_.host.log.count("cannot join"), 16U);
}

TEST_F(Groups, OnlyTheTrustedActForOthers) {
  join(1, kBroadcastGroup).value();
  const GroupQuery for_four = mad::membership(kBroadcastGroup, gid(4));
  EXPECT_EQ(status(set(2, for_four)), wire::sa_status::kDenied);
  EXPECT_TRUE(set(2, for_four, true)->proxy_join());
  EXPECT_EQ(status(remove(2, for_four)), wire::sa_status::kDenied);
  EXPECT_EQ(reached(1, kFirstMulticastLid), std::vector{ports_[4]});
  EXPECT_TRUE(remove(0, for_four));
  EXPECT_EQ(status(set(2, mad::membership(kBroadcastGroup, {1, gid(2).guid}))),
            wire::sa_status::kInvalidGid);
}

TEST_F(Groups, OnlyTheTrustedSeeMembers) {
  for (const std::size_t host : {1, 2, 3}) join(host, kBroadcastGroup).value();
  const std::vector<GroupRecord> groups = list(5, {});
  ASSERT_EQ(groups.size(), 1U);
  EXPECT_FALSE(groups[0].port_gid());
  EXPECT_EQ(groups[0].join_state(), 0);
  EXPECT_EQ(list(5, {}, true).size(), 3U);
  EXPECT_EQ(list(5, GroupQuery().with(GroupField::port_gid, gid(2)), true).at(0).port_gid(),
            gid(2));
  EXPECT_TRUE(list(5, GroupQuery().with(GroupField::mlid, Lid(0xC001)), true).empty());
}

TEST_F(Groups, TenantsCannotSeeJoinOrSquatOnEachOthersGroups) {
  load("red=1, ipoib, defmember=full: @1, @2, @3; blue=2, ipoib, defmember=full: @4, @5;");
  const Gid red = policy::broadcast_mgid(kRedTenant);
  const Lid mlid = join(1, red)->mlid();
  EXPECT_FALSE(join(4, red));
  EXPECT_FALSE(set(4, creation(4, kChatGroup, kRedTenant)));
  EXPECT_FALSE(set(4, creation(4, {red.prefix, Guid(1)}, kBlueTenant)));
  EXPECT_FALSE(set(2, creation(2, {red.prefix, Guid(1)}, kRedTenant).with(GroupField::q_key, 7)));
  ASSERT_EQ(list(4, {}).size(), 1U);
  EXPECT_EQ(list(4, {})[0].p_key(), kBlueTenant);
  EXPECT_EQ(site_.host.log.count("is not in partition \"red\""), 2U);

  join(2, red).value();
  join(3, red).value();
  set(3, creation(3, kChatGroup, kRedTenant)).value();
  load("red=1, ipoib, defmember=full: @1, @2; blue=2, ipoib, defmember=full: @3, @4, @5;");
  EXPECT_FALSE(exists(kChatGroup));
  EXPECT_EQ(reached(1, mlid, kRedTenant), std::vector{ports_[2]});
  EXPECT_EQ(test::trees_in(site_.network).at(mlid).size(), 2U + 4);
}

TEST_F(Groups, NewSettingsOfARunningGroupWaitForARestart) {
  site_.hosts.start();
  site_.settle();
  load("Default=0x7fff, ipoib, mtu=5: ALL=full;");
  EXPECT_EQ(site_.host.groups().find_group(kBroadcastGroup)->mtu(), wire::Mtu::bytes_2048);
  EXPECT_EQ(site_.host.log.count("Restart the manager"), 1U);
  site_.clock.run_for(1s);
  site_.host.kill();
  site_.settle();
  EXPECT_TRUE(site_.hosts.summary().is_settled());
  for (const auto& [mgid, group] : site_.hosts.at(ports_[4]).groups()) {
    EXPECT_EQ(group.membership->mtu(), wire::Mtu::bytes_4096);
  }
}

TEST_F(Groups, APortThatVanishesOrRebootsLeavesItsGroups) {
  set(3, creation(3, kChatGroup)).value();
  join(6, kChatGroup).value();
  site_.network.unlink(ports_[3]);
  site_.settle();
  EXPECT_TRUE(exists(kChatGroup));
  site_.network.reboot(ports_[6].node);
  site_.settle();
  EXPECT_FALSE(exists(kChatGroup));
  EXPECT_TRUE(test::trees_in(site_.network).empty());
}

TEST_F(Groups, OnePortGetsAQuarterOfTheMlidsAndAllGetWhatTheSwitchesHold) {
  std::vector<std::size_t> created;
  Gid last;
  for (std::size_t host = 1; host <= 5; ++host) {
    created.push_back(0);
    mad::Reply<GroupRecord> reply;
    for (; (reply = set(host, creation(host, {}))); ++created.back()) last = reply->mgid();
    EXPECT_EQ(status(reply), wire::sa_status::kNoResources);
  }
  EXPECT_EQ(created, (std::vector<std::size_t>{8, 8, 8, 7, 0}));
  leave(4, last).value();
  EXPECT_EQ(set(5, creation(5, {}))->mlid(), Lid(0xC01F));
}

Gid solicited_node_group(std::uint64_t address, std::uint64_t partition = 0xFFFF) {
  return {0xFF12'601B'0000'0000 | partition << 16U, Guid(0x1'FF00'0000 + address)};
}

TEST(GroupQuotas, OnePortIsInNoMoreThanItsQuota) {
  test::MulticastFabric site("fat-tree:radix=4,leaves=2");
  site.settle();
  const auto shown = site.host.daemon->console().board().view();
  const SubnetView view(shown->subnet, shown->policy, kDefaultSubnetPrefix);
  const Party port = view.local();
  const Guid guid = view.guid_of(port);
  GroupBook book;
  const GroupQuotas quotas(book);
  for (std::size_t i = 0; i < kMostGroupsPerPort; ++i) {
    ASSERT_TRUE(quotas.check_membership(port, view));
    GroupRecord record;
    record.set_mgid(solicited_node_group(i));
    record.set_mlid(kFirstMulticastLid);
    book.set_member(book.create(record), {.guid = guid, .port = guid, .join_state = 1});
  }
  EXPECT_FALSE(quotas.check_membership(port, view));
  EXPECT_TRUE(quotas.check_membership(view.endports().back(), view));
}

TEST_F(Groups, SolicitedNodeGroupsCountAgainstThePortAndTheTenant) {
  load(
      "Default : ALL ; red=1, ipoib : @1=full, @2=full, @3=full, @4=full ; blue=2, ipoib : @5=full "
      ";");
  const auto fill = [&](std::size_t host, PKey tenant) {
    std::size_t count = 0;
    while (
        set(host, creation(host, solicited_node_group(host << 16U | count, tenant.value), tenant)))
      ++count;
    return count;
  };
  // 4 for each of its two partitions, and 256 more. The tenant has 256, and 72 for each port.
  EXPECT_EQ(fill(1, kRedTenant), 264U);
  EXPECT_EQ(fill(2, kRedTenant), 264U);
  EXPECT_EQ(fill(3, kRedTenant), 16U);
  EXPECT_EQ(fill(4, kRedTenant), 8U);
  EXPECT_EQ(fill(5, kBlueTenant), 264U);
}

TEST_F(Groups, ATenantsShareOfMlidsHoldsByEveryRoute) {
  load("Default, ipoib : ALL=full ; red=1 : @1, @2, @3, @4, @5 ; blue=2 : @6, @7 ;");
  const auto fill = [&](std::size_t host, PKey partition) {
    std::size_t count = 0;
    while (set(host, creation(host, {}, partition))) ++count;
    return count;
  };
  std::size_t red = fill(1, kRedTenant) + fill(2, PKey(0xFFFF)) + fill(3, kRedTenant);
  // A restart forgets who created what.
  site_.settle();
  site_.host.daemon->flush();
  site_.host.kill();
  site_.settle();
  red += fill(4, PKey(0xFFFF)) + fill(5, kRedTenant);
  EXPECT_FALSE(set(5, creation(5, solicited_node_group(1))));
  EXPECT_EQ(red, 24U);
  EXPECT_EQ(fill(6, kBlueTenant), 7U);  // a quarter of the 31 that the broadcast group leaves
}

TEST_F(Groups, TenantsThatShareASmallPartitionKeepTheirOwnShares) {
  load(
      "Default : ALL ; red=1 : @0, @1, @2, @3, @4, @5 ; blue=2 : @6, @7, ALL_SWITCHES ; storage=3 "
      ": @1, @2, @3, @4, @6 ;");
  for (std::size_t host = 1; host <= 4; ++host) {
    while (set(host, creation(host, {}, kRedTenant))) continue;
  }
  EXPECT_TRUE(set(6, creation(6, {}, kBlueTenant)));
}

TEST_F(Groups, ATenantGainsNothingByGivingEachHostAFurtherPartition) {
  load(
      "Default : ALL ; red=1 : @1, @2, @3, @4 ; blue=2 : @5, @6, @7 ; a=3 : @1 ; b=4 : @2 ; c=5 : "
      "@3 ;");
  for (std::size_t host = 1; host <= 4; ++host) {
    while (set(host, creation(host, {}, kRedTenant))) continue;
  }
  std::size_t blue = 0;
  while (set(5, creation(5, {}, kBlueTenant))) ++blue;
  EXPECT_EQ(blue, 6U);  // three sevenths of half of the 32
}

TEST_F(Groups, ATenantPaysForTheGroupsThatOnlyItKeepsAlive) {
  load("Default : ALL=full ; red=1 : @1 ; blue=2 : @6 ;");
  for (int round = 0; round < 12; ++round) {
    const Gid mgid = set(6, creation(6, {})).value().mgid();
    join(1, mgid).value();
    leave(6, mgid).value();
  }
  EXPECT_TRUE(set(6, creation(6, {})));
}

TEST_F(Groups, OneTenantCannotUseUpAnothersLogLines) {
  load("Default : ALL ; red=1 : @1, @2, @3, @4, @5 ; blue=2 : @6 ;");
  for (std::size_t host = 1; host <= 5; ++host) {
    for (std::uint64_t i = 0; i < 40; ++i)
      EXPECT_FALSE(set(host, creation(host, {kChatGroup.prefix, Guid(i)}, kBlueTenant)));
  }
  EXPECT_EQ(site_.host.log.count("More multicast joins of hosts in \"red\""), 1U);
  EXPECT_FALSE(set(6, creation(6, kChatGroup, kRedTenant)));
  EXPECT_EQ(site_.host.log.count("node6 mlx5_0 cannot join"), 1U);
}

TEST_F(Groups, SubscribersHearOfGroupsThatComeAndGo) {
  std::vector<std::pair<wire::TrapNumber, Gid>> heard;
  const auto port = site_.network.open_port(ports_[6]);
  const auto listener =
      mad::SaClient::open(*port, site_.clock, {.on_notice = [&](const wire::Notice& notice) {
        heard.emplace_back(notice.trap_number(),
                           wire::decode<wire::GidDetails>(notice.details()).gid());
      }}).value();
  site_.clock.run_for(1s);
  set(1, creation(1, kChatGroup)).value();
  leave(1, kChatGroup).value();
  site_.clock.run_for(1s);
  EXPECT_EQ(heard, (decltype(heard){{wire::TrapNumber::group_created, kChatGroup},
                                    {wire::TrapNumber::group_deleted, kChatGroup}}));
}

TEST_F(Groups, LeavingAGroupToAnotherPortFreesNoQuota) {
  std::size_t created = 0;
  for (mad::Reply<GroupRecord> reply; (reply = set(1, creation(1, {}))); ++created) {
    join(2, reply->mgid()).value();
    leave(1, reply->mgid()).value();
  }
  EXPECT_EQ(created, 8U);
}

TEST_F(Groups, OneTenantCannotTakeEveryMlidOrAnothersNames) {
  load("Default : ALL ; red=1 : @1, @2, @3, @4 ; blue=2 : @5 ;");
  const Gid blue_udp_group{0xFF12'4001'8002'0000, Guid(0x101)};
  EXPECT_FALSE(set(1, creation(1, blue_udp_group, kRedTenant)));
  for (std::size_t host = 1; host <= 4; ++host) {
    while (set(host, creation(host, {}, kRedTenant))) continue;
  }
  EXPECT_TRUE(set(5, creation(5, blue_udp_group, kBlueTenant)));
}

TEST_F(Groups, AStandingGroupGetsTheNextMlidThatIsFreed) {
  for (std::size_t host = 1; host <= 4; ++host) {
    while (set(host, creation(host, {}))) continue;
  }
  load("Default, ipoib : ALL=full ; red=1, ipoib : ALL=full ;");
  const Gid red_broadcast = policy::broadcast_mgid(kRedTenant);
  EXPECT_EQ(status(join(5, red_broadcast)), wire::sa_status::kNoResources);
  site_.network.unlink(ports_[2]);
  site_.settle();
  EXPECT_TRUE(join(5, red_broadcast));
}

TEST_F(Groups, AnOutsiderCannotUseUpTheLogOfRefusals) {
  load("Default, ipoib : ALL=full ; red=1 : @5 ;");
  for (unsigned key = 100; key < 140; ++key)
    EXPECT_FALSE(join(1, policy::broadcast_mgid(PKey(key))));
  EXPECT_FALSE(join(5, policy::broadcast_mgid(kRedTenant)));
  EXPECT_EQ(site_.host.log.count("its partition has no IPoIB"), 1U);
}

TEST_F(Groups, ALimitedMemberSeesOnlyItsOwnSolicitedNodeGroup) {
  load("Default, ipoib : ALL=limited, SELF=full, @7=full ;");
  site_.hosts.start({.ipv6 = true});
  site_.settle();
  EXPECT_EQ(list(1, {}).size(), 3U + 1);
  EXPECT_EQ(list(7, {}).size(), 3U + 8);
}

}  // namespace
}  // namespace weft::sa
