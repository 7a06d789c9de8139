#include "weft/diag/rails.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::diag {
namespace {

using RailPort = std::pair<std::string, PortRef>;

/// In the order in which people count: mlx5_2 before mlx5_10.
std::vector<RailPort> name_rail_ports(const Topology& topology, const Machine& machine) {
  std::vector<RailPort> ports;
  for (const PortRef port : machine) {
    const std::string_view adapter = adapter_name(topology.node(port.node));
    ports.emplace_back(
        port.number > 1 ? fmt::format("{} port {}", adapter, port.number) : std::string(adapter),
        port);
  }
  std::ranges::sort(ports, {}, [&](const RailPort& each) {
    const std::string_view adapter = adapter_name(topology.node(each.second.node));
    return std::tuple(adapter.size(), adapter, each.second);
  });
  return ports;
}

}  // namespace

std::vector<Rail> group_rails(const Topology& topology, std::span<const Machine> machines) {
  std::vector<std::vector<RailPort>> named;
  for (const Machine& machine : machines) named.push_back(name_rail_ports(topology, machine));
  if (named.empty()) return {};
  const std::vector<RailPort>& fullest =
      *std::ranges::max_element(named, {}, &std::vector<RailPort>::size);
  const auto rail_named = [&](const RailPort& port) {
    return static_cast<std::size_t>(std::ranges::find(fullest, port.first, &RailPort::first) -
                                    fullest.begin());
  };
  const bool goes_by_name =
      std::ranges::all_of(named | std::views::join, [&](const RailPort& port) {
        return !port.first.empty() && rail_named(port) < fullest.size();
      });

  std::vector<Rail> rails;
  rails.reserve(fullest.size());
  for (const RailPort& port : fullest)
    rails.push_back({goes_by_name ? port.first : fmt::format("adapter {}", rails.size() + 1)});
  for (const std::vector<RailPort>& ports : named) {
    for (std::size_t i = 0; i < ports.size(); ++i)
      rails[goes_by_name ? rail_named(ports[i]) : i].ports.push_back(ports[i].second);
  }
  std::erase_if(rails, [](const Rail& rail) { return rail.ports.empty(); });
  return rails;
}

}  // namespace weft::diag
