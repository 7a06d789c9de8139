// An M_Key for each port.

#include <gmock/gmock.h>

#include "sm/keyed_site.hpp"
#include "weft/discover/listed_keys.hpp"
#include "weft/discover/read_fabric.hpp"

namespace weft::test {
namespace {

constexpr KeyOptions kPerPort{.key = kOldKey, .is_per_port = true};

struct PerPortSite : KeyedSite {
  PerPortSite() {
    network.observe_mads([this](const mad::Address&, std::uint32_t queue_pair, wire::ByteSpan mad) {
      const auto smp = wire::decode<wire::Smp>(mad);
      if (queue_pair == 0 && smp.is_directed() && !smp.returning()) note_receiver(smp);
    });
  }

  PortRef follow(PortRef from, const wire::Smp& smp) const {
    const sim::DevicePort* at = &network.port(from);
    for (std::size_t hop = 1; at != nullptr && hop <= smp.hop_count(); ++hop) {
      const PortNumber exit = smp.initial_path()[hop];
      at = at->device->has_port(exit) ? at->device->ports[exit].peer : nullptr;
    }
    if (at == nullptr) return {};
    return at->device->is_switch() ? PortRef{at->device->index, 0} : at->ref();
  }

  /// An SMP does not say who has sent it, so any running manager may have.
  void note_receiver(const wire::Smp& smp) {
    const auto owner = std::ranges::find(topology.endports(), smp.m_key(), [&](PortRef ref) {
      return kPerPort.key_of(topology.port(ref).guid);
    });
    if (owner == topology.endports().end()) return;
    std::set<PortRef> receivers;
    for (const ManagerHost& each : managers) {
      if (each.manager) receivers.insert(follow(each.place, smp));
    }
    if (receivers.contains(*owner)) return;
    for (const PortRef receiver : receivers) {
      if (receiver) shown.insert(topology.name(*owner) + " to " + topology.name(receiver));
    }
  }

  PortRef socket_of(PortRef port) const { return network.port(port).peer->ref(); }

  void move(PortRef port, PortRef socket) {
    network.unlink(port);
    network.link(port, socket);
  }

  void swap(PortRef a, PortRef b) {
    const PortRef socket_of_a = socket_of(a);
    const PortRef socket_of_b = socket_of(b);
    network.unlink(b);
    move(a, socket_of_b);
    network.link(b, socket_of_a);
  }

  fabric::Neighbors list_neighbors() const {
    const auto end_of = [&](PortRef ref) {
      const bool is_switch = topology.node(ref.node).is_switch();
      return fabric::CableEnd{topology.port(is_switch ? PortRef{ref.node, 0} : ref).guid,
                              ref.number};
    };
    fabric::Neighbors neighbors;
    for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
      for (const PortRef ref : topology.sockets(node)) {
        if (network.port(ref).peer) neighbors[end_of(ref)] = end_of(socket_of(ref));
      }
    }
    return neighbors;
  }

  std::uint64_t violations() const { return network.statistics().m_key_violations; }

  testing::AssertionResult recovers(Duration within = 1min) {
    clock.run_for(within);
    return has_settled_on(kPerPort) << logs();
  }

  ManagerHost& master = managers[0];
  ManagerHost& standby = managers[1];
  std::set<std::string> shown;  // whose key has reached whom
};

class PortKeys : public testing::Test, protected PerPortSite {
 protected:
  using Names = std::set<std::string>;
};

// From Python: hashlib.blake2b(key=..., salt=..., person=b"weftmkey", digest_size=16).
TEST(KeyScheme, DerivesTheSameKeysInEveryVersion) {
  const sm::KeyScheme scheme{Secret(0x0123'4567'89AB'CDEF), Secret(5), true};
  EXPECT_EQ(scheme.key_of(Guid(0x0002'C903'00A1'B2C3)), Secret(0x0A26E215A5E2B61F));
}

TEST_F(PortKeys, NeedASecret) {
  const auto port = network.open_port(host0);
  for (const std::uint64_t known : {std::uint64_t{0}, std::uint64_t{1}, ~std::uint64_t{0}}) {
    configure(master, {.key = known, .is_per_port = true});
    EXPECT_FALSE(master.start_on(*port, clock));
  }
  master.settings.key_seed = Secret(kNewKey);
  EXPECT_TRUE(sm::check_key_options(master.settings));
}

TEST_F(PortKeys, AreNotSecretIfAllHostsHadTheirSecret) {
  start_all({.key = kOldKey, .level = 2}, 1);
  restart(master, kPerPort);
  EXPECT_EQ(master.log.count("Every host has been sent this m_key"), 1U);
}

TEST_F(PortKeys, DifferAndReachOnlyTheirOwners) {
  start_all(kPerPort, 1);
  std::set<Secret> keys;
  for (const PortRef ref : endports_joined_to(network.topology(), host0))
    keys.insert(network.port_info(ref).m_key());
  EXPECT_EQ(keys.size(), 8U);
  restart(master, kPerPort, true);
  network.unlink({leaf0, 1});
  EXPECT_TRUE(recovers());
  EXPECT_EQ(shown, Names());
  EXPECT_EQ(violations(), 0U);
}

TEST_F(PortKeys, AStandbyThatStartsWithNothingCanTakeOver) {
  start_all(kPerPort, 1);
  restart(standby, kPerPort);
  clock.run_for(2s);
  EXPECT_EQ(standby.last.outcome, Outcome::standing_by) << logs();
  master.kill();
  standby.kill();
  standby.start();
  EXPECT_TRUE(recovers(3s));
  EXPECT_EQ(violations(), 0U);
  EXPECT_EQ(shown, Names());
}

TEST_F(PortKeys, AStandbyHearsOfANewAdapterWithinASecond) {
  start_all(kPerPort, 2);
  const PortRef socket = socket_of(host1);
  network.unlink(host1);
  network.link(spare, socket);
  ASSERT_TRUE(recovers(1s));
  master.kill();
  EXPECT_TRUE(recovers(3s));
  EXPECT_EQ(shown, Names());
}

TEST_F(PortKeys, AMasterLearnsFromTheOneThatCrashedBeforeTellingIt) {
  start_all(kPerPort, 2);
  network.relink(spare);
  ASSERT_TRUE(clock.run_until([&] { return !!network.port_info(spare).m_key(); }, 5s));
  master.kill();
  clock.run_for(20s);
  master.settings.priority = 0;
  master.start();
  EXPECT_TRUE(recovers());
  EXPECT_TRUE(standby.is_master());
}

// The master's history begins with cables that have since been replaced.
TEST(PortKeysOfAStandby, OutlastAMasterThatCrashesWhileItTellsThem) {
  for (unsigned mads = 1; mads <= 30; ++mads) {
    SCOPED_TRACE(testing::Message() << "after " << mads << " MADs");
    PerPortSite site;
    site.start_all(kPerPort, 2);
    const PortRef socket = site.socket_of(site.host1);
    site.network.unlink(site.host1);
    site.network.link({site.spare_switch, 2}, socket);
    site.network.link(site.spare, {site.spare_switch, 3});
    ASSERT_TRUE(site.recovers(5s));

    site.restart(site.standby, kPerPort, true);
    unsigned seen = 0;
    site.network.observe_mads([&](const mad::Address&, std::uint32_t, wire::ByteSpan mad) {
      if (wire::decode<wire::Smp>(mad).attribute_id() == wire::SmInfo::kId) ++seen;
    });
    ASSERT_TRUE(site.clock.run_until([&] { return seen >= mads; }, 1min));
    site.master.kill();
    ASSERT_TRUE(site.recovers());
    EXPECT_THAT(site.standby.manager->open_faults(), testing::IsEmpty()) << site.logs();
  }
}

// B took A's place and then left it, so the place is free. That decides whose keys are tried there.
TEST(NeighborLedger, ItsListOfCablesRebuildsIt) {
  std::array<std::uint64_t, 3> guids{1, 2, 3};
  do {
    const sm::CableEnd a{Guid(guids[0]), 1};
    const sm::CableEnd b{Guid(guids[1]), 1};
    const sm::CableEnd place{Guid(guids[2]), 1};
    const sm::CableEnd elsewhere{Guid(guids[2]), 2};
    const sm::Neighbors known{{a, place}, {place, b}, {b, elsewhere}, {elsewhere, b}};
    MemoryStore store;
    state::Journal journal(store);
    sm::NeighborLedger copy;
    ASSERT_TRUE(copy.load(journal));
    copy.learn(sm::list_cables(known));
    EXPECT_EQ(*copy.known(), known);
  } while (std::ranges::next_permutation(guids).found);
}

TEST_F(PortKeys, StayReadableUntilTheCablingIsOnDisk) {
  restart(master, kPerPort);
  master.store.full = true;
  clock.run_for(10s);
  EXPECT_EQ(network.port_info(host1).m_key(), kPerPort.key_of(network.port(host1).guid));
  EXPECT_EQ(network.port_info(host1).m_key_protect_bits(), 1);
  master.kill();
  master.store.full = false;
  master.start();
  EXPECT_TRUE(recovers());
}

TEST_F(PortKeys, AReplacedAdapterIsNotShownItsPredecessorsKey) {
  start_all(kPerPort, 1);
  master.kill();
  const PortRef socket = socket_of(host1);
  network.unlink(host1);
  network.link(spare, socket);
  network.reboot(host2.node);
  master.start();
  EXPECT_TRUE(recovers(2s));
  EXPECT_EQ(shown, Names());
  EXPECT_EQ(violations(), 0U);
}

TEST_F(PortKeys, SwappedHostsSeeOnlyEachOthersKeys) {
  start_all(kPerPort, 1);
  master.kill();
  swap(host1, host2);
  master.start();
  EXPECT_TRUE(recovers());
  EXPECT_EQ(shown, Names({"host1 to host2", "host2 to host1"}));
}

TEST_F(PortKeys, TheHostsOfAReplacedSwitchAreFound) {
  start_all(kPerPort, 1);
  network.unlink(leaf1);
  clock.run_for(1min);
  for (PortNumber number = 1; number <= 4; ++number)
    network.link(topology.port({leaf1, number}).peer, {spare_switch, number});
  EXPECT_TRUE(recovers(5s));
  EXPECT_EQ(shown, Names());
}

TEST_F(PortKeys, AHostThatPlaysDeadIsShownNoOtherKey) {
  start_all(kPerPort, 1);
  network.power_off(host2.node);
  network.power_off(spine1);
  for (const PortRef host : {host1, host3}) network.unlink(host);
  clock.run_for(5s);
  network.silence(host1.node);
  network.relink(host1);
  clock.run_for(1min);
  restart(master, kPerPort);
  clock.run_for(1min);
  EXPECT_EQ(shown, Names());
}

TEST_F(PortKeys, AForgedTrapIsNotAnsweredWithAKey) {
  start_all(kPerPort, 1);
  const auto port = network.open_port(host1);
  const auto client = mad::SmpClient::open(*port, clock).value();
  std::vector<Secret> keys;
  network.observe_mads([&](const mad::Address&, std::uint32_t, wire::ByteSpan mad) {
    const auto smp = wire::decode<wire::Smp>(mad);
    if (smp.method() == wire::Method::trap_repress && smp.is_directed())
      keys.push_back(smp.m_key());
  });
  wire::Notice notice;
  notice.set_issuer_lid(network.port_info({leaf0, 0}).lid());
  client->submit(wire::DirectedPath().then(1).then(socket_of(host0).number), wire::Method::trap,
                 wire::Notice::kId, 0, notice.bytes, [](const auto&) {});
  clock.run_for(100ms);
  EXPECT_EQ(keys, std::vector{Secret()});
}

TEST_F(PortKeys, ALeaseLetsInAManagerThatHasLostAll) {
  master.settings.m_key_lease_seconds = 5;
  start_all(kPerPort, 1);
  master.kill();
  master.store = {};
  master.start();
  EXPECT_TRUE(recovers(5min));
}

TEST_F(PortKeys, ImportedKeysAreReplacedEvenAcrossACrash) {
  const KeyOptions foreign{.key = kNewKey, .is_per_port = true};
  restart(standby, foreign);
  clock.run_for(5s);
  standby.kill();
  sm::ImportedKeys& imported = master.settings.imported;
  for (const PortRef ref : endports_joined_to(network.topology(), host0))
    imported.port_keys[topology.port(ref).guid] = network.port_info(ref).m_key();
  imported.neighbors = list_neighbors();
  demand_steady_traffic();
  restart(master, kPerPort);
  const std::uint64_t sets = network.statistics().sets_applied;
  ASSERT_TRUE(clock.run_until([&] { return network.statistics().sets_applied > sets + 2; }, 1min));
  imported = {};
  restart(master, kPerPort, true);
  EXPECT_TRUE(recovers());
}

/// A node in host1's place that answers with the GUIDs of another.
struct SiteWithLiar : PerPortSite {
  enum class Claims { both_guids, port_guid, node_guid };

  /// A host can answer as a switch would, which the spare switch stands for.
  void lie(PortRef victim, Claims claims, PortNumber entry = 1) {
    const bool is_switch = victim.number == 0 && claims != Claims::port_guid;
    liar = is_switch ? PortRef{spare_switch, entry} : spare;
    network.tamper_with(liar.node, [=, this](wire::Smp& reply) {
      keys_seen.insert(reply.m_key());
      if (reply.attribute_id() == wire::NodeInfo::kId) {
        auto info = wire::decode<wire::NodeInfo>(reply.data());
        if (claims != Claims::port_guid) info.set_node_guid(topology.node(victim.node).guid);
        if (claims != Claims::node_guid) info.set_port_guid(topology.port(victim).guid);
        reply.set_data(info.bytes);
      } else if (reply.attribute_id() == wire::PortInfo::kId && hides_key) {
        auto info = wire::decode<wire::PortInfo>(reply.data());
        info.set_m_key({});
        info.set_m_key_protect_bits(1);
        reply.set_data(info.bytes);
      }
      // Silence to one key makes a manager try the next.
      return reply.m_key() || !is_coy || ++keyless_questions % 4 == 1;
    });
    const PortRef socket = socket_of(host1);
    network.unlink(host1);
    network.link(liar, socket);
  }

  bool has_seen_key_of(PortRef port) const {
    return keys_seen.contains(kPerPort.key_of(topology.port(port).guid)) ||
           shown.contains(topology.name(port) + " to " +
                          topology.name(liar.node == spare.node ? spare : PortRef{liar.node, 0}));
  }

  PortRef liar;
  bool hides_key = false;
  bool is_coy = false;
  unsigned keyless_questions = 0;
  std::set<Secret> keys_seen;
};

TEST(PortKeysAndLiars, APortThatIsInItsPlaceKeepsItsKeyToItself) {
  using enum SiteWithLiar::Claims;
  for (unsigned draw = 0; draw < 5 * 3 * 3 * 2; ++draw) {
    SCOPED_TRACE(testing::Message() << "draw " << draw);
    SiteWithLiar site;
    const PortRef victim = std::array<PortRef, 5>{
        {{site.leaf0, 0}, {site.leaf1, 0}, {site.spine1, 0}, site.host0, site.host2}}[draw % 5];
    const auto claims = std::array{both_guids, port_guid, node_guid}[draw / 5 % 3];
    site.hides_key = draw / 15 % 3 == 1;
    site.is_coy = draw / 15 % 3 == 2;
    const bool is_unmanaged = draw >= 45;
    site.start_all(kPerPort, 1);
    if (is_unmanaged) site.master.kill();
    site.lie(victim, claims);
    if (is_unmanaged) site.master.start();
    site.clock.run_for(1min);
    site.restart(site.master, kPerPort, true);
    site.clock.run_for(1min);
    EXPECT_FALSE(site.has_seen_key_of(victim));
    if (claims == node_guid) continue;
    for (const PortRef host : {site.host0, site.host2, site.host3})
      EXPECT_EQ(site.network.port_info(host).state(), wire::PortState::active);
    EXPECT_NE(site.network.port_info(site.liar).state(), wire::PortState::active);
    EXPECT_GE(site.master.log.count("Duplicate GUID: the node at leaf0 port 4"), 1U);
  }
}

TEST(PortKeysAndLiars, ASwitchThatHasRebootedInItsPlaceKeepsItsKeyToItself) {
  for (const PortNumber entry : {1, 3, 7}) {
    SiteWithLiar site;
    site.start_all(kPerPort, 1);
    site.master.kill();
    site.is_coy = true;
    site.lie({site.leaf1, 0}, SiteWithLiar::Claims::both_guids, entry);
    site.network.power_cycle();
    site.master.start();
    site.clock.run_for(1min);
    EXPECT_FALSE(site.has_seen_key_of({site.leaf1, 0}));
    EXPECT_FALSE(site.has_seen_key_of({site.leaf0, 0}));
    EXPECT_EQ(site.network.port_info(site.host2).state(), wire::PortState::active) << site.logs();
  }
}

TEST(PortKeysAndLiars, ASwitchThatIsSilentOnRunningLinksHasNotLeft) {
  SiteWithLiar site;
  site.start_all(kPerPort, 1);
  site.master.kill();
  site.network.silence(site.leaf1);
  site.lie({site.leaf1, 0}, SiteWithLiar::Claims::both_guids);
  site.master.start();
  site.clock.run_for(1min);
  EXPECT_FALSE(site.has_seen_key_of({site.leaf1, 0}));
}

TEST(PortKeysAndLiars, NeitherAFailoverNorAChangeOfKeysShowsOne) {
  constexpr KeyOptions kChanged{.key = kNewKey, .is_per_port = true};
  for (const auto claims : {SiteWithLiar::Claims::both_guids, SiteWithLiar::Claims::port_guid}) {
    SiteWithLiar site;
    const PortRef victim{site.spine1, 0};
    const Secret new_key = kChanged.key_of(site.topology.port(victim).guid);
    site.start_all(kPerPort, 2);
    site.hides_key = true;
    site.lie(victim, claims);
    for (ManagerHost* host : {&site.master, &site.standby}) {
      site.clock.run_for(30s);
      site.restart(*host, kChanged, true, 20s);
    }
    site.clock.run_for(1min);
    EXPECT_EQ(site.network.port_info(victim).m_key(), new_key) << site.logs();
    EXPECT_FALSE(site.keys_seen.contains(new_key));
    EXPECT_FALSE(site.keys_seen.contains(kPerPort.key_of(site.topology.port(victim).guid)));
  }
}

// The ring still has the former keys, so places still count.
TEST_F(PortKeys, OnceTurnedOffHoldUpNoNewCable) {
  start_all(kPerPort, 1);
  for (PortNumber number = 6; const KeyOptions options : {KeyOptions{kNewKey, 2}, KeyOptions()}) {
    start_all(options, 1);
    network.link({leaf0, number}, {leaf1, number});
    swap(host1, host2);
    clock.run_for(5s);
    EXPECT_TRUE(has_settled_on(options)) << logs();
    ++number;
  }
  EXPECT_EQ(master.log.count("Duplicate GUID"), 0U);
}

TEST(PortKeysAndLiars, AToolThatHasTheListOfKeysShowsThemToNoLiar) {
  SiteWithLiar site;
  site.start_all(kPerPort, 1);
  site.master.kill();
  tsl::robin_map<Guid, Secret> keys;
  for (const PortRef ref : site.topology.endports())
    keys[site.topology.port(ref).guid] = site.network.port_info(ref).m_key();
  auto listed = std::make_unique<discover::ListedKeys>(keys, site.list_neighbors(),
                                                       site.topology.port(site.host0).guid);
  site.hides_key = true;
  site.lie({site.leaf1, 0}, SiteWithLiar::Claims::both_guids);

  const auto port = site.network.open_port(site.host0);
  const auto client = mad::SmpClient::open(*port, site.clock).value();
  std::optional<discover::LiveFabric> live;
  const discover::FabricReader reader(*client, std::move(listed),
                                      [&](auto read) { live = std::move(read).value(); });
  ASSERT_TRUE(site.clock.run_until([&] { return live.has_value(); }, 1min));
  EXPECT_EQ(live.value().snapshot.topology.endports().size(), 7U);
  EXPECT_EQ(live.value().snapshot.faults.size(), 1U);
  EXPECT_EQ(site.keys_seen, std::set{Secret()});
  EXPECT_EQ(site.violations(), 0U);
}

// A port that has rebooted answers without its key, as a liar does.
TEST(PortKeysAndLiars, PortsThatWereMovedAndRebootedAreNoLiars) {
  using Change = void (*)(PerPortSite&);
  const std::array<Change, 6> moves{
      [](PerPortSite& s) { s.move(s.host1, {s.leaf1, 7}); },
      [](PerPortSite& s) { s.move(s.host0, {s.leaf1, 7}); },
      [](PerPortSite& s) { s.swap(s.host1, s.host2); },
      [](PerPortSite& s) { s.network.link({s.leaf0, 7}, {s.leaf1, 7}); },
      [](PerPortSite& s) { s.swap({s.leaf1, 1}, {s.leaf1, 2}); },
      [](PerPortSite& s) {
        s.move({s.leaf1, 1}, {s.spine0, 7});
        s.move({s.leaf1, 2}, {s.spine1, 7});
      }};
  for (unsigned draw = 0; draw < moves.size() * 4 * 2; ++draw) {
    SCOPED_TRACE(testing::Message() << "draw " << draw);
    PerPortSite site;
    site.start_all(kPerPort, 1);
    const bool is_unmanaged = draw % 2 == 1;
    if (is_unmanaged) site.master.kill();
    moves.at(draw / 8)(site);
    switch (draw / 2 % 4) {
      case 0: site.network.reboot(site.host1.node); break;
      case 1: site.network.reboot(site.leaf0); break;
      case 2: site.network.reboot(site.leaf1); break;
      default: site.network.power_cycle();
    }
    if (is_unmanaged) site.master.start();
    EXPECT_TRUE(site.recovers());
    EXPECT_EQ(site.master.log.count("Duplicate GUID"), 0U) << site.logs();
  }
}

TEST(PortKeysOfManyPorts, CostNoTimeoutsInTheUsualCases) {
  ManagedFabric site("fat-tree:radix=12,pods=3");
  KeyedSite::configure(site.host, kPerPort);
  ASSERT_EQ(site.settle(), Outcome::up);
  ManagerHost standby(site.network, site.clock, site.topology.endports().back());
  KeyedSite::configure(standby, kPerPort);
  standby.start();
  site.clock.run_for(2s);
  EXPECT_EQ(standby.last.outcome, Outcome::standing_by);
  site.host.kill();
  site.clock.run_for(2s);
  EXPECT_TRUE(is_up(site.network, standby.place));
  standby.kill();
  site.network.power_cycle();
  ASSERT_EQ(site.settle(), Outcome::up);
  EXPECT_EQ(site.network.statistics().m_key_violations, 0U);
}

/// One of the things that are done to a fabric, all of which leave the keys in the other ports.
void recable(PerPortSite& site, Random& random) {
  const std::array hosts{site.host0, site.host1, site.host2, site.host3};
  const PortRef host = hosts[random.below(hosts.size())];
  const NodeIndex leaf = random.chance(0.5) ? site.leaf0 : site.leaf1;
  const PortRef free_socket{leaf, static_cast<PortNumber>(random.between(6, 8))};
  const PortRef uplink{leaf, static_cast<PortNumber>(random.between(1, 2))};
  switch (random.below(6)) {
    case 0: return site.move(host, free_socket);
    case 1: return site.swap(site.host1, random.chance(0.5) ? site.host2 : site.host3);
    case 2: return site.move(site.socket_of(uplink), free_socket);
    case 3: return site.network.reboot(random.chance(0.5) ? leaf : site.spine0);
    case 4: return site.network.reboot(host.node);
    default: return site.move(host, site.socket_of(host));
  }
}

TEST(PortKeysAtRandom, OutlastRecablingAndCrashes) {
  for (const std::uint64_t seed : key_seeds(24)) {
    SCOPED_TRACE(testing::Message() << "WEFT_FIRST_SEED=" << seed);
    Random random(seed);
    PerPortSite site;
    const std::size_t count = random.between(1, 2);
    for (std::size_t i = 0; i < count; ++i) site.restart(site.managers[i], kPerPort);
    const std::uint64_t sets = random.below(120);
    site.clock.run_until([&] { return site.network.statistics().sets_applied >= sets; }, 5s);
    site.restart(site.master, kPerPort, true);
    ASSERT_TRUE(site.recovers());

    const bool is_unmanaged = random.chance(0.5);
    for (std::size_t i = 0; is_unmanaged && i < count; ++i) site.managers[i].kill();
    recable(site, random);
    if (is_unmanaged) site.managers[random.below(count)].start();
    ASSERT_TRUE(site.recovers(2min));
  }
}

TEST(PortKeysAtRandom, OutlastRecablingWithReboots) {
  for (const std::uint64_t seed : key_seeds(24)) {
    SCOPED_TRACE(testing::Message() << "WEFT_FIRST_SEED=" << seed);
    Random random(seed);
    PerPortSite site;
    site.start_all(kPerPort, random.between(1, 2));
    const bool is_unmanaged = random.chance(0.5);
    if (is_unmanaged) site.master.kill();
    recable(site, random);
    for (NodeIndex node = 0; node < site.topology.nodes().size(); ++node) {
      if (random.chance(0.5)) site.network.reboot(node);
    }
    if (is_unmanaged) site.master.start();
    EXPECT_TRUE(site.recovers(2min));
  }
}

}  // namespace
}  // namespace weft::test
