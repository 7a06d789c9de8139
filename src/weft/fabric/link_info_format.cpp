#include "weft/fabric/link_info_format.hpp"

#include <algorithm>
#include <array>

namespace weft::fabric {
namespace {

constexpr std::string_view kLinkOpening = "==(";
constexpr std::string_view kLinkClosing = ")==>";

/// `4X 53.125 Gbps Active/ LinkUp`
wire::LinkRate rate_in_link_info(Scanner text) {
  using enum wire::LinkSpeed;
  constexpr std::array<std::pair<std::uint64_t, wire::LinkSpeed>, 8> kWholeGbps{
      {{2, sdr}, {5, ddr}, {10, qdr}, {14, fdr}, {25, edr}, {53, hdr}, {106, ndr}, {212, xdr}}};
  const std::string_view width = text.word();
  const auto* known = std::ranges::find(kWholeGbps, Scanner(text.word()).decimal().value_or(0),
                                        &decltype(kWholeGbps)::value_type::first);
  if (known == kWholeGbps.end()) return {};
  const wire::LinkSpeed speed = text.take("Gbps") && text.sees("(FDR10") ? fdr10 : known->second;
  return wire::parse_link_rate(fmt::format("{}{}", width, name_of(speed)))
      .value_or(wire::LinkRate());
}

/// From the first quote to the last, which may have others between them.
std::optional<std::string> take_quoted(Scanner& line) {
  const std::string_view rest = line.rest();
  const std::size_t close = rest.rfind('"');
  if (!rest.starts_with('"') || close == 0) return std::nullopt;
  line = Scanner(rest.substr(close + 1));
  return printable(rest.substr(1, close - 1));
}

/// `12 3[ ]`: a LID, and a port with its number on the chassis.
std::optional<std::pair<Lid, PortNumber>> take_lid_and_port(Scanner& line) {
  const auto lid = line.decimal();
  const auto number = line.decimal();
  if (!lid || !number || *number < 1 || *number > wire::kMaxPorts || !line.until("]"))
    return std::nullopt;
  return std::pair(unicast_or_none(*lid), static_cast<PortNumber>(*number));
}

Guid take_guid(Scanner& line) { return Guid(line.sees("0x") ? line.hexadecimal().value_or(0) : 0); }

}  // namespace

bool LinkInfoFormat::recognises(std::string_view text) const {
  Scanner line(text);
  if (text.ends_with(':') && (line.sees("CA:") || line.sees("RT:"))) return true;
  if (line.take("Switch:")) return line.sees("0x");
  // A description in another format may hold anything.
  take_guid(line);
  return (line.sees("\"") || line.decimal()) && text.find(kLinkOpening) != std::string_view::npos;
}

/// `Switch: 0x0002c903007b78b0 leaf3:` or `CA: node17 mlx5_0:`
Result<void> LinkInfoFormat::read_heading(Scanner line) {
  heading_ = Node{.type = line.sees("Switch") ? wire::NodeType::switch_node
                          : line.sees("RT")   ? wire::NodeType::router
                                              : wire::NodeType::adapter};
  line.until(":");
  if (heading_->is_switch()) heading_->guid = take_guid(line);
  if (!line.rest().ends_with(':') || (heading_->is_switch() && !heading_->guid))
    return file_.fail("expected a switch's GUID, its description and ':'. Is the line cut?");
  heading_->description = printable(line.rest().substr(0, line.rest().size() - 1));
  return {};
}

Result<LinkList::End> LinkInfoFormat::read_near_end(Scanner line) {
  const Guid guid = take_guid(line);
  // With -l each line names its node. Only a switch has one GUID on several lines.
  if (const auto description = take_quoted(line))
    heading_ = Node{.guid = guid, .description = *description};
  const auto address = take_lid_and_port(line);
  if (!heading_) return file_.fail("a port comes before any node. Is the file's start missing?");
  if (!heading_->guid) heading_->guid = guid;
  if (!address || !heading_->guid)
    return file_.fail("expected a LID and a port from 1 to 254; for an adapter, after its GUID");
  return links_.add_node(*heading_, file_.line_number()).map([&](NodeIndex index) {
    Node& node = links_.node(index).node;
    if (node.port_count != 0 && guid == node.guid) node.type = wire::NodeType::switch_node;
    node.port_count = std::max(node.port_count, address->second);
    const Port endport{.guid = guid ? guid : node.guid, .lid = address->first};
    links_.node(index).port0 = endport;
    return LinkList::End{index, address->second, endport};
  });
}

Result<void> LinkInfoFormat::read(std::string_view text) {
  Scanner line(text);
  if (line.sees("CA:") || line.sees("RT:") || line.sees("Switch:")) return read_heading(line);
  const Result<LinkList::End> near = read_near_end(Scanner(line.until(kLinkOpening).value_or("")));
  if (!near) return fail(near);
  const std::optional<std::string_view> state = line.until(kLinkClosing);
  if (state && line.sees("[")) return {};  // no link
  const Guid guid = take_guid(line);
  const auto address = take_lid_and_port(line);
  const std::optional<std::string> description = take_quoted(line);
  if (!state || !address || !description)
    return file_.fail("expected the far end's LID, port and description. Is the line cut?");
  const auto& [lid, number] = *address;
  rows_.push_back({file_.line_number(), *near, rate_in_link_info(Scanner(*state)),
                   guid ? Address(guid, {}, "", number) : Address({}, lid, *description, number)});
  return {};
}

Result<const Records*> LinkInfoFormat::finish() {
  std::map<Address, const Row*> by_address;  // null where two have the same
  for (const Row& row : rows_) {
    const auto& [node, number, port] = row.near;
    for (const Address& address :
         {Address(port.guid, {}, "", number),
          Address({}, port.lid, links_.node(node).node.description, number)}) {
      const auto [known, is_new] = by_address.try_emplace(address, &row);
      if (!is_new) known->second = nullptr;
    }
  }
  for (const Row& row : rows_) {
    const auto far = by_address.find(row.far);
    if (far == by_address.end()) {
      return file_.fail_at(row.line,
                           "the file never lists the far end of this link. Is it cut short, or "
                           "was iblinkinfo told to leave out some ports?");
    }
    if (far->second == nullptr) {
      return file_.fail_at(row.line,
                           "several ports fit the far end of this link. Use the output of "
                           "'iblinkinfo -l', which has their GUIDs.");
    }
    links_.add_cable(row.near, far->second->near, row.rate, row.line);
  }
  return &links_.records();
}

}  // namespace weft::fabric
