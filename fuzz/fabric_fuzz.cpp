// The readers of fabric files and forwarding tables. A line "%%" divides a fabric from its tables.
// Whatever loads must be consistent, and must load again from what weft writes of it.
//
// Uses: verify

#include <string>
#include <string_view>

#include "input.hpp"
#include "weft/fabric/group_file.hpp"
#include "weft/fabric/load.hpp"
#include "weft/fabric/table_file.hpp"
#include "weft/fabric/write.hpp"
#include "weft/verify/group_verifier.hpp"

namespace {

using namespace weft;
using fuzz::require;

void check_topology(const fabric::Topology& topology) {
  for (fabric::NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    for (std::size_t number = 0; number < topology.ports(node).size(); ++number) {
      const fabric::PortRef here{node, static_cast<PortNumber>(number)};
      const fabric::PortRef peer = topology.port(here).peer;
      require(!peer || topology.port(peer).peer == here, "a cable has two ends");
    }
    const std::string& description = topology.node(node).description;
    require(printable(description) == description, "descriptions are inert");
  }

  // A lone adapter with a loopback plug is written without a cable, like a file cut short.
  if (topology.endports().empty()) return;
  std::string text;
  fabric::write_topology(topology, [&](std::string_view piece) { text += piece; });
  const auto again = fabric::read_topology(LineReader("written", text));
  require(again.has_value(), again ? "" : again.error().message.c_str());
  require(again->nodes().size() == topology.nodes().size(), "no node is lost in writing");
}

void check_error(const Error& error) {
  for (const char c : error.message) require(c >= ' ' && c <= '~', "an error is one plain line");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::string_view kDivider = "\n%%\n";
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::size_t divider = text.find(kDivider);

  const auto topology = fabric::read_topology(LineReader("fabric", text.substr(0, divider)));
  topology ? check_topology(*topology) : check_error(topology.error());
  if (!topology || divider == std::string_view::npos) return 0;

  const std::string_view routes = text.substr(divider + kDivider.size());
  for (const auto read : {fabric::read_tables, fabric::read_far}) {
    const auto saved = read(LineReader("tables", routes), *topology);
    if (!saved) {
      check_error(saved.error());
      continue;
    }
    fabric::write_tables(saved->topology, saved->tables, [](std::string_view) {});
    if (!saved->groups.empty())
      verify::verify_groups(saved->topology, saved->tables, saved->groups);
  }
  const auto groups = fabric::read_groups(LineReader("groups", routes), *topology);
  if (!groups) check_error(groups.error());
  return 0;
}
