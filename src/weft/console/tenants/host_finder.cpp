#include "weft/console/tenants/host_finder.hpp"

#include <algorithm>
#include <set>

#include "weft/base/scanner.hpp"
#include "weft/console/lookup.hpp"
#include "weft/policy/syntax.hpp"

namespace weft::console {

std::optional<Guid> parse_guid(std::string_view typed) {
  constexpr std::size_t kDigits = 16;
  std::string digits(trimmed(typed));
  const bool has_prefix = Scanner(digits).sees("0x");
  if (has_prefix) digits.erase(0, 2);
  std::erase(digits, ':');
  const auto number = parse_number("0x" + digits);
  if (!number || digits.size() > kDigits || (!has_prefix && digits.size() != kDigits) ||
      !std::ranges::all_of(digits, [](unsigned char c) { return std::isxdigit(c) != 0; }))
    return std::nullopt;
  return Guid(*number);
}

PortRef HostFinder::endport_with(Guid port) const {
  std::call_once(has_guids_, [this] {
    by_guid_.reserve(chart_->topology.endports().size());
    for (const PortRef ref : chart_->topology.endports())
      by_guid_.emplace(chart_->topology.port(ref).guid, ref);
  });
  const auto found = by_guid_.find(port);
  return found != by_guid_.end() ? found->second : PortRef();
}

std::vector<PortRef> HostFinder::ports_of(NodeIndex node) const {
  std::vector<PortRef> ports;
  for (const PortRef port : chart_->topology.sockets(node)) {
    if (chart_->topology.is_endport(port) && chart_->topology.port(port).guid)
      ports.push_back(port);
  }
  return ports;
}

void HostFinder::index_names() const {
  by_name_.reserve(2 * chart_->topology.nodes().size());
  for (NodeIndex index = 0; index < chart_->topology.nodes().size(); ++index) {
    const fabric::Node& node = chart_->topology.node(index);
    if (!node.is_host()) continue;
    for (const std::string_view name :
         {std::string_view(node.description), diag::machine_name(node)}) {
      std::vector<NodeIndex>& nodes = by_name_[policy::lower_case(name)];
      if (nodes.empty() || nodes.back() != index) nodes.push_back(index);
    }
  }
}

Result<std::vector<PortRef>> HostFinder::find(std::string_view typed) const {
  const Topology& topology = chart_->topology;
  std::vector<PortRef> places;
  // A host can take any name, so it must not be able to pass for a GUID.
  if (const std::optional<Guid> guid = parse_guid(typed)) {
    if (const PortRef port = endport_with(*guid)) places = {port};
    if (const auto node = topology.find(*guid); node && places.empty()) places = {{*node, 0}};
    if (places.empty()) return fail("no port has the GUID {}", *guid);
  } else if (parse_number(typed)) {
    return fail("{} may be a LID, and those change. Give a name or a GUID.", printable(typed));
  } else {
    std::call_once(has_names_, [this] { index_names(); });
    if (const auto named = by_name_.find(policy::lower_case(typed)); named != by_name_.end()) {
      for (const NodeIndex node : named->second) places.push_back({node, 0});
    } else if (auto found = find_places(*chart_, typed)) {
      places = std::move(*found);
    } else {
      return found;
    }
  }

  std::vector<PortRef> ports;
  std::set<std::string_view> descriptions;
  for (const PortRef place : places) {
    const fabric::Node& node = topology.node(place.node);
    if (node.is_switch()) return fail("{} is a switch", topology.name(place.node));
    if (!descriptions.insert(node.description).second)
      return fail("two adapters are called \"{}\". Give the port's GUID.", node.description);
    std::ranges::copy_if(ports_of(place.node), std::back_inserter(ports),
                         [&](PortRef port) { return place.number == 0 || place == port; });
  }
  if (ports.empty()) return fail("{} has no cable", printable(typed));
  return ports;
}

}  // namespace weft::console
