#include <gtest/gtest.h>

#include "sa/administered_fabric.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/sa/registry/services.hpp"
#include "weft/sa/registry/stored.hpp"
#include "weft/sa/registry/subscriptions.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using fabric::PortRef;
using wire::GuidInfoRecord;
using wire::InformInfo;
using wire::Method;
using wire::Query;
using wire::ServiceRecord;
using wire::TrapNumber;
namespace sa_status = wire::sa_status;

ServiceRecord service_at(const Gid& gid, std::uint64_t id = 7, std::uint64_t key = 0) {
  ServiceRecord service;
  service.set_service_id(id);
  service.set_gid(gid);
  service.set_name("storage");
  wire::ServiceKey whole;
  whole.set_low(Secret(key));
  service.set_key(whole);
  return service;
}

std::optional<wire::Status> offer(AdministeredFabric& net, PortRef from,
                                  const ServiceRecord& service, Secret key = {}) {
  return net.ask(from, Method::set, mad::service_offer(service), key).status;
}

Query<InformInfo> subscription_to(TrapNumber trap, bool subscribe = true) {
  InformInfo info;
  info.set_lid_range_begin(InformInfo::kAnyLid);
  info.set_is_generic(true);
  info.set_subscribe(subscribe);
  info.set_type(InformInfo::kAnyType);
  info.set_trap_number(trap);
  info.set_producer(InformInfo::kAnyProducer);
  return {info};
}

/// The traps 64 to 67 that a host has been told of since it was last asked.
using News = std::vector<std::pair<int, Gid>>;
News news_at(AdministeredFabric& net, PortRef port) {
  News news;
  for (const wire::Notice& notice : std::exchange(net.askers[port].notices, {})) {
    if (notice.producer() != wire::Producer::class_manager) continue;
    news.emplace_back(static_cast<int>(notice.trap_number()),
                      wire::decode<wire::GidDetails>(notice.details()).gid());
  }
  return news;
}

Query<GuidInfoRecord> alias_at(Lid lid, std::size_t index, Guid alias) {
  return Query<GuidInfoRecord>()
      .with(GuidInfoRecord::Fields::lid, lid)
      .with(GuidInfoRecord::Fields::block, static_cast<std::uint8_t>(index / 8))
      .with(GuidInfoRecord::Fields::guids, index % 8, alias);
}

Guid alias_in_device(AdministeredFabric& net, PortRef port, std::size_t index) {
  const auto own = net.network.open_port(port);
  const auto smps = mad::SmpClient::open(*own, net.clock).value();
  Guid guid;
  smps->get<wire::GuidInfo>(wire::DirectedPath(), index / 8,
                            [&](const auto& reply) { guid = reply.value().entry(index % 8); });
  net.clock.run_for(10ms);
  return guid;
}

TEST(Services, LastForTheirLease) {
  AdministeredFabric net;
  net.start();
  ServiceRecord service = service_at(net.gid(net.hosts[1]));
  service.set_lease_seconds(10);
  ASSERT_EQ(offer(net, net.hosts[1], service), wire::Status::ok);
  net.clock.run_for(6s);
  EXPECT_EQ(net.table(net.hosts[2], mad::services_named("storage")).at(0).lease_seconds(), 4U);
  ASSERT_EQ(offer(net, net.hosts[1], service), wire::Status::ok);
  net.clock.run_for(9s);
  EXPECT_EQ(net.table(net.hosts[2], mad::services_with_id(7)).size(), 1U);
  EXPECT_TRUE(net.table(net.hosts[2], mad::services_with_id(8)).empty());
  net.clock.run_for(1s);
  EXPECT_TRUE(net.table<ServiceRecord>(net.hosts[2]).empty());
}

TEST(Services, AreGuardedByTheirPortAndKey) {
  AdministeredFabric net;
  net.start();
  const PortRef owner = net.hosts[1];
  const PortRef other = net.hosts[2];
  const ServiceRecord service = service_at(net.gid(owner), 7, 42);
  EXPECT_EQ(offer(net, other, service), sa_status::kDenied);
  EXPECT_EQ(net.ask(owner, Method::set, mad::service_offer(service)).records.at(0).key(),
            wire::ServiceKey());
  EXPECT_EQ(net.table<ServiceRecord>(other).at(0).key(), wire::ServiceKey());
  EXPECT_EQ(net.table<ServiceRecord>(other, {}, kSaKey).at(0).key(), service.key());

  const ServiceRecord impostor = service_at(net.gid(owner), 7, 43);
  EXPECT_EQ(offer(net, owner, impostor), sa_status::kDenied);
  EXPECT_EQ(net.ask(owner, Method::remove, mad::service_identity(impostor)).status,
            sa_status::kDenied);
  EXPECT_EQ(net.ask(other, Method::remove, mad::service_identity(service)).status,
            sa_status::kDenied);
  EXPECT_TRUE(net.ask(owner, Method::remove, mad::service_identity(service)).ok());
  EXPECT_TRUE(net.table<ServiceRecord>(other).empty());
  EXPECT_EQ(offer(net, other, service, kSaKey), wire::Status::ok);
}

TEST(Services, StayInTheirPartition) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  ServiceRecord service = service_at(net.gid(net.hosts[1]));
  ASSERT_EQ(offer(net, net.hosts[1], service), wire::Status::ok);
  for (const std::uint16_t key : {0x8010, 0x7FFF, 0x8020}) {
    service.set_p_key(PKey(key));
    EXPECT_EQ(offer(net, net.hosts[1], service) == wire::Status::ok, key != 0x8020);
  }
  EXPECT_EQ(net.table<ServiceRecord>(net.hosts[1]).size(), 3U);
  EXPECT_EQ(net.table<ServiceRecord>(net.hosts[2]).size(), 2U);
  EXPECT_TRUE(net.table<ServiceRecord>(net.hosts[4]).empty());
}

TEST(Quotas, StopOnePortAndAreLoggedOnce) {
  AdministeredFabric net;
  net.start();
  const PortRef greedy = net.hosts[1];
  for (std::size_t i = 0; i < sa::kServicesPerPort + 3; ++i) {
    ASSERT_EQ(offer(net, greedy, service_at(net.gid(greedy), i)),
              i < sa::kServicesPerPort ? wire::Status::ok : sa_status::kNoResources);
  }
  for (std::size_t i = 0; i < sa::kSubscriptionsPerPort + 3; ++i) {
    ASSERT_EQ(
        net.ask(greedy, Method::set, subscription_to(static_cast<TrapNumber>(1000 + i))).status,
        i < sa::kSubscriptionsPerPort ? wire::Status::ok : sa_status::kNoResources);
  }
  EXPECT_EQ(offer(net, net.hosts[2], service_at(net.gid(net.hosts[2]))), wire::Status::ok);
  EXPECT_EQ(net.host.log.count("256 services"), 1U);
  EXPECT_EQ(net.host.log.count("128 subscriptions"), 1U);
}

TEST(Reports, TellOfPortsThatComeAndGoWithinThePartition) {
  AdministeredFabric net;
  net.set_policy(net.two_tenants());
  net.start();
  const auto& h = net.hosts;
  for (const PortRef port : {h[1], h[4]}) {
    ASSERT_TRUE(net.ask(port, Method::set, subscription_to(InformInfo::kAnyTrap)).ok());
    ASSERT_TRUE(net.ask(port, Method::set, subscription_to(TrapNumber::gid_in_service)).ok());
  }
  net.network.unlink(h[3]);
  net.settle();
  net.network.relink(h[3]);
  net.settle();
  const Gid group{0xFF12ULL << 48U, Guid(5)};
  net.administrator().announce_group(TrapNumber::group_created, group, PKey(0x20));
  net.clock.run_for(1s);
  EXPECT_EQ(news_at(net, h[1]), (News{{65, net.gid(h[3])}, {64, net.gid(h[3])}}));
  EXPECT_EQ(news_at(net, h[4]), (News{{66, group}}));

  ASSERT_TRUE(net.ask(h[1], Method::set, subscription_to(InformInfo::kAnyTrap, false)).ok());
  EXPECT_FALSE(net.ask(h[1], Method::set, subscription_to(InformInfo::kAnyTrap, false)).ok());
  EXPECT_EQ(net.table<wire::InformInfoRecord>(h[2]).size(), 1U);
  net.network.unlink(h[3]);
  net.settle();
  EXPECT_EQ(news_at(net, h[1]), News());
}

TEST(Reports, ForwardTrapsButNeitherForgedNorSecretOnes) {
  AdministeredFabric net;
  net.start();
  const auto& h = net.hosts;
  ASSERT_TRUE(net.ask(h[1], Method::set, subscription_to(InformInfo::kAnyTrap)).ok());
  ASSERT_TRUE(net.ask(h[2], Method::set, subscription_to(InformInfo::kAnyTrap), kSaKey).ok());
  EXPECT_FALSE(net.ask(h[1], Method::set, subscription_to(TrapNumber::bad_m_key)).ok());
  net.network.set_description(h[5].node, "renamed");
  net.settle();
  ASSERT_EQ(net.askers[h[1]].notices.size(), 1U);
  EXPECT_EQ(net.askers[h[1]].notices[0].trap_number(), TrapNumber::local_changes);
  EXPECT_EQ(net.askers[h[1]].notices[0].issuer_gid(), net.gid(h[5]));

  wire::Notice notice;
  notice.set_is_generic(true);
  for (const TrapNumber trap : {TrapNumber::gid_out_of_service, TrapNumber::bad_m_key}) {
    notice.set_trap_number(trap);
    net.administrator().forward_trap(net.lid(h[5]), notice);
  }
  net.clock.run_for(1s);
  EXPECT_EQ(net.askers[h[1]].notices.size(), 1U);
  ASSERT_EQ(net.askers[h[2]].notices.size(), 2U);
  EXPECT_EQ(net.askers[h[2]].notices[1].trap_number(), TrapNumber::bad_m_key);
}

TEST(Reports, KeepTheirOrderAndDoNotWaitForADeafSubscriber) {
  AdministeredFabric net;
  net.start();
  const auto& h = net.hosts;
  for (const PortRef port : {h[1], h[2]}) {
    ASSERT_TRUE(net.ask(port, Method::set, subscription_to(TrapNumber::group_created)).ok());
  }
  net.askers[h[1]].acknowledges = false;
  News expected;
  for (std::uint64_t i = 1; i <= 500; ++i) {
    expected.emplace_back(66, Gid{0xFF12ULL << 48U, Guid(i)});
    net.administrator().announce_group(TrapNumber::group_created, expected.back().second,
                                       kDefaultPartition);
  }
  net.clock.run_for(100ms);
  EXPECT_EQ(news_at(net, h[2]), expected);
  net.clock.run_for(1min);
  EXPECT_EQ(news_at(net, h[1]), News(4, expected[0]));
}

TEST(Aliases, AreWrittenToThePortAndHavePaths) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  const Gid alias{kDefaultSubnetPrefix, Guid(0xA11A5)};
  ASSERT_TRUE(net.ask(net.hosts[2], Method::set, subscription_to(InformInfo::kAnyTrap)).ok());
  const auto set = net.ask(me, Method::set, alias_at(net.lid(me), 9, alias.guid));
  EXPECT_EQ(set.records.at(0).guids().entry(1), alias.guid);
  net.clock.run_for(10ms);
  EXPECT_EQ(alias_in_device(net, me, 9), alias.guid);
  const auto path = mad::paths_between(net.gid(net.hosts[2]), alias);
  EXPECT_EQ(net.table(net.hosts[2], path).at(0).dlid(), net.lid(me));
  EXPECT_EQ(net.table(net.hosts[2], path).at(0).dgid(), alias);
  EXPECT_EQ(news_at(net, net.hosts[2]), (News{{64, alias}}));

  net.network.reboot(me.node);
  net.settle();
  EXPECT_EQ(alias_in_device(net, me, 9), alias.guid);

  ASSERT_TRUE(net.ask(me, Method::remove, alias_at(net.lid(me), 9, {})).ok());
  net.clock.run_for(10ms);
  EXPECT_FALSE(alias_in_device(net, me, 9));
  EXPECT_TRUE(net.table(net.hosts[2], path).empty());
}

TEST(Aliases, AreUniqueAndOnlyForOnesOwnPort) {
  AdministeredFabric net;
  net.start();
  const auto& h = net.hosts;
  const auto granted = [&](PortRef port, std::size_t index, Guid alias) {
    const auto reply = net.ask(port, Method::set, alias_at(net.lid(port), index, alias));
    return reply.records.at(0).guids().entry(index);
  };
  const Guid assigned = granted(h[1], 1, {});
  EXPECT_TRUE(assigned);
  EXPECT_EQ(granted(h[1], 1, {}), assigned);
  EXPECT_NE(granted(h[1], 2, {}), assigned);
  EXPECT_FALSE(granted(h[2], 1, assigned));
  EXPECT_FALSE(granted(h[2], 1, net.guid(h[3])));
  EXPECT_EQ(net.ask(h[2], Method::set, alias_at(net.lid(h[1]), 3, {})).status, sa_status::kDenied);
  EXPECT_EQ(net.ask(h[2], Method::set, alias_at(net.lid(h[2]), 0, {})).status,
            sa_status::kInvalidRequest);
  EXPECT_EQ(net.ask(h[2], Method::set, alias_at(net.lid(h[2]), 200, {})).status,
            sa_status::kNoRecords);

  // A port that is down keeps its GUID.
  net.network.unlink(h[3]);
  net.settle();
  EXPECT_FALSE(granted(h[2], 1, net.guid(h[3])));
}

TEST(Aliases, YieldToAPortThatHasTheGuid) {
  AdministeredFabric net;
  const auto& h = net.hosts;
  net.network.unlink(h[3]);
  net.start();
  ASSERT_TRUE(net.ask(h[2], Method::set, alias_at(net.lid(h[2]), 1, net.guid(h[3]))).ok());
  net.network.relink(h[3]);
  net.settle();
  EXPECT_EQ(net.host.log.count("loses its alias GUID"), 1U);
  EXPECT_FALSE(alias_in_device(net, h[2], 1));
}

TEST(Aliases, AreWrittenAgainAfterAFailure) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  net.network.tamper_with(
      me.node, [](wire::Smp& reply) { return reply.attribute_id() != wire::GuidInfo::kId; });
  ASSERT_TRUE(net.ask(me, Method::set, alias_at(net.lid(me), 1, Guid(5))).ok());
  net.clock.run_for(20s);
  EXPECT_EQ(net.host.log.count("has not taken its alias GUIDs"), 1U);
  EXPECT_EQ(net.host.daemon->open_faults().size(), 1U);
  net.network.tamper_with(me.node, {});
  std::size_t writes = 0;
  net.network.observe_sets([&](PortRef, const wire::Smp& smp) {
    writes += smp.attribute_id() == wire::GuidInfo::kId ? 1 : 0;
  });
  net.clock.run_for(20s);
  EXPECT_EQ(writes, 1U);
  EXPECT_EQ(net.host.daemon->open_faults().size(), 0U);
}

TEST(Aliases, WaitForASilentSwitch) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[3];
  const fabric::NodeIndex leaf = net.topology.attachment(me).node;
  net.network.silence(leaf);
  net.clock.run_for(1min);
  ASSERT_TRUE(net.ask(me, Method::set, alias_at(net.lid(me), 1, Guid(5))).ok());
  net.clock.run_for(1min);
  EXPECT_FALSE(alias_in_device(net, me, 1));
  net.network.silence(leaf, false);
  net.clock.run_for(1min);
  EXPECT_EQ(alias_in_device(net, me, 1), Guid(5));
}

TEST(Aliases, ThatWereForgottenDoNotComeBackWithTheirPort) {
  AdministeredFabric net;
  net.start();
  const auto& h = net.hosts;
  net.network.tamper_with(
      h[1].node, [](wire::Smp& reply) { return reply.attribute_id() != wire::GuidInfo::kId; });
  ASSERT_TRUE(net.ask(h[1], Method::set, alias_at(net.lid(h[1]), 1, Guid(5))).ok());
  net.network.unlink(h[1]);
  net.clock.run_for(3h);
  net.host.kill();
  net.start();
  ASSERT_TRUE(net.ask(h[2], Method::set, alias_at(net.lid(h[2]), 1, Guid(5))).ok());
  net.network.tamper_with(h[1].node, {});
  net.network.relink(h[1]);
  net.clock.run_for(1min);
  EXPECT_EQ(alias_in_device(net, h[2], 1), Guid(5));
  EXPECT_FALSE(alias_in_device(net, h[1], 1));
}

TEST(Aliases, ThatAnotherMasterGaveAreNotWipedByOneThatReturns) {
  AdministeredFabric net;
  net.start();
  const auto& h = net.hosts;
  ASSERT_TRUE(net.ask(h[1], Method::set, alias_at(net.lid(h[1]), 1, Guid(5))).ok());
  ASSERT_TRUE(net.ask(h[1], Method::remove, alias_at(net.lid(h[1]), 1, Guid(5))).ok());
  net.clock.run_for(1s);
  net.network.unlink(net.host.place);
  ManagerHost other(net.network, net.clock, h[3]);
  other.start();
  net.clock.run_for(10s);
  const auto port = net.network.open_port(h[1]);
  const auto smps = mad::SmpClient::open(*port, net.clock).value();
  wire::GuidInfo given;
  given.set_entry(1, Guid(6));
  smps->set(wire::DirectedPath(), 0, given, [](const auto&) {});
  other.kill();
  net.network.relink(net.host.place);
  net.clock.run_for(2min);
  ASSERT_TRUE(net.host.is_settled());
  EXPECT_EQ(alias_in_device(net, h[1], 1), Guid(6));
}

TEST(Registrations, SurviveACrash) {
  AdministeredFabric net;
  net.start();
  const PortRef me = net.hosts[1];
  const ServiceRecord service = service_at(net.gid(me), 7, 42);
  ASSERT_EQ(offer(net, me, service), wire::Status::ok);
  ASSERT_TRUE(net.ask(me, Method::set, subscription_to(TrapNumber::gid_out_of_service)).ok());
  ASSERT_TRUE(net.ask(me, Method::set, alias_at(net.lid(me), 1, Guid(5))).ok());
  net.clock.run_for(1s);
  net.host.kill();
  net.start();

  EXPECT_EQ(net.table<ServiceRecord>(me, {}, kSaKey).at(0).key(), service.key());
  EXPECT_EQ(net.table(me, mad::paths_between(net.gid(me), {kDefaultSubnetPrefix, Guid(5)})).size(),
            1U);
  net.network.unlink(net.hosts[3]);
  net.settle();
  EXPECT_EQ(news_at(net, me), (News{{65, net.gid(net.hosts[3])}}));
}

TEST(Registrations, AreServedWhileTheDiskIsFullAndSavedAfterwards) {
  AdministeredFabric net;
  net.start();
  net.host.store.full = true;
  ASSERT_EQ(offer(net, net.hosts[1], service_at(net.gid(net.hosts[1]))), wire::Status::ok);
  net.clock.run_for(1min);
  EXPECT_EQ(net.host.log.count("Changes are not stored yet: the disk is full"), 1U);
  net.host.store.full = false;
  net.clock.run_for(10s);
  net.host.kill();
  net.start();
  EXPECT_EQ(net.table<ServiceRecord>(net.hosts[2]).size(), 1U);
}

TEST(Registrations, OutlastAShortAbsenceButNotALongOne) {
  AdministeredFabric net;
  net.host.settings.sweep_interval = {};
  net.start();
  ASSERT_EQ(offer(net, net.hosts[3], service_at(net.gid(net.hosts[3]))), wire::Status::ok);
  for (const Duration absence : {Duration(59min), Duration(59min), Duration(121min)}) {
    net.network.unlink(net.hosts[3]);
    net.settle();
    EXPECT_TRUE(net.table<ServiceRecord>(net.hosts[1]).empty());
    net.clock.run_for(absence);
    net.network.relink(net.hosts[3]);
    net.settle();
    EXPECT_EQ(net.table<ServiceRecord>(net.hosts[1]).size(), absence < 1h ? 1U : 0U);
  }
}

TEST(StoredRegistrations, CountLeasesByTheCalendar) {
  const TimePoint start(1h);
  constexpr std::int64_t kDay = 1'700'000'000;
  sa::Service service{service_at({1, Guid(2)}), start + 100s};
  service.record.set_lease_seconds(100);
  const auto entry = std::make_shared<const sa::Registered>(sa::Registered{Guid(2), {service}});
  test::MemoryStore store;
  test::RecordingLog log;
  state::Journal journal(store);
  const auto services_at = [&](std::int64_t calendar) {
    const std::vector<sa::Registered> all =
        sa::load_registrations(journal, {TimePoint(), calendar}, log);
    return all.empty() ? std::vector<sa::Service>() : all.front().services;
  };
  EXPECT_TRUE(services_at(kDay).empty());
  sa::stage_registrations(journal, std::make_shared<const sa::Registrations>(1, entry),
                          {start, kDay});
  ASSERT_TRUE(journal.flush());
  EXPECT_EQ(services_at(kDay + 30).at(0).expiry, TimePoint(70s));
  EXPECT_EQ(services_at(kDay - 86'400).at(0).expiry, TimePoint(100s));
  EXPECT_TRUE(services_at(kDay + 100).empty());
}

TEST(StoredRegistrations, ThatCannotBeReadAreReportedAndKept) {
  AdministeredFabric net;
  net.host.store.kinds["service"][{2}] = "from another release";
  net.start();
  EXPECT_EQ(net.host.log.count("that cannot be read"), 1U);
  EXPECT_TRUE(net.table<ServiceRecord>(net.hosts[1]).empty());
  ASSERT_EQ(offer(net, net.hosts[1], service_at(net.gid(net.hosts[1]))), wire::Status::ok);
  net.clock.run_for(1s);
  EXPECT_EQ(net.host.store.kinds.at("service").size(), 2U);
}

TEST(Registrations, LoseTheirTrustWithTheKeyThatGaveIt) {
  AdministeredFabric net;
  policy::Policy apart;
  apart.partitions.grants = {{.partition = kDefaultPartition},
                             {.partition = kDefaultPartition,
                              .ports = policy::Ports::manager,
                              .membership = policy::Membership::full}};
  net.host.policy = std::make_shared<const policy::Policy>(apart);
  net.start();
  const PortRef me = net.hosts[1];
  ASSERT_TRUE(
      net.ask(me, Method::set, subscription_to(TrapNumber::gid_out_of_service), kSaKey).ok());
  const auto news_after_restart = [&](std::size_t victim) {
    net.clock.run_for(1s);
    net.host.kill();
    net.start();
    net.network.unlink(net.hosts[victim]);
    net.settle();
    return news_at(net, me);
  };
  EXPECT_EQ(news_after_restart(2), (News{{65, net.gid(net.hosts[2])}}));
  apart.options.sa_key = Secret(0x7777'1234);
  net.host.policy = std::make_shared<const policy::Policy>(apart);
  EXPECT_EQ(news_after_restart(3), News{});
}

}  // namespace
}  // namespace weft::test
