#include <algorithm>
#include <map>

#include "weft/app/live/commands.hpp"
#include "weft/diag/stock_reader.hpp"

namespace weft::app {
namespace {

class StockList {
 public:
  StockList(const Topology& topology, const diag::Stock& stock)
      : topology_(topology), stock_(stock), odd_(find_odd_stock(topology, stock)) {
    for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
      if (topology.node(node).is_built_in) continue;
      devices_.push_back(node);
      for (const PortRef port : topology.sockets(node)) {
        const PortRef peer = topology.port(port).peer;
        if (peer && !topology.node(peer.node).is_built_in) ports_.push_back(port);
      }
    }
    for (const diag::Oddity& oddity : odd_) {
      std::string& text = odd_at_[oddity.where];
      text += (text.empty() ? "" : " ") + oddity.text;
    }
  }

  std::string as_text() const {
    Tally devices;
    Tally plugs;
    Tally corrections;
    for (const NodeIndex node : devices_) {
      const diag::Stock::Device& device = stock_.devices[node];
      ++devices[fmt::format("{}, firmware {}{}", diag::model_name(topology_.node(node)),
                            device.firmware.empty() ? "not told" : device.firmware,
                            device.psid.empty() ? "" : ", PSID " + device.psid)];
    }
    for (const PortRef port : ports_) {
      const auto& [fec, plug] = stock_.socket(port);
      if (fec) ++corrections[diag::fec_name(*fec)];
      if (!plug) continue;
      ++plugs[fmt::format("{} {}{}", plug->vendor, plug->part,
                          plug->metres > 0 ? fmt::format(", {:g} m", plug->metres) : "")];
    }
    std::string text = section("Devices", devices) + section("Cable ends", plugs) +
                       section("Ports by their error correction (FEC)", corrections);
    text += odd_.empty() ? "Odd ones out: none\n" : "Odd ones out:\n";
    for (const diag::Oddity& oddity : odd_) text += fmt::format("  {}\n", oddity.text);
    return text + "--csv and --json list each device and port, with its cable's serial number.\n";
  }

  std::string as_json() const {
    const Table devices{{kDeviceColumns.begin(), kDeviceColumns.end()},
                        devices_.size(),
                        [this](std::size_t row) { return device_cells(devices_[row]); }};
    const Table ports = tabulate_ports(kNamingColumns);
    return json_object([&](console::JsonWriter& json) {
      json.members(
          "devices", [&] { devices.write(json); }, "ports", [&] { ports.write(json); }, "odd",
          json.each(odd_, [&](const diag::Oddity& odd) { json.value(odd.text); }));
    });
  }

  std::string as_csv() const { return tabulate_ports(kDeviceColumns.size()).as_csv(); }

 private:
  using Tally = std::map<std::string, std::size_t>;

  static constexpr auto kDeviceColumns =
      std::to_array<std::string_view>({"name", "guid", "type", "model", "firmware", "psid"});
  static constexpr std::size_t kNamingColumns = 2;

  static std::string section(std::string_view heading, const Tally& tally) {
    std::vector<std::pair<std::string, std::size_t>> kinds(tally.begin(), tally.end());
    std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
    std::string text = fmt::format("{}:{}\n", heading, kinds.empty() ? " not told" : "");
    for (const auto& [kind, count] : kinds) text += fmt::format("{:>8}  {}\n", count, kind);
    return text;
  }

  Table::Row device_cells(NodeIndex index) const {
    const fabric::Node& node = topology_.node(index);
    const diag::Stock::Device& device = stock_.devices[index];
    return {topology_.name(index),
            Table::Code{fmt::format("{}", node.guid)},
            node.is_switch()                      ? "switch"
            : node.type == wire::NodeType::router ? "router"
                                                  : "adapter",
            diag::model_name(node),
            device.firmware.empty() ? Table::Cell() : Table::Code{device.firmware},
            Table::text_if_any(device.psid)};
  }

  Table::Cell oddities_at(PortRef port) const {
    std::string text;
    for (const PortRef where : {PortRef{port.node, 0}, port}) {
      if (const auto found = odd_at_.find(where); found != odd_at_.end())
        text += (text.empty() ? "" : " ") + found->second;
    }
    return Table::text_if_any(text);
  }

  Table tabulate_ports(std::size_t device_columns) const {
    Table table{{kDeviceColumns.begin(), kDeviceColumns.begin() + device_columns}, ports_.size()};
    table.columns.insert(table.columns.end(),
                         {"port", "peer", "peer_port", "rate", "fec", "cable_vendor", "cable_part",
                          "cable_serial", "cable_metres", "odd"});
    table.row = [this, device_columns](std::size_t row) {
      const PortRef port = ports_[row];
      const PortRef peer = topology_.port(port).peer;
      const diag::Stock::Socket& socket = stock_.socket(port);
      const diag::Stock::Plug plug = socket.plug.value_or(diag::Stock::Plug());
      Table::Row cells = device_cells(port.node);
      cells.resize(device_columns);
      cells.insert(cells.end(),
                   {std::uint64_t{port.number}, topology_.name(peer.node),
                    std::uint64_t{peer.number}, Table::Code{to_string(topology_.port(port).rate)},
                    Table::text_if_any(socket.fec ? diag::fec_name(*socket.fec) : ""),
                    Table::text_if_any(plug.vendor), Table::text_if_any(plug.part),
                    Table::text_if_any(plug.serial),
                    plug.metres > 0 ? Table::Cell(plug.metres) : Table::Cell(), oddities_at(port)});
      return cells;
    };
    return table;
  }

  const Topology& topology_;
  const diag::Stock& stock_;
  std::vector<diag::Oddity> odd_;
  std::map<PortRef, std::string> odd_at_;
  std::vector<NodeIndex> devices_;
  std::vector<PortRef> ports_;
};

}  // namespace

Outcome run_inventory(const InventoryOptions& options) {
  Result<SurveyedFabric> live = SurveyedFabric::survey(options.live);
  if (!live) return fail(live);
  const Result<diag::Stock> stock = live->await<diag::Stock>([&](auto done) {
    return diag::StockReader(live->connection().port(), live->client(), *live->snapshot(),
                             !options.skips_cables, done);
  });
  if (!stock) return fail(stock);
  const std::vector<Fault>& faults = live->snapshot()->faults;
  for (const Fault& fault : faults) fmt::print(stderr, "{}\n", fault.line());
  const StockList list(live->topology(), *stock);
  return print_report_text(options.format == OutputFormat::json  ? list.as_json()
                           : options.format == OutputFormat::csv ? list.as_csv()
                                                                 : list.as_text(),
                           faults.empty());
}

}  // namespace weft::app
