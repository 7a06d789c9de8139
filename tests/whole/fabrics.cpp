#include "whole/fabrics.hpp"

#include <fmt/format.h>

#include "support/random_fabric.hpp"
#include "weft/fabric/load.hpp"

namespace weft::test {
namespace {

using fabric::NodeIndex;
using fabric::PortRef;

std::string draw_small_shape(Random& random) {
  const std::uint64_t a = random.between(2, 4);
  const std::uint64_t b = random.between(2, 3);
  switch (random.below(6)) {
    case 0: return fmt::format("fat-tree:radix=4,leaves={}", a);
    case 1: return fmt::format("fat-tree:radix={},leaves={},hosts=2", 2 + 2 * b, a + 1);
    case 2: return fmt::format("fat-tree:radix=4,pods={}", b);
    case 3: return fmt::format("torus:dims={},hosts=1", a + b);
    case 4: return fmt::format("torus:dims={}x{},hosts=1", a, b);
    default: return fmt::format("irregular:switches={},hosts=1,rings=2", a * b + 1);
  }
}

std::string draw_large_shape(Random& random) {
  const std::uint64_t a = random.between(3, 5);
  const std::uint64_t b = random.between(3, 4);
  switch (random.below(5)) {
    case 0: return fmt::format("fat-tree:radix=6,pods={},hosts=2", a + 1);
    case 1: return fmt::format("fat-tree:radix=8,pods={},hosts=1", a);
    case 2: return fmt::format("torus:dims={}x{}x3,hosts=1", a, b);
    case 3: return fmt::format("dragonfly:switches={},hosts=1,global=1", a);
    default: return fmt::format("irregular:switches={},hosts=1,rings=2", a * b * 3);
  }
}

void give_one_rate(fabric::TopologyBuilder& builder) {
  for (NodeIndex node = 0; node < builder.draft().nodes().size(); ++node) {
    for (PortNumber number = 1; number <= builder.draft().node(node).port_count; ++number) {
      fabric::Port& port = builder.port({node, number});
      if (port.peer) port.rate = {wire::LinkWidth::x4, wire::LinkSpeed::edr};
    }
  }
}

bool add_impostor(fabric::TopologyBuilder& builder, Random& random) {
  const fabric::Topology& draft = builder.draft();
  std::vector<PortRef> free;
  for (const NodeIndex node : draft.switches()) {
    for (PortNumber number = 1; number <= draft.node(node).port_count; ++number) {
      if (!draft.port({node, number}).peer) free.push_back({node, number});
    }
  }
  if (free.empty()) return false;
  fabric::Node copy = draft.node(random.below(draft.nodes().size()));
  copy.guid = Guid(0x1111'0000);
  copy.description = "impostor";
  const NodeIndex node = builder.add_node(copy);
  for (PortNumber number = 0; number <= copy.port_count; ++number) {
    builder.port({node, number}).guid = Guid(copy.guid.value + number);
  }
  builder.connect({node, 1}, free[random.below(free.size())]);
  return true;
}

}  // namespace

DrawnFabric draw_fabric(Random& random, bool may_be_large) {
  const bool is_large = random.chance(0.04) && may_be_large;
  const bool is_shape = random.chance(is_large ? 0.8 : 0.5);
  DrawnFabric drawn{"a random fabric"};
  if (is_shape) {
    drawn.name = is_large ? draw_large_shape(random) : draw_small_shape(random);
    if (random.chance(0.2)) drawn.name += fmt::format(",fail=10,seed={}", random.between(1, 1000));
  }
  fabric::TopologyBuilder builder(is_shape ? fabric::load_fabric(drawn.name).value()
                                           : random_fabric(random.next(), is_large ? 60 : 8));
  drawn.has_mixed_rates = !is_shape && random.chance(0.5);
  if (!is_shape && !drawn.has_mixed_rates) give_one_rate(builder);
  drawn.has_impostor = add_impostor(builder, random);
  drawn.topology = std::move(builder).build();
  return drawn;
}

}  // namespace weft::test
