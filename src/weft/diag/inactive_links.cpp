#include "weft/diag/inactive_links.hpp"

#include "weft/base/text.hpp"

namespace weft::diag {

std::vector<std::string> describe_inactive_links(const fabric::Topology& topology,
                                                 const fabric::Inventory& inventory) {
  const auto is_inactive = [&](fabric::PortRef end) {
    return inventory.port(end).read && !inventory.port(end).is_active();
  };
  const auto with_state = [&](fabric::PortRef end) {
    const fabric::PortRecord& port = inventory.port(end);
    return fmt::format("{} ({})", topology.name(end),
                       port.read ? name_of(port.info.state()) : "unread");
  };
  std::vector<std::string> lines;
  for (fabric::NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (PortNumber number = 1; number <= topology.node(node).port_count; ++number) {
      const fabric::PortRef near{node, number};
      const fabric::PortRef far = topology.port(near).peer;
      if (!far || far < near || !(is_inactive(near) || is_inactive(far))) continue;
      lines.push_back(fmt::format("The link from {} to {} is not Active, and carries no traffic.",
                                  with_state(near), with_state(far)));
    }
  }
  return lines;
}

}  // namespace weft::diag
