#include <set>

#include "rough/rough_site.hpp"
#include "weft/report/censor.hpp"
#include "weft/report/contents.hpp"
#include "weft/report/gatherer.hpp"
#include "weft/report/replica.hpp"

namespace weft::test {
namespace {

using console::Json;
using Files = std::map<std::string, std::string>;

constexpr Secret kMKey{0x1122'3344'5566'7788};

Files make_report(console::WatchedFabric& site, const report::Discretion& discretion = {}) {
  const auto port = site.network.open_port(site.host.place);
  std::optional<Result<report::Evidence>> evidence;
  const auto gatherer =
      report::Gatherer::start(*port, site.clock, std::make_unique<discover::OneKey>(Secret()),
                              [&](Result<report::Evidence> all) { evidence = std::move(all); });
  site.clock.run_until([&] { return evidence.has_value(); }, 10min);

  report::Testimony testimony;
  for (const std::string& line : site.host.log.lines) testimony.log += line + '\n';
  if (site.host.manager) {
    testimony.status = site.ask_text("status", {{"format", "text"}});
    testimony.sources_of_names = {site.ask_text("ports"), site.ask_text("events")};
  }
  Files files;
  for (const report::File& file : compose_report(evidence.value().value(), testimony, discretion))
    file.write([&](std::string_view piece) { files[file.name] += piece; });
  return files;
}

struct Copy : ManagedFabric {
  explicit Copy(const report::Replica& replica) : ManagedFabric(replica.topology) {
    replica.shape(network);
  }

  /// For a report that kept its GUIDs.
  const sim::Device& twin_of(const sim::Device& original) const {
    return network.device(topology.find(original.info.node_guid()).value());
  }
};

/// The habits that Gets can show of a device of this kind.
auto visible_habits(const sim::Device& device) {
  const sim::Habits& habits = device.habits;
  const bool has_base_port0 = device.is_switch() && !device.switch_info.enhanced_port0();
  return std::tuple(habits.ignores_unknown_attributes, habits.withholds_extended_speeds,
                    habits.refuses_extended_modifier, habits.blanks_basic_speed,
                    device.is_switch() && habits.queues_transit,
                    device.switch_info.enhanced_port0() && habits.keeps_port0_lanes,
                    has_base_port0 ? habits.base_port0_state : std::nullopt);
}

TEST(Report, OfRoughDevicesLoadsBackAndBringsUpTheSameFabric) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(seed);
    sim::NetworkOptions options = sim::rough_profile();
    options.seed = seed;
    RoughSite site(console::kTwoSpines, options);
    site.run_manager(60s);
    ASSERT_TRUE(is_up(site.network, site.host.place));

    Copy copy(report::read_replica(make_report(site, {.keeps_names = true})).value());
    copy.host.start();
    copy.clock.run_for(60s);
    EXPECT_TRUE(is_up(copy.network, copy.host.place));
    ASSERT_EQ(copy.topology.nodes().size(), site.topology.nodes().size());
    for (NodeIndex node = 0; node < site.topology.nodes().size(); ++node) {
      SCOPED_TRACE(site.topology.name(node));
      const sim::Device& original = site.network.device(node);
      const sim::Device& twin = copy.twin_of(original);
      EXPECT_EQ(visible_habits(twin), visible_habits(original));
      EXPECT_NEAR(seconds(twin.habits.smp_time), seconds(original.habits.smp_time), 10e-6);
      EXPECT_EQ(twin.unicast_table, original.unicast_table);
      for (const sim::DevicePort& port : original.cable_ports()) {
        const sim::DevicePort& same = twin.ports[port.number];
        ASSERT_EQ(same.peer != nullptr, port.peer != nullptr);
        if (!port.peer) continue;
        EXPECT_EQ(std::tuple(same.peer->guid, same.peer->number, same.rate, same.info.lid()),
                  std::tuple(port.peer->guid, port.peer->number, port.rate, port.info.lid()));
      }
    }
  }
}

TEST(Report, SendsOnlyGetsAndFindsWhatWasPlanted) {
  RoughSite site;
  site.act({"habit", "leaf1", "get:0x19=3ms", "keeps-port0-lanes"});
  site.act({"habit", "leaf2", "busy=30", "ignores-unknown"});
  site.act({"adaptive", "private"});
  site.network.set_caps(site.node("leaf3"), {.linear_fdb_cap = 2048, .enforced_p_keys = 0});
  site.network.set_port_caps(site.hosts[5], wire::Mtu::bytes_2048, wire::DataLanes::two);

  const Files files = make_report(site, {.keeps_names = true});
  EXPECT_EQ(site.network.statistics().sets_applied + site.network.statistics().sets_refused, 0U);
  const Json found = Json::parse(files.at("report.json"))["assumptions"];
  EXPECT_EQ(found["port0_uses_its_lanes"]["examples"], Json::array({"leaf1"}));
  EXPECT_EQ(found["is_never_busy"]["examples"], Json::array({"leaf2"}));
  EXPECT_EQ(found["refuses_unknown_attributes"]["examples"], Json::array({"leaf2"}));
  EXPECT_EQ(found["routes_statically"]["broken"], 6);
  EXPECT_EQ(found["shows_extended_speeds"]["verdict"], "held");
  EXPECT_EQ(found["passes_smps_at_once"]["verdict"], "untested");

  const Copy copy(report::read_replica(files).value());
  const auto twin = [&](NodeIndex node) -> auto& {
    return copy.twin_of(site.network.device(node));
  };
  wire::Smp get_lft;
  get_lft.set_method(wire::Method::get);
  get_lft.set_attribute_id(wire::LinearForwardingTable::kId);
  EXPECT_NEAR(seconds(twin(site.node("leaf1")).habits.time_for(get_lft)), 3e-3, 20e-6);
  EXPECT_GT(twin(site.node("leaf2")).habits.busy_share, 0.05);
  EXPECT_EQ(twin(site.node("leaf3")).switch_info.linear_fdb_cap(), 2048);
  EXPECT_EQ(twin(site.node("leaf3")).switch_info.partition_enforcement_cap(), 0);
  EXPECT_TRUE(twin(site.node("leaf3")).adaptive->setup.private_lfts);
  EXPECT_EQ(twin(site.hosts[5].node).ports[1].info.mtu_cap(), wire::Mtu::bytes_2048);
  EXPECT_EQ(twin(site.hosts[5].node).ports[1].info.vl_cap(), wire::DataLanes::two);
}

TEST(Report, TakesRefusalsFromTheManagerAndShowsNoNameOrGuid) {
  RoughSite site;
  site.act({"habit", "leaf1", "refuses-lifetime"});
  site.act({"habit", "leaf2", "refuses-mft-top"});
  site.act({"habit", "spine1", "refuses-thresholds"});
  site.start(site.tenants(8));
  site.network.power_off(site.hosts[7].node);
  site.catch_up(20s);
  site.host.log.lines.emplace_back("The partition blue has changed.");

  const Files files = make_report(site);
  const report::Replica replica = report::read_replica(files).value();
  std::multiset<std::string> habits;
  for (const auto& device : replica.devices)
    habits.insert(device.habits.begin(), device.habits.end());
  for (const char* habit : {"refuses-lifetime", "refuses-mft-top", "refuses-thresholds"})
    EXPECT_EQ(habits.count(habit), 1U) << habit << files.at("manager.log");
  EXPECT_EQ(habits.count("queues-transit"), 0U);

  for (const auto& [name, text] : files) {
    SCOPED_TRACE(name);
    EXPECT_THAT(text, Not(HasSubstr("blue")));
    for (const fabric::Node& node : site.topology.nodes()) {
      EXPECT_THAT(text, Not(HasSubstr(node.description.substr(0, node.description.find(' ')))));
      EXPECT_THAT(text, Not(HasSubstr(fmt::format("{:x}", node.guid.value))));
    }
  }
  Copy copy(replica);
  copy.settle();
  EXPECT_TRUE(is_up(copy.network, copy.host.place));
}

Topology two_nodes() {
  return fabric::read_topology(
             {"two.net",
              "switchguid=0x2c90300000a00(2c90300000a00)\n"
              "Switch 2 \"S-0002c90300000a00\" # \"MF0;core:MQM8700/U1\" base port 0 lid 1 lmc 0\n"
              "[1] \"H-0002c903007b78b0\"[1](2c903007b78b1)\n\n"
              "caguid=0x2c903007b78b0\n"
              "Ca 1 \"H-0002c903007b78b0\" # \"alice.site.org mlx5_0\"\n"
              "[1](2c903007b78b1) \"S-0002c90300000a00\"[1]\n"})
      .value();
}

TEST(Report, ShowsTheStateOfABasePort0ThatTheSurveyHides) {
  console::WatchedFabric site(two_nodes());
  site.network.set_habits(0, {.base_port0_state = wire::PortState::down});
  const Files files = make_report(site, {.keeps_names = true});
  EXPECT_EQ(Json::parse(files.at("report.json"))["assumptions"]["base_port0_is_active"]["broken"],
            1);
  const Copy copy(report::read_replica(files).value());
  EXPECT_EQ(copy.twin_of(site.network.device(0)).habits.base_port0_state, wire::PortState::down);
}

TEST(Censor, GivesEachNameAndGuidOneStandIn) {
  report::Censor censor(two_nodes(), {}, false);
  EXPECT_EQ(censor.topology().node(1).guid, Guid(0x0200'0000'0000'0200));
  EXPECT_EQ(censor.text("alice.site.org mlx5_0, alice, malice; core port 12 at 4xEDR\x1b"),
            "host-1, host-1, malice; switch-1 port 12 at 4xEDR?");
  EXPECT_EQ(censor.text("0x0002C903007B78B0 H-0002c903007b78b0 0002:c903:007b:78b0."),
            "0x0200000000000200 H-0200000000000200 0x0200000000000200.");
  EXPECT_EQ(censor.text("12:30:05 fe80::2:c903:7b:78b1 ff12:401b:ffff::1"),
            "12:30:05 fe80::200:0:0:300 ff12:401b:ffff::1");
  EXPECT_EQ(censor.text("gpu17, 0x2c90300001234 and gpu17 at 10.1.2.3:80"),
            "name-1, 0x0200000000000400 and name-1 at address-1:80");
}

TEST(Censor, TakesKeysOutEvenIfNamesAreKept) {
  report::Censor censor(two_nodes(), {Secret(0xABCDEF), kMKey}, true);
  EXPECT_EQ(censor.text("m_key 0x7e11\nSM_Key:42 from 0x0002c903007b78b0\nport 3, P_Key 0x8010"),
            "m_key [key]\nSM_Key:[key] from 0x0002c903007b78b0\nport 3, P_Key 0x8010");
  EXPECT_EQ(censor.text("opensm -k 0xfeedface"), "opensm -k [key]");
  EXPECT_EQ(censor.text("the SA key of alice is deadbeefcafef00d"), "the SA key of alice is [key]");
  EXPECT_EQ(censor.text(fmt::format("{0} {0:#x} {0:x}", kMKey.value)), "[key] [key] [key]");
  EXPECT_EQ(censor.text("got 0xabcdef"), "got [key]");
  EXPECT_THAT(censor.text("got 0x5a5a12348765a5a5"), Not(HasSubstr("5a5a")));
}

TEST(Replica, RefusesWhatIsMalformed) {
  RoughSite site;
  const Files sound = make_report(site);
  const auto refusal = [&](const std::string& file, std::string_view from, const std::string& to) {
    Files files = sound;
    files[file].replace(files[file].find(from), from.size(), to);
    const auto replica = report::read_replica(files);
    return replica ? "" : replica.error().message;
  };
  EXPECT_THAT(refusal("report.json", "\"format\": 1", "\"format\": 2"), HasSubstr("newer weft"));
  EXPECT_THAT(refusal("report.json", "{", std::string(100'000, '[')), HasSubstr("no JSON"));
  EXPECT_THAT(refusal("devices.jsonl", "{", "["), HasSubstr("devices.jsonl:1: expected"));
  EXPECT_THAT(refusal("devices.jsonl", "\"0x02", "\"0x03"), HasSubstr("no node"));
  EXPECT_THAT(refusal("devices.jsonl", "\"vl_cap\":", "\"vl_cap\":1"), HasSubstr("vl_cap"));
  EXPECT_THAT(refusal("devices.jsonl", "\"p_keys\":", "\"p_keys\":700"), HasSubstr("p_keys"));
  EXPECT_THAT(refusal("devices.jsonl", "smp-time", "sulks"), HasSubstr("no habit"));
  EXPECT_THAT(report::read_replica({}).error().message, HasSubstr("not from 'weft report'"));
}

}  // namespace
}  // namespace weft::test
