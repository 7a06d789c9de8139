#include "weft/fabric/db_csv_format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/scanner.hpp"

namespace weft::fabric {
namespace {

// Cells that the tool could not fill hold "N/A", which reads as 0.
std::uint64_t number_in_cell(const std::string& cell) { return parse_number(cell).value_or(0); }
Guid guid_in_cell(const std::string& cell) { return Guid(Scanner(cell).hexadecimal().value_or(0)); }

wire::LinkRate rate_of_codes(std::uint64_t width, std::uint64_t speed) {
  using enum wire::LinkSpeed;
  static const std::map<std::uint64_t, wire::LinkSpeed> speeds{
      {1, sdr},    {2, ddr},    {4, qdr},           {256, fdr},      {512, edr},
      {1024, hdr}, {2048, ndr}, {1U << 16U, fdr10}, {1U << 24U, xdr}};
  const auto known = speeds.find(speed);
  const wire::LinkRate rate{static_cast<wire::LinkWidth>(width),
                            known != speeds.end() ? known->second : unknown};
  return width <= UINT8_MAX && rate.data_gbps() != 0 ? rate : wire::LinkRate();
}

}  // namespace

struct DbCsvFormat::Section {
  std::string_view name;
  std::vector<std::string_view> columns;
  std::size_t required;
  Result<void> (DbCsvFormat::*read)(const Row&);
};

const DbCsvFormat::Section* DbCsvFormat::find_section(std::string_view name) {
  static const std::array<Section, 3> sections{
      {{"NODES",
        {"NodeGUID", "NodeType", "NumPorts", "NodeDesc", "SystemImageGUID", "DeviceID", "VendorID"},
        4,
        &DbCsvFormat::read_node},
       {"PORTS",
        {"NodeGuid", "PortNum", "PortGuid", "LID", "LMC", "LinkWidthActv", "LinkSpeedActv"},
        2,
        &DbCsvFormat::read_port},
       {"LINKS", {"NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2"}, 4, &DbCsvFormat::read_link}}};
  const auto* found = std::ranges::find_if(
      sections, [&](const Section& section) { return equal_ignoring_case(section.name, name); });
  return found != sections.end() ? found : nullptr;
}

bool DbCsvFormat::recognises(std::string_view line) const {
  return start_line_ != 0 || (Scanner(line).sees("START_") && line.find(' ') == line.npos);
}

Result<void> DbCsvFormat::read(std::string_view text) {
  // A spreadsheet fills the rows up with separators.
  Scanner mark(text.substr(0, text.find_first_of(",;\t")));
  if (start_line_ == 0 && mark.take("START_")) {
    start_line_ = file_.line_number();
    section_ = find_section(mark.rest());
    if (section_ != nullptr && section_->name == "LINKS" && !cables_) cables_.emplace();
    table_.reset();
    return {};
  }
  if (mark.sees("END_")) start_line_ = 0;
  if (start_line_ == 0 || section_ == nullptr || text.empty() || text.starts_with('#')) return {};
  if (table_) {
    const std::optional<Row> row = table_->read(text);
    if (table_->is_within_row()) return file_.fail("a quote is not closed");
    return row ? (this->*section_->read)(*row) : Result<void>();
  }
  table_ = CsvReader::for_header(text, section_->columns, section_->required);
  if (table_) return {};
  return file_.fail("expected the columns {}",
                    fmt::join(std::span(section_->columns).first(section_->required), ", "));
}

Result<void> DbCsvFormat::read_node(const Row& row) {
  const std::uint64_t type = number_in_cell(row[1]);
  const std::uint64_t ports = number_in_cell(row[2]);
  if (!guid_in_cell(row[0]) || type < 1 || type > 3 || ports < 1 || ports > wire::kMaxPorts)
    return file_.fail("expected a NodeGUID, a NodeType from 1 to 3, and NumPorts from 1 to 254");
  return links_
      .add_node({.type = static_cast<wire::NodeType>(type),
                 .port_count = static_cast<PortNumber>(ports),
                 .device_id = static_cast<std::uint16_t>(number_in_cell(row[5])),
                 .vendor_id = static_cast<std::uint32_t>(number_in_cell(row[6]) & 0xFF'FFFFU),
                 .guid = guid_in_cell(row[0]),
                 .system_guid = guid_in_cell(row[4]),
                 .description = row[3]},
                file_.line_number())
      .map([](NodeIndex) {});
}

Result<DbCsvFormat::PortName> DbCsvFormat::read_port_name(const std::string& guid,
                                                          const std::string& number) const {
  const std::optional<std::uint64_t> port = parse_number(number);
  if (!guid_in_cell(guid) || !port || *port > wire::kMaxPorts)
    return file_.fail("expected a node's GUID and a port from 0 to 254");
  if (ports_.size() > kMaxPortsInFile || (cables_ && cables_->size() > kMaxPortsInFile))
    return file_.fail("the file holds more than the limit of {}",
                      count_of(kMaxPortsInFile, "port"));
  return PortName(guid_in_cell(guid), *port);
}

Result<void> DbCsvFormat::read_port(const Row& row) {
  const auto is_damaged = [](const std::string& cell) {
    return !cell.empty() && !equal_ignoring_case(cell, "N/A") && !parse_number(cell);
  };
  if (std::ranges::any_of(std::span(row).subspan(3), is_damaged))
    return file_.fail("expected numbers or N/A as the LID, the LMC, the width and the speed");
  return read_port_name(row[0], row[1]).map([&](const PortName& name) {
    ports_[name] = {.guid = guid_in_cell(row[2]),
                    .lid = unicast_or_none(number_in_cell(row[3])),
                    .lmc = static_cast<std::uint8_t>(number_in_cell(row[4]) & 7U),
                    .rate = rate_of_codes(number_in_cell(row[5]), number_in_cell(row[6]))};
  });
}

Result<void> DbCsvFormat::read_link(const Row& row) {
  const Result<PortName> near = read_port_name(row[0], row[1]);
  const Result<PortName> far = near ? read_port_name(row[2], row[3]) : near;
  return far.map(
      [&](const PortName&) { cables_->push_back({file_.line_number(), {*near, *far}}); });
}

Result<const Records*> DbCsvFormat::finish() {
  if (start_line_ != 0 && section_ != nullptr)
    return file_.fail_at(start_line_, "this section never ends. Is the file cut short?");
  if (!cables_ && !links_.records().nodes.empty())
    return file_.fail("the file has no section LINKS. Is it cut short?");
  for (const Link& link : std::move(cables_).value_or(std::vector<Link>())) {
    std::array<LinkList::End, 2> ends;
    wire::LinkRate rate;
    for (std::size_t i = 0; const auto& [guid, number] : link.ends) {
      const std::optional<NodeIndex> node = links_.find(guid);
      if (!node || number == 0)
        return file_.fail_at(link.line, "this link names port 0, or a node that NODES lacks");
      const bool is_switch = links_.node(*node).node.is_switch();
      ends.at(i++) = {*node, number, ports_[{guid, is_switch ? 0 : number}]};
      if (rate.data_gbps() == 0) rate = ports_[{guid, number}].rate;
    }
    links_.add_cable(ends[0], ends[1], rate, link.line);
  }
  return &links_.records();
}

}  // namespace weft::fabric
