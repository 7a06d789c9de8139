#include "weft/console/unmanaged_ports.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::console {

std::vector<diag::Finding> judge_unmanaged_ports(std::span<const UnmanagedPort> ports,
                                                 const View& view) {
  std::vector<diag::Finding> findings;
  if (view.is_watched || (!view.subnet && view.state != wire::SmState::standby)) return findings;
  for (const UnmanagedPort& port : ports) {
    const auto is_it = [&](PortRef endport) {
      return view.subnet->topology->port(endport).guid == port.guid;
    };
    if (view.subnet && std::ranges::any_of(view.subnet->topology->endports(), is_it)) continue;
    findings.push_back(
        {diag::FindingKind::unmanaged_port,
         diag::Gravity::warning,
         {},
         fmt::format("{} of this machine {}: its subnet has no manager.", port.name,
                     port.had_manager ? "ran a master that has stopped" : "waits in Init"),
         fmt::format("Start one with 'systemctl enable --now weft@{}', or unplug the port.",
                     port.guid)});
  }
  return findings;
}

}  // namespace weft::console
