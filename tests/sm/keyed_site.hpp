#pragma once

#include <deque>
#include <ranges>

#include "sm/fixture.hpp"
#include "weft/base/random.hpp"
#include "whole/environment.hpp"

namespace weft::test {

inline constexpr std::uint64_t kOldKey = 0x0A11'CE0A'11CE'0A11;
inline constexpr std::uint64_t kNewKey = 0x0B0B'5EC2'E70B'0B00;

struct KeyOptions {
  std::uint64_t key = 0;
  std::uint8_t level = 0;
  bool is_per_port = false;

  Secret key_of(Guid port) const {
    return sm::KeyScheme{Secret(key), {}, is_per_port}.key_of(port);
  }
};

inline auto key_seeds(std::uint64_t usual) {
  const std::uint64_t first = from_environment("WEFT_FIRST_SEED", 0);
  return std::views::iota(first, first + from_environment("WEFT_SEEDS", usual));
}

/// A small tree with a spare host and switch that have no cables, and hosts for three managers that
/// trust each other: host0, host3 and host2, by rank.
struct KeyedSite : SmallTree {
  KeyedSite() {
    network.unlink(spare);
    network.unlink(spare_switch);
    for (std::uint8_t priority = 3; const PortRef place : {host0, host3, host2}) {
      sm::Settings& settings = managers.emplace_back(network, clock, place).settings;
      settings.sm_key = Secret(0x5EC2E7);
      settings.priority = priority--;
      managers.back().log.echo = [this, place](std::string_view line) {
        story += fmt::format("\n{:8.3f} {}: {}", seconds(clock.now().time_since_epoch()),
                             topology.name(place), line);
      };
    }
  }

  static void configure(ManagerHost& host, const KeyOptions& options) {
    host.settings.m_key = Secret(options.key);
    host.settings.m_key_protect_bits = options.level;
    host.settings.m_key_per_port = options.is_per_port;
  }

  void start_all(const KeyOptions& options, std::size_t count) {
    for (ManagerHost& host : managers | std::views::take(count)) restart(host, options);
    clock.run_for(20s);
    EXPECT_TRUE(has_settled_on(options)) << logs();
  }

  void stop(ManagerHost& host) {
    bool has_stopped = false;
    host.manager->resign([&] { has_stopped = true; });
    EXPECT_TRUE(clock.run_until([&] { return has_stopped; }, 10s));
    host.kill();
  }

  void restart(ManagerHost& host, const KeyOptions& options, bool crashes = false,
               Duration pause = 100ms) {
    if (host.manager) {
      crashes ? host.kill() : stop(host);
      clock.run_for(pause);
    }
    host.log.info("Test: starts with key {}, level {}, per port {}.", options.key % 256,
                  options.level, options.is_per_port);
    configure(host, options);
    host.start();
  }

  /// From now on, no write may keep one host from reaching another.
  void demand_steady_traffic() {
    network.observe_sets([this, lids = lids_in(network)](PortRef, const wire::Smp&) {
      for (const PortRef from : {host0, host1, host2, host3}) {
        for (const PortRef to : {host0, host1, host2, host3})
          EXPECT_EQ(network.probe({from, lids.at(to)}).ends.at(0).fate, sim::Fate::delivered);
      }
    });
  }

  /// Whether one manager is master and has finished its work, and the others stand by.
  testing::AssertionResult has_one_working_master() const {
    const auto master = std::ranges::find_if(managers, &ManagerHost::is_master);
    if (master == managers.end()) return testing::AssertionFailure() << "there is no master";
    for (const ManagerHost& host : managers) {
      if (host.manager && &host != &*master && host.manager->state() != wire::SmState::standby)
        return testing::AssertionFailure() << topology.name(host.place) << " is no standby";
    }
    if (master->last.outcome != Outcome::up)
      return testing::AssertionFailure() << "the master has not brought the fabric up";
    return is_up(network, master->place);
  }

  testing::AssertionResult has_settled_on(const KeyOptions& options) const {
    for (const PortRef ref : endports_joined_to(network.topology(), host0)) {
      const wire::PortInfo& info = network.port_info(ref);
      if (info.m_key() != options.key_of(network.port(ref).guid) ||
          info.m_key_protect_bits() != (options.is_per_port ? 2 : options.level))
        return testing::AssertionFailure() << topology.name(ref) << " is protected otherwise";
    }
    return has_one_working_master();
  }

  const std::string& logs() const { return story; }

  PortRef spare = add_host("spare", leaf1);
  NodeIndex spare_switch = cable(add_switch("spare switch"), spine0).node;
  Topology topology = build();
  sim::VirtualScheduler clock;
  sim::Network network{topology, clock};
  std::string story;
  std::deque<ManagerHost> managers;
};

}  // namespace weft::test
