// The options of opensm.conf that the administrator honours, and what its refusals hold.

#include <gtest/gtest.h>

#include "sa/administered_fabric.hpp"
#include "weft/mad/sa_client.hpp"
#include "weft/wire/class_port_info.hpp"

namespace weft::test {
namespace {

using fabric::PortRef;
using wire::GuidInfoRecord;
using wire::McMemberRecord;
using wire::Method;
using wire::PathRecord;
using wire::Query;
using wire::Rate;

constexpr std::string_view kTrustModel = "sa_enhanced_trust_model TRUE\n";
constexpr std::optional<wire::Status> kGranted = wire::Status::ok;
constexpr std::optional<wire::Status> kDropped;

struct ConfiguredFabric : AdministeredFabric {
  explicit ConfiguredFabric(std::string_view options, std::string_view more_options = {},
                            const std::string& rate = "4xHDR")
      : AdministeredFabric("fat-tree:radix=4,leaves=2,rate=" + rate) {
    configure(fmt::format("{}{}", options, more_options));
    start();
  }

  void configure(std::string_view options) {
    LineReader lines("opensm.conf", options);
    host.policy = policy_of("", policy::read_options(lines).value().options);
  }

  template <class Record>
  std::optional<wire::Status> status(Method method, const Query<Record>& query, Secret key = {}) {
    return ask(me, method, query, key).status;
  }

  /// As a virtual function of `me` would send it.
  template <class Record>
  std::optional<wire::Status> status_from(Guid source, Method method, const Query<Record>& query,
                                          Secret key = {}) {
    mad::Message request = request_for(method, query, key);
    request.address.global = mad::GlobalRoute{.remote_gid = gid(host.place),
                                              .local_gid = {kDefaultSubnetPrefix, source}};
    return exchange<Record>(me, std::move(request)).status;
  }

  Query<PathRecord> path() const { return mad::paths_between(gid(me), gid(other)); }

  Query<McMemberRecord> group(std::uint64_t number, PortRef member) const {
    return mad::new_group({0xFF12'1234'0000'0000, Guid(number)}, gid(member), kDefaultPartition, 7);
  }

  Query<wire::ServiceRecord> service(std::uint64_t id, PortRef owner) const {
    wire::ServiceRecord record;
    record.set_service_id(id);
    record.set_gid(gid(owner));
    return mad::service_offer(record);
  }

  Query<GuidInfoRecord> alias(Guid guid) const {
    wire::GuidInfo guids;
    guids.set_entry(1, guid);
    auto query = Query<GuidInfoRecord>()
                     .with(GuidInfoRecord::Fields::lid, lid(me))
                     .with(GuidInfoRecord::Fields::block, 0);
    query.record.set_guids(guids);
    query.mask |= wire::component(5);
    return query;
  }

  static Query<wire::InformInfo> subscription(wire::TrapNumber trap) {
    wire::InformInfo info;
    info.set_lid_range_begin(wire::InformInfo::kAnyLid);
    info.set_is_generic(true);
    info.set_subscribe(true);
    info.set_trap_number(trap);
    return {info};
  }

  PortRef me = hosts[1];
  PortRef other = hosts[2];
};

TEST(OlderRates, AreAllThatPathsAndNewGroupsGet) {
  const std::tuple<const char*, const char*, Rate> cases[] = {
      {"", "2xEDR", Rate::gbps_50},
      {"use_original_extended_sa_rates_only TRUE", "2xEDR", Rate::gbps_40},
      {"use_original_extended_sa_rates_only TRUE", "4xHDR", Rate::gbps_200},
      {"use_original_extended_sa_rates_only TRUE", "4xNDR", Rate::gbps_300},
      {"max_rate_enum 10", "4xHDR", Rate::gbps_120}};
  for (const auto& [options, link, rate] : cases) {
    ConfiguredFabric net(options, "", link);
    EXPECT_EQ(net.table(net.me, net.path()).at(0).rate(), rate) << options << ' ' << link;
    EXPECT_EQ(net.ask(net.me, Method::set, net.group(1, net.me)).records.at(0).rate(), rate)
        << options << ' ' << link;
  }
}

TEST(TrustModel, LeavesHostsWhatTheyNeedAndNoWayToListTheFabric) {
  ConfiguredFabric net(kTrustModel);
  EXPECT_EQ(net.status(Method::get, Query<wire::ClassPortInfo>()), kGranted);
  EXPECT_EQ(net.status(Method::get, net.path()), kGranted);
  EXPECT_EQ(net.status(Method::get_table, net.path()), kGranted);
  EXPECT_EQ(net.status(Method::set, net.group(1, net.me)), kGranted);
  EXPECT_EQ(net.status(Method::set, net.service(1, net.me)), kGranted);
  EXPECT_EQ(net.status(Method::set, net.alias(Guid(0xA11A5))), kGranted);
  EXPECT_EQ(net.status(Method::set, net.subscription(wire::TrapNumber::gid_in_service)), kGranted);

  const auto needs_key = [&](Method method, const auto& query) {
    return net.status(method, query) == kDropped &&
           net.status(method, query, Secret(1)) == kDropped &&
           net.status(method, query, kSaKey) == kGranted;
  };
  EXPECT_TRUE(needs_key(Method::get_table, Query<wire::NodeRecord>()));
  EXPECT_TRUE(needs_key(Method::get_table, Query<McMemberRecord>()));
  EXPECT_TRUE(needs_key(Method::get_table, Query<wire::ServiceRecord>()));
  EXPECT_TRUE(needs_key(Method::get_table, Query<GuidInfoRecord>()));
  EXPECT_TRUE(needs_key(Method::get_table, mad::paths_from(net.gid(net.me))));
  EXPECT_TRUE(needs_key(Method::set, net.subscription(wire::TrapNumber::bad_m_key)));
  EXPECT_EQ(net.host.log.count("sa_enhanced_trust_model"), 1U);
}

TEST(TrustModel, DropsRequestsForAnotherPortIfAskedTo) {
  ConfiguredFabric net(kTrustModel, "sa_etm_allow_untrusted_proxy_requests FALSE");
  EXPECT_EQ(net.status(Method::set, net.group(1, net.me)), kGranted);
  EXPECT_EQ(net.status(Method::set, net.group(1, net.other)), kDropped);
  EXPECT_EQ(net.status(Method::set, net.service(1, net.other)), kDropped);
  EXPECT_EQ(net.ask(net.other, Method::set, net.alias(Guid(0xA11A5))).status, kDropped);
  EXPECT_EQ(net.ask(net.host.place, Method::set, net.group(1, net.other)).status, kDropped);
  EXPECT_EQ(net.status(Method::set, net.group(1, net.other), kSaKey), kGranted);
}

TEST(TrustModel, GuardsAliasGuidsIfAskedTo) {
  ConfiguredFabric net(kTrustModel,
                       "sa_etm_allow_untrusted_guidinfo_rec FALSE\n"
                       "sa_etm_allow_guidinfo_rec_by_vf FALSE");
  const Guid function(0xA11A5);
  EXPECT_EQ(net.status(Method::set, net.alias(function)), kDropped);
  EXPECT_EQ(net.status(Method::set, net.alias(function), kSaKey), kGranted);
  net.settle();
  EXPECT_EQ(net.status_from(function, Method::get, net.path()), kGranted);
  EXPECT_EQ(net.status_from(function, Method::remove, net.alias(function), kSaKey), kDropped);
}

TEST(TrustModel, HasQuotasThatCountOnlyWhileItIsOn) {
  for (const bool is_on : {true, false}) {
    ConfiguredFabric net(is_on ? kTrustModel : "",
                         "sa_etm_max_num_mcgs 2\nsa_etm_max_num_srvcs 3\n"
                         "sa_etm_max_num_event_subs 1\nsa_etm_allow_untrusted_guidinfo_rec FALSE");
    std::array<int, 3> granted{};
    for (std::uint16_t i = 1; i <= 5; ++i) {
      granted[0] += net.status(Method::set, net.group(i, net.me)) == kGranted;
      granted[1] += net.status(Method::set, net.service(i, net.me)) == kGranted;
      granted[2] += net.status(Method::set, net.subscription(wire::TrapNumber{i})) == kGranted;
    }
    EXPECT_EQ(granted, (is_on ? std::array{2, 3, 1} : std::array{5, 5, 5}));
    EXPECT_EQ(net.status(Method::set, net.alias(Guid(0xA11A5))), is_on ? kDropped : kGranted);
  }
}

TEST(RateThreshold, DropsWhatOnePortSendsBeyondIt) {
  ConfiguredFabric net("sa_rate_threshold 3");
  for (int window = 0; window < 2; ++window) {
    for (int i = 0; i < 3; ++i) EXPECT_EQ(net.status(Method::get, net.path()), kGranted);
    EXPECT_EQ(net.ask(net.other, Method::get, net.path()).status, kGranted);
    EXPECT_EQ(net.status(Method::get, net.path(), kSaKey), kGranted);
    EXPECT_EQ(net.status(Method::get, net.path()), kDropped);
  }
  EXPECT_EQ(net.host.log.count("sa_rate_threshold"), 1U);
}

TEST(SourceGid, MustBeThePortsOwnUntilAReloadSaysOtherwise) {
  ConfiguredFabric net("");
  EXPECT_EQ(net.status_from(net.guid(net.me), Method::get, net.path()), kGranted);
  EXPECT_EQ(net.status_from(net.guid(net.other), Method::get, net.path()), kDropped);
  EXPECT_EQ(net.host.log.count("a GID that is not its own"), 1U);

  const std::uint64_t answered = net.administrator().counters().answered;
  net.configure("sa_check_sgid_spoofing FALSE");
  net.host.reload();
  net.settle();
  net.status_from(net.guid(net.other), Method::get, net.path());
  EXPECT_EQ(net.administrator().counters().answered, answered + 1);
}

TEST(Refusals, EchoTheRecordOfTheRequest) {
  ConfiguredFabric net("");
  for (const Method method : {Method::set, Method::remove}) {
    const Query<McMemberRecord> query = net.group(1, net.other);
    std::optional<mad::Message> refusal;
    net.client_at(net.me)
        .request(net.request_for(method, query),
                 [&](mad::Reply<mad::Message>&& reply) { refusal = reply.value(); })
        .value();
    net.clock.run_for(std::chrono::seconds(1));
    EXPECT_EQ(refusal.value().header.status(), wire::sa_status::kDenied);
    EXPECT_EQ(refusal->data_as<McMemberRecord>().bytes, query.record.bytes);
  }
}

}  // namespace
}  // namespace weft::test
