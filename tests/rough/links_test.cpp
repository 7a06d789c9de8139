// Ports and links that are not as a data sheet would have them.

#include "rough/rough_site.hpp"
#include "sa/administered_fabric.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::IsEmpty;

/// Sets a port from the second host, as ibportstate would.
template <class Attribute>
void set_from_outside(RoughSite& site, PortNumber port, const Attribute& value,
                      std::uint32_t bits = 0) {
  const auto own = site.network.open_port(site.hosts[1]);
  const auto client = mad::SmpClient::open(*own, site.clock).value();
  bool done = false;
  client->set(wire::DirectedPath().then(1), port | bits, value,
              [&](const auto& reply) { done = reply.has_value(); });
  ASSERT_TRUE(site.clock.run_until([&] { return done; }, 1s));
}

wire::PortInfo unchanged(const RoughSite& site, PortNumber port) {
  wire::PortInfo info = site.network.port_info({site.node("leaf0"), port});
  info.set_state(wire::PortState::no_change);
  info.set_physical_state(wire::PhysicalState::no_change);
  return info;
}

/// The switches of a generated fabric all have an enhanced port 0.
fabric::Topology with_base_port0(const fabric::Topology& topology) {
  fabric::TopologyBuilder builder;
  for (fabric::Node node : topology.nodes()) {
    node.enhanced_port0 = false;
    builder.add_node(std::move(node));
  }
  for (const fabric::NodeIndex node : topology.switches()) {
    for (const PortRef end : topology.sockets(node)) {
      const fabric::Port& port = topology.port(end);
      if (port.peer && !builder.port(end).peer) builder.connect(end, port.peer, port.rate);
    }
  }
  for (const PortRef end : topology.endports()) builder.port(end).guid = topology.port(end).guid;
  return std::move(builder).build();
}

TEST(BasePort0, CountsAsActiveWhateverItSays) {
  for (const std::string state : {"0", "1", "2"}) {
    RoughSite site(with_base_port0(fabric::load_fabric("fat-tree:radix=8,leaves=4").value()));
    site.act({"habit", "all", "port0-state=" + state});
    EXPECT_EQ(site.settle(), sm::SweepReport::Outcome::up) << state;
    EXPECT_EQ(site.host.sweeps, 1U) << state;
    site.run_manager(2min);
    EXPECT_TRUE(site.is_up_without_fault()) << state;
    EXPECT_LE(site.host.sweeps, 3U) << state;
  }
}

TEST(ExtendedSpeeds, AreAskedForOfDevicesThatWithholdThem) {
  for (const bool blanks_basic_speed : {false, true}) {
    AdministeredFabric net("fat-tree:radix=4,pods=2,rate=4xHDR");
    for (fabric::NodeIndex node = 0; node < net.topology.nodes().size(); ++node) {
      net.network.set_habits(
          node, {.withholds_extended_speeds = true, .blanks_basic_speed = blanks_basic_speed});
    }
    // The replies to the first manager's Sets show the speeds too. The second has only its Gets.
    for (const int manager : {1, 2}) {
      net.host.kill();
      net.start();
      const auto paths = net.table(
          net.hosts[1], mad::paths_between(net.gid(net.hosts[1]), net.gid(net.hosts.back())));
      EXPECT_EQ(paths.at(0).rate(), wire::Rate::gbps_200) << manager;
    }
  }
}

TEST(ExtendedSpeeds, ThatCannotBeReadLimitNoPath) {
  AdministeredFabric net("fat-tree:radix=4,pods=2,rate=4xHDR");
  for (const fabric::NodeIndex node : net.topology.switches()) {
    net.network.set_habits(node, {.withholds_extended_speeds = true,
                                  .refuses_extended_modifier = true,
                                  .blanks_basic_speed = true});
  }
  net.start();
  const auto paths =
      net.table(net.hosts[1], mad::paths_between(net.gid(net.hosts[1]), net.gid(net.hosts.back())));
  EXPECT_EQ(paths.at(0).rate(), wire::Rate::gbps_200);
}

TEST(SlowStates, AreWaitedForInOneSweep) {
  RoughSite site;
  site.act({"habit", "all", "state-lag=20ms"});
  site.act({"habit", "leaf1", "state-lag=150ms", "hides-failed-transitions"});
  site.host.start();
  site.clock.run_until([&] { return site.host.sweeps != 0; }, 1min);
  EXPECT_EQ(site.host.last.outcome, sm::SweepReport::Outcome::up) << site.logged();
  EXPECT_TRUE(site.is_up_without_fault());
}

TEST(SlowStates, OfLinksThatGoDownForNewLanesBarNothing) {
  for (const std::string time : {"1ms", "40ms", "700ms", "5s"}) {
    for (const std::string lag : {"0", "5ms"}) {
      SCOPED_TRACE(fmt::format("down for {}, lag {}", time, lag));
      RoughSite site;
      site.host.settings.max_lanes = wire::DataLanes::two;
      for (const PortRef port : std::span(site.hosts).subspan(1)) {
        site.act({"habit", site.topology.name(port.node), "down-time=" + time, "state-lag=" + lag});
      }
      site.run_manager(20s);
      EXPECT_TRUE(site.is_up_without_fault());
      EXPECT_EQ(site.network.port_info(site.hosts[5]).operational_vls(), wire::DataLanes::two);
    }
  }
}

TEST(SlowAgents, GetTheLongTimeoutForAllSlToVlTablesAtOnce) {
  RoughSite site;
  site.host.policy = policy_of({}, {.qos = true});
  std::size_t sets = 0;
  site.network.observe_sets([&](PortRef, const wire::Smp& request) {
    sets += request.attribute_id() == wire::SlToVlTable::kId &&
                    (request.attribute_modifier() & wire::SlToVlTable::kEveryOutputPort) != 0
                ? 1
                : 0;
  });
  for (const fabric::NodeIndex node : site.topology.switches()) {
    site.network.set_habits(node,
                            {.attribute_times = {{wire::SlToVlTable::kId, wire::Method::set, 700ms,
                                                  wire::SlToVlTable::kEveryOutputPort}}});
  }
  site.run_manager();
  EXPECT_TRUE(site.is_up_without_fault());
  EXPECT_EQ(sets, site.topology.switches().size());
}

TEST(SlowAgents, GetLongerOnceASetHasTimedOut) {
  RoughSite site;
  site.act({"habit", "leaf2", "set:0x12=950ms"});
  site.run_manager(1min);
  EXPECT_TRUE(is_up(site.network, site.host.place)) << site.logged();
  EXPECT_TRUE(site.host.manager->open_faults().empty());
}

TEST(Boots, ThatDropTheLinkSeveralTimesAreNotBlamedOnTheCable) {
  RoughSite site;
  site.run_manager();
  site.network.reboot(site.hosts[5].node);
  const auto drop = [&](int times) {
    for (int count = 0; count < times; ++count) {
      site.clock.run_for(8s);
      site.network.unlink(site.hosts[5]);
      site.clock.run_for(2s);
      site.network.relink(site.hosts[5]);
    }
    site.clock.run_for(2s);
  };
  drop(4);
  EXPECT_EQ(site.host.log.count("keeps going down"), 0U) << site.logged();
  drop(3);
  EXPECT_EQ(site.host.log.count("keeps going down"), 1U) << site.logged();
}

TEST(LimitedSpeeds, AreNamedAsTheCauseAndLifted) {
  RoughSite site;
  site.run_manager();
  wire::PortInfo limited = unchanged(site, 3);
  limited.set_link_speed_ext_enabled(1);
  limited.set_physical_state(wire::PhysicalState::polling);
  set_from_outside(site, 3, limited, wire::PortInfo::kExtendedSpeedsModifier);
  site.run_manager();
  EXPECT_THAT(site.findings(),
              Contains(HasSubstr("(56 Gb/s), because LinkSpeedExtEnabled of leaf0 port 3")));
  site.act({"unlink", "leaf0", "3"});
  site.act({"relink", "leaf0", "3"});
  site.run_manager();
  EXPECT_THAT(site.findings(), IsEmpty());
}

TEST(LimitedSpeeds, Fdr10IsEnabledUnlessTheOptionSaysOtherwise) {
  for (const std::uint8_t option : {0, 1}) {
    RoughSite site("fat-tree:radix=8,leaves=4,rate=4xFDR10");
    site.host.settings.fdr10 = option;
    set_from_outside(site, 3, wire::MlnxPortInfo());
    site.act({"restore", "leaf0", "3"});
    site.run_manager();
    EXPECT_EQ(site.network.port({site.node("leaf0"), 3}).fdr10_enabled, option == 1);
  }
}

TEST(LimitedSpeeds, ThatAWriteLiftsAtOnceDoNotMakeTheNextRepairARebuild) {
  RoughSite site;
  for (const fabric::NodeIndex node : site.topology.switches()) {
    site.network.tamper_with(node, [](wire::Smp& reply) {
      auto info = wire::decode<wire::PortInfo>(reply.data());
      if (reply.attribute_id() != wire::PortInfo::kId || info.state() != wire::PortState::init)
        return true;
      info.set_link_speed_ext_active(1);
      reply.set_data(info.bytes);
      return true;
    });
  }
  site.run_manager();
  site.act({"unlink", "leaf1", "5"});
  const std::size_t sweeps = site.host.sweeps;
  ASSERT_TRUE(site.clock.run_until([&] { return site.host.sweeps > sweeps; }, 1s));
  EXPECT_TRUE(site.host.last.plan->lost_trunks);
}

TEST(SplitPorts, WhoseOtherHalfIsUnusedAreKnownByTheWidthsThatTheySupport) {
  for (const bool is_split : {false, true}) {
    fabric::TopologyBuilder builder;
    const fabric::NodeIndex edge =
        builder.add_node({.type = wire::NodeType::switch_node, .port_count = 81, .guid = Guid(1)});
    for (const PortNumber port : {1, 3, 5, 7}) {
      const fabric::NodeIndex host = builder.add_node(
          {.type = wire::NodeType::adapter, .port_count = 1, .guid = Guid(8 * port)});
      builder.connect({edge, port}, {host, 1},
                      wire::parse_link_rate(port == 7 ? "2xHDR" : "4xHDR").value());
    }
    RoughSite site(std::move(builder).build());
    site.network.tamper_with(edge, [&](wire::Smp& reply) {
      const auto port = static_cast<PortNumber>(reply.attribute_modifier());
      if (!is_split || reply.attribute_id() != wire::PortInfo::kId || port != 7) return true;
      auto info = wire::decode<wire::PortInfo>(reply.data());
      info.set_link_width_supported(static_cast<std::uint8_t>(wire::LinkWidth::x2));
      reply.set_data(info.bytes);
      return true;
    });
    site.run_manager();
    EXPECT_TRUE(site.is_up_without_fault());
    if (is_split) {
      EXPECT_THAT(site.findings(), IsEmpty());
    } else {
      EXPECT_THAT(site.findings(), Contains(HasSubstr("runs at 2xHDR")));
    }
  }
}

TEST(SplitPorts, AreNotExpectedToUseAllFourLanesOfTheirAdapters) {
  fabric::TopologyBuilder builder;
  const fabric::NodeIndex edge =
      builder.add_node({.type = wire::NodeType::switch_node, .port_count = 81, .guid = Guid(1)});
  for (const PortNumber port : {1, 2, 3, 5, 7}) {
    const fabric::NodeIndex host = builder.add_node(
        {.type = wire::NodeType::adapter, .port_count = 1, .guid = Guid(8 * port)});
    builder.connect({edge, port}, {host, 1}, wire::parse_link_rate("4xHDR").value());
  }
  RoughSite site(std::move(builder).build());
  for (const PortNumber port : {1, 2})
    site.network.degrade({edge, port}, wire::parse_link_rate("2xHDR").value());
  site.run_manager();
  EXPECT_TRUE(site.is_up_without_fault());
  EXPECT_THAT(site.findings(), IsEmpty());
}

TEST(DisabledPorts, AreNamedAsSuch) {
  RoughSite site;
  site.run_manager();
  wire::PortInfo disabled = unchanged(site, 6);
  disabled.set_physical_state(wire::PhysicalState::disabled);
  set_from_outside(site, 6, disabled);
  site.run_manager();
  EXPECT_THAT(site.findings(), Contains(HasSubstr("because leaf0 port 6 is disabled")));
  site.run("forget");
  site.run_manager();
  EXPECT_THAT(site.findings(), Contains(HasSubstr("1 port is disabled: leaf0 port 6")));
}

TEST(Replacements, OfAnAdapterOrASwitchComeUp) {
  RoughSite site;
  site.run_manager();
  for (const fabric::NodeIndex node : {site.hosts[5].node, site.node("leaf2")}) {
    EXPECT_THAT(site.act({"replace", site.topology.name(node)}), HasSubstr("GUID is now"));
    EXPECT_NE(site.network.device(node).info.node_guid(), site.topology.node(node).guid);
    site.run_manager();
    EXPECT_EQ(site.count_talking_pairs(), site.all_pairs()) << site.logged();
  }
}

}  // namespace
}  // namespace weft::test
