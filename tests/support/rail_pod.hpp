#pragma once

#include <fmt/format.h>

#include <array>

#include "support/sketch.hpp"

namespace weft::test {

/// Eight machines with an adapter on each of four rails. A rail is a leaf, with the machines on its
/// ports 1 to 8, spine0 on 9 and 10, and spine1 on 11 and 12.
struct RailPod : Sketch {
  RailPod() {
    const wire::LinkRate rate = wire::parse_link_rate("4xNDR").value();
    const std::array spines{add_switch("spine0", 16), add_switch("spine1", 16)};
    for (std::size_t rail = 0; rail < leaves.size(); ++rail) {
      leaves[rail] = add_switch(fmt::format("MF0;leaf{}:MQM9700/U1", rail), 16);
      for (int machine = 1; machine <= 8; ++machine) {
        const std::string name = fmt::format("gpu{:02} mlx5_{}", machine, rail);
        cable(add(wire::NodeType::adapter, name, 1), leaves[rail], rate);
      }
      for (const fabric::NodeIndex spine : {spines[0], spines[0], spines[1], spines[1]})
        cable(leaves[rail], spine, rate);
    }
  }

  void set_rate(fabric::PortRef end, std::string_view rate) {
    const fabric::PortRef far = builder.port(end).peer;
    builder.disconnect(end);
    builder.connect(end, far, wire::parse_link_rate(rate).value());
  }

  void swap_cables(fabric::PortRef one, fabric::PortRef other) {
    const fabric::Port first = builder.port(one);
    const fabric::Port second = builder.port(other);
    builder.disconnect(one);
    builder.disconnect(other);
    builder.connect(one, second.peer, second.rate);
    builder.connect(other, first.peer, first.rate);
  }

  std::array<fabric::NodeIndex, 4> leaves{};
};

}  // namespace weft::test
