#pragma once

#include <string>

#include "weft/fabric/topology.hpp"

namespace weft::test {

/// Draws a small fabric by hand. Cables take the lowest free ports.
class Sketch {
 public:
  fabric::NodeIndex add(wire::NodeType type, const std::string& name, PortNumber ports) {
    const Guid guid(0x1000 * (builder.draft().nodes().size() + 1));
    const fabric::NodeIndex node = builder.add_node({.type = type,
                                                     .port_count = ports,
                                                     .device_id = 0xC738,
                                                     .vendor_id = 0x2C9,
                                                     .guid = guid,
                                                     .description = name});
    for (PortNumber number = 0; number <= ports; ++number) {
      builder.port({node, number}).guid = Guid(guid.value + number);
    }
    return node;
  }

  fabric::NodeIndex add_switch(const std::string& name, PortNumber ports = 8) {
    return add(wire::NodeType::switch_node, name, ports);
  }

  fabric::PortRef add_host(const std::string& name, fabric::NodeIndex leaf, Lid lid = {}) {
    const fabric::PortRef port = cable(add(wire::NodeType::adapter, name, 1), leaf);
    builder.port(port).lid = lid;
    return port;
  }

  /// Returns the port of `a`.
  fabric::PortRef cable(fabric::NodeIndex a, fabric::NodeIndex b, wire::LinkRate rate = {}) {
    const fabric::PortRef near = free_port(a, {});
    builder.connect(near, free_port(b, near), rate);
    return near;
  }

  fabric::Topology build() const { return fabric::TopologyBuilder(builder).build(); }

  fabric::TopologyBuilder builder;

 private:
  fabric::PortRef free_port(fabric::NodeIndex node, fabric::PortRef except) {
    fabric::PortRef ref{node, 1};
    while (builder.port(ref).peer || ref == except) ++ref.number;
    return ref;
  }
};

/// Two leaves under two spines, with two hosts each. Leaves have their uplinks on ports 1 and 2.
struct SmallTree : Sketch {
  SmallTree() {
    for (const fabric::NodeIndex leaf : {leaf0, leaf1}) {
      for (const fabric::NodeIndex spine : {spine0, spine1}) cable(leaf, spine);
    }
    host0 = add_host("host0", leaf0);
    host1 = add_host("host1", leaf0);
    host2 = add_host("host2", leaf1);
    host3 = add_host("host3", leaf1);
  }

  fabric::NodeIndex leaf0 = add_switch("leaf0");
  fabric::NodeIndex leaf1 = add_switch("leaf1");
  fabric::NodeIndex spine0 = add_switch("spine0");
  fabric::NodeIndex spine1 = add_switch("spine1");
  fabric::PortRef host0, host1, host2, host3;
};

}  // namespace weft::test
