#include "weft/fabric/lane_file.hpp"

#include <fmt/format.h>

#include <bitset>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"

namespace weft::fabric {
namespace {

std::vector<PortNumber> ports_in_use(const Topology& topology, NodeIndex node) {
  std::vector<PortNumber> numbers{0};
  for (const PortRef end : topology.sockets(node)) {
    if (topology.port(end).peer) numbers.push_back(end.number);
  }
  return numbers;
}

struct LaneLine {
  Guid guid;
  std::uint64_t input = 0;
  std::uint64_t output = 0;
  wire::SlToVlTable table;
};

std::optional<LaneLine> parse_lane_line(std::string_view line) {
  Scanner scanner(line);
  const auto guid = scanner.hexadecimal();
  const auto input = scanner.decimal();
  const auto output = scanner.decimal();
  if (!guid || !input || !output) return std::nullopt;
  LaneLine parsed{Guid(*guid), *input, *output};
  for (std::uint8_t& two_lanes : parsed.table.bytes) {
    const auto value = scanner.sees("0x") ? scanner.hexadecimal() : std::nullopt;
    if (!value || *value > UINT8_MAX) return std::nullopt;
    two_lanes = *value;
  }
  return scanner.at_end() ? std::optional(parsed) : std::nullopt;
}

}  // namespace

void write_lanes(const Topology& topology, const LaneMap& lanes, const TextSink& sink) {
  for (const NodeIndex node : topology.switches()) {
    const std::vector<PortNumber> numbers = ports_in_use(topology, node);
    for (const PortNumber input : numbers) {
      for (const PortNumber output : numbers) {
        const auto& table = lanes.table(topology.node(node).switch_index, input, output);
        sink(fmt::format("{} {} {} {:#04x}\n", topology.node(node).guid, input, output,
                         fmt::join(table.bytes, " ")));
      }
    }
  }
}

Result<LaneMap> read_lanes(LineReader& lines, const Topology& topology) {
  LaneMap lanes(topology);
  std::vector<std::bitset<256>> inputs_given(topology.port_count());
  while (const auto line = lines.next()) {
    if (line->empty() || line->starts_with('#')) continue;
    const auto parsed = parse_lane_line(*line);
    if (!parsed) {
      return lines.fail("expected a switch's GUID, two port numbers, and eight bytes like 0x01");
    }
    const auto node = topology.find(parsed->guid);
    if (!node || !topology.node(*node).is_switch()) continue;
    if (const PortNumber last = topology.node(*node).port_count;
        std::max(parsed->input, parsed->output) > last) {
      return lines.fail("{} has ports 0 to {}", topology.name(*node), last);
    }
    const PortRef exit{*node, static_cast<PortNumber>(parsed->output)};
    lanes.table(topology.node(*node).switch_index, parsed->input, exit.number) = parsed->table;
    inputs_given[topology.index_of(exit)].set(parsed->input);
  }
  if (const auto whole = lines.status(); !whole) return fail(whole);

  for (const NodeIndex node : topology.switches()) {
    const std::vector<PortNumber> numbers = ports_in_use(topology, node);
    for (const PortNumber output : std::span(numbers).subspan(1)) {
      if (!topology.is_trunk({node, output})) continue;
      for (const PortNumber input : numbers) {
        if (input == output || inputs_given[topology.index_of({node, output})][input]) continue;
        return fail("{} has no table from port {} to port {} of {}", lines.name(), input, output,
                    topology.name(node));
      }
    }
  }
  return lanes;
}

}  // namespace weft::fabric
