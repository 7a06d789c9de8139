#include "weft/console/lookup.hpp"

#include <algorithm>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/console/tenants/host_finder.hpp"
#include "weft/fabric/load.hpp"

namespace weft::console {
namespace {

using diag::Chart;
using Places = std::vector<PortRef>;

constexpr std::size_t kLongestTypedName = 256;

Places find_by_name(const Chart& chart, std::string_view name) {
  Places exact;
  Places loose;
  for (NodeIndex index = 0; index < chart.topology.nodes().size() && !name.empty(); ++index) {
    const fabric::Node& node = chart.topology.node(index);
    if (node.description == name || chart.own_description(index) == name) {
      exact.push_back({index, 0});
    } else if (equal_ignoring_case(node.description, name) ||
               equal_ignoring_case(diag::short_name(node), name)) {
      loose.push_back({index, 0});
    }
  }
  std::ranges::stable_sort(loose, {}, [&](PortRef ref) -> const std::string& {
    return chart.topology.node(ref.node).description;
  });
  return exact.empty() ? loose : exact;
}

Result<Places> find_whole(const Chart& chart, std::string_view typed) {
  if (Places named = find_by_name(chart, typed); !named.empty()) return named;
  const auto number = parse_number(typed);
  if (number && *number <= kPermissiveLid.value && typed.size() <= std::size("0xffff")) {
    if (const PortRef port = find_lid(chart, Lid(*number))) return Places{port};
    return fail("no port has LID {}", *number);
  }
  return fabric::find_node(chart.topology, typed).map([&](NodeIndex node) {
    const auto ports = chart.topology.ports(node);
    const auto named =
        number ? std::ranges::find(ports, Guid(*number), &fabric::Port::guid) : ports.end();
    return Places{
        {node, static_cast<PortNumber>(named == ports.end() ? 0 : named - ports.begin())}};
  });
}

Result<void> require_one(const Chart& chart, const Places& places, std::string_view typed) {
  if (places.size() == 1) return {};
  return fail("\"{}\" fits {}. Name one, such as \"{}\", or give its GUID.", printable(typed),
              count_of(places.size(), "node"), chart.topology.name(places.front().node));
}

/// The cabled ports that `places` stand for.
Places cabled_ports(const Chart& chart, const Places& places) {
  Places ports;
  for (const PortRef place : places) {
    for (const PortRef port : chart.topology.sockets(place.node)) {
      if (chart.topology.port(port).peer && (place.number == 0 || place == port))
        ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace

PortRef find_lid(const Chart& chart, Lid lid) {
  if (!is_unicast(lid)) return {};
  for (const PortRef ref : chart.topology.endports()) {
    const fabric::Port& port = chart.topology.port(ref);
    if (port.lid && lid >= port.lid && lid.value - port.lid.value < 1 << port.lmc) return ref;
  }
  return {};
}

Result<Places> find_places(const Chart& chart, std::string_view typed) {
  typed = trimmed(typed);
  if (typed.size() > kLongestTypedName)
    return fail("a name has at most {} bytes", kLongestTypedName);
  if (Places named = find_by_name(chart, typed); !named.empty()) return named;
  // A GUID may have colons between its digits.
  if (const auto guid = typed.find(':') != typed.rfind(':') ? parse_guid(typed) : std::nullopt)
    return find_whole(chart, fmt::format("{}", *guid));
  // Messages write "leaf3 port 12".
  for (const std::string_view separator : {":", " port "}) {
    const std::size_t at = typed.rfind(separator);
    if (at == std::string_view::npos) continue;
    const auto number = parse_number(trimmed(typed.substr(at + separator.size())));
    if (!number) continue;
    const std::string_view name = trimmed(typed.substr(0, at));
    auto places = find_whole(chart, name);
    if (!places) return places;
    if (const auto one = require_one(chart, *places, name); !one) return fail(one);
    const NodeIndex node = places->front().node;
    if (*number > chart.topology.node(node).port_count) {
      return fail("{} has no port {}; its last is {}", chart.topology.name(node), *number,
                  chart.topology.node(node).port_count);
    }
    return Places{{node, static_cast<PortNumber>(*number)}};
  }
  return find_whole(chart, typed);
}

Result<Places> find_node_or_computer(const Chart& chart, std::string_view typed) {
  auto places = find_places(chart, typed);
  if (!places) return places;
  const fabric::Node& first = chart.topology.node(places->front().node);
  // Only the name of a computer may fit several nodes, and they differ in their descriptions.
  if (first.is_switch() ||
      chart.own_description(places->front().node) == chart.own_description(places->back().node)) {
    if (const auto one = require_one(chart, *places, typed); !one) return fail(one);
  }
  return places;
}

Result<Places> find_endports(const Chart& chart, std::string_view typed) {
  const auto places = find_node_or_computer(chart, typed);
  if (!places) return fail(places);
  if (chart.topology.node(places->front().node).is_switch())
    return Places{{places->front().node, 0}};
  Places ports = cabled_ports(chart, *places);
  if (ports.empty()) return fail("{} has no cable", chart.topology.name(places->front()));
  return ports;
}

policy::Party find_guest(const Chart& chart, const fabric::VirtualAdapters& adapters,
                         std::string_view typed) {
  typed = trimmed(typed);
  const auto guid = parse_guid(typed);
  const auto number = parse_number(typed);
  if (!(guid || number) || !find_by_name(chart, typed).empty()) return {};
  for (const policy::Party& each : diag::list_guests(chart.topology, adapters)) {
    const VirtualPort& port = *each.guest;
    if (port.has_its_guid() &&
        (port.guid == guid || (port.needs_lid && port.lid && port.lid.value == number)))
      return each;
  }
  return {};
}

Result<PortRef> find_switch_or_cable(const Chart& chart, std::string_view typed) {
  const auto places = find_places(chart, typed);
  if (!places) return fail(places);
  if (const auto one = require_one(chart, *places, typed); !one) return fail(one);
  const PortRef place = places->front();
  if (place.number == 0 && chart.topology.node(place.node).is_switch()) return place;
  const Places ports = cabled_ports(chart, *places);
  if (ports.size() == 1) return chart.first_end(ports.front());
  return fail("{} has {}", chart.topology.name(place),
              ports.empty() ? "no cable" : "several cables; add the port's number");
}

}  // namespace weft::console
