#include "whole/world.hpp"

#include <algorithm>

#include "support/random_fabric.hpp"

namespace weft::test {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;

constexpr std::string_view kImpostor = "impostor";

/// Cables a copy of some node, under a GUID of its own, to a free port if there is one.
void add_impostor(fabric::TopologyBuilder& builder, Random& random) {
  const fabric::Topology& draft = builder.draft();
  std::vector<PortRef> free;
  for (const NodeIndex node : draft.switches()) {
    for (PortNumber number = 1; number <= draft.node(node).port_count; ++number) {
      if (!draft.port({node, number}).peer) free.push_back({node, number});
    }
  }
  if (free.empty()) return;
  fabric::Node copy = draft.node(random.below(draft.nodes().size()));
  copy.guid = Guid(0x1111'0000);
  copy.description = kImpostor;
  const NodeIndex node = builder.add_node(copy);
  for (PortNumber number = 0; number <= copy.port_count; ++number) {
    builder.port({node, number}).guid = Guid(copy.guid.value + number);
  }
  builder.connect({node, 1}, free[random.below(free.size())]);
}

fabric::Topology draw_fabric(Random& random) {
  fabric::TopologyBuilder builder(random_fabric(random.next(), 7));
  add_impostor(builder, random);
  return std::move(builder).build();
}

std::shared_ptr<const policy::Policy> tenants_policy(const fabric::Topology& topology,
                                                     std::size_t version) {
  using policy::Membership;
  policy::Policy tenants;
  policy::Partitions& all = tenants.partitions;
  const policy::StandingGroup ipoib = all.groups.front();
  all.grants = {{.partition = kDefaultPartition},
                {.partition = kDefaultPartition,
                 .ports = policy::Ports::manager,
                 .membership = Membership::full}};
  all.groups.clear();
  for (const std::uint64_t tenant : {2, 1}) {
    all.partitions.insert(all.partitions.begin(), {.key = PKey(tenant)});
    all.groups.push_back(ipoib);
    all.groups.back().mgid = policy::broadcast_mgid(PKey(tenant));
    all.groups.back().p_key = as_full_member(PKey(tenant));
    all.groups.back().rate = 2;  // 2.5 Gb/s, which every link can carry
  }
  for (const PortRef ref : topology.endports()) {
    const Guid guid = topology.port(ref).guid;
    if (ref.number == 0) continue;
    all.grants.push_back({.partition = PKey(World::tenant_of(guid, version)),
                          .ports = policy::Ports::one,
                          .membership = Membership::full,
                          .guid = guid});
  }
  return std::make_shared<const policy::Policy>(std::move(tenants));
}

}  // namespace

World::World(std::uint64_t seed)
    : random(seed), topology(draw_fabric(random)), network(topology, clock, {.seed = seed}) {
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    if (topology.node(node).description != kImpostor) continue;
    impostors.push_back(node);
    network.power_off(node);
  }
  clock.set_background_delay(std::chrono::microseconds(random.below(20'000)));
  add_managers();
  hosts.start();
  for (const NodeIndex node : impostors) hosts.stop(node);
}

void World::add_managers() {
  std::vector<PortRef> places(topology.endports().begin(), topology.endports().end());
  random.shuffle(places);
  const std::size_t wanted = random.between(1, 3);
  const bool with_m_key = random.chance(0.3);
  for (const PortRef place : places) {
    if (managers.size() == wanted || hosts_a_manager(place.node) ||
        std::ranges::count(impostors, place.node) != 0)
      continue;
    ManagerHost& host = managers.emplace_back(network, clock, place);
    host.settings.priority = random.below(3);
    host.settings.m_key = Secret(with_m_key ? 0x5EC2E7 : 0);
    host.settings.m_key_protect_bits = with_m_key ? 2 : 0;
    host.policy = tenants_policy(topology, policy_);
    host.log.echo = [this, name = topology.name(place)](std::string_view line) {
      note(fmt::format("  {}: {}", name, line));
    };
  }
}

void World::reload_policy() {
  const auto policy = tenants_policy(topology, policy_ ^= 1U);
  for (ManagerHost& host : managers) {
    host.policy = policy;
    if (host.manager) host.manager->reload(policy);
  }
}

std::size_t World::tenant_of(Guid port_guid, std::size_t policy) {
  return 1 + (mix_bits(port_guid.value) >> policy & 1U);
}

bool World::hosts_a_manager(NodeIndex node) const {
  return std::ranges::any_of(managers,
                             [&](const ManagerHost& host) { return host.place.node == node; });
}

std::vector<ManagerHost*> World::masters() {
  std::vector<ManagerHost*> found;
  for (ManagerHost& host : managers) {
    if (host.is_master()) found.push_back(&host);
  }
  return found;
}

void World::note(const std::string& event) {
  story_.push_back(
      fmt::format("{:.6f} {}\n", seconds(clock.now().time_since_epoch()) - 3600, event));
}

std::string World::story() const {
  std::string all;
  for (const std::string& line : story_) all += line;
  return all;
}

}  // namespace weft::test
