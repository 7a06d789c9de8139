#include "weft/diag/stock_reader.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/wire/adaptive.hpp"

namespace weft::diag {
namespace {

constexpr std::size_t kFirmwareQueriesAtOnce = 32;
constexpr mad::Patience kFirmwarePatience{.timeout = std::chrono::milliseconds(300), .retries = 2};
constexpr Duration kPlugTime = std::chrono::seconds(1);

/// A vendor's attribute may mean anything to another vendor's device.
bool takes_mellanox_attributes(const fabric::Node& node) {
  return !node.is_built_in && (node.vendor_id == wire::kMellanoxVendorId ||
                               wire::has_mlnx_port_info(node.vendor_id, node.device_id));
}

/// As vendstat writes it.
std::string firmware_in(const wire::GeneralInfo& info) {
  if (info.extended_major() != 0) {
    return fmt::format("{}.{}.{}", info.extended_major(), info.extended_minor(),
                       info.extended_sub_minor());
  }
  return fmt::format("{}.{}.{}", info.short_major(), info.short_minor(), info.short_sub_minor());
}

bool is_silence(const mad::Failure& failure) { return failure.kind == mad::Failure::Kind::timeout; }

wire::CableInfo plug_query(std::size_t first_byte) {
  wire::CableInfo query;
  query.set_bus_address(wire::CableInfo::kPlugAddress);
  query.set_first_byte(static_cast<std::uint16_t>(first_byte));
  query.set_byte_count(wire::CableInfo::kMostBytes);
  return query;
}

}  // namespace

StockReader::StockReader(mad::Port& port, mad::SmpClient& client,
                         const discover::Snapshot& snapshot, bool reads_plugs, Done done)
    : topology_(snapshot.topology),
      inventory_(snapshot.inventory),
      courier_(client),
      vendor_client_(
          mad::Client::open(port, client.scheduler(),
                            {.mgmt_class = wire::kMellanoxClass, .patience = kFirmwarePatience})
              .value_or(nullptr)) {
  for (const fabric::Node& node : topology_.nodes())
    stock_.devices.push_back({.sockets = std::vector<Stock::Socket>(node.port_count + 1U)});
  for (std::size_t i = 0; vendor_client_ && i < kFirmwareQueriesAtOnce; ++i) read_next_firmware();
  courier_.for_each(topology_.nodes().size(),
                    [this](NodeIndex node) { read_fec(next_cabled({node, 0})); });
  courier_.for_each(reads_plugs ? topology_.nodes().size() : 0, [this](NodeIndex node) {
    if (takes_mellanox_attributes(topology_.node(node))) read_plug(next_cabled({node, 0}));
  });
  courier_.then([this, done = std::move(done)] { done(std::move(stock_)); });
}

void StockReader::read_next_firmware() {
  while (next_for_firmware_ < topology_.nodes().size()) {
    const NodeIndex node = next_for_firmware_++;
    const auto is_addressable = [&](PortRef port) {
      return topology_.is_endport(port) && topology_.port(port).lid &&
             inventory_.carries_traffic(port);
    };
    const auto ports = topology_.sockets(node, 0);
    const auto endport = std::ranges::find_if(ports, is_addressable);
    if (endport == ports.end() || !takes_mellanox_attributes(topology_.node(node))) continue;
    const mad::Task release = courier_.hold();
    const auto on_reply = [this, node, release](mad::Reply<mad::Message>&& reply) {
      if (!reply && reply.error().kind == mad::Failure::Kind::cancelled) return;
      if (reply && reply->header.status() == wire::Status::ok) {
        const auto info = reply->data_as<wire::GeneralInfo>();
        stock_.devices[node].firmware = firmware_in(info);
        stock_.devices[node].psid =
            printable(std::string(info.psid().begin(), std::ranges::find(info.psid(), 0)));
      }
      read_next_firmware();
      release();
    };
    if (vendor_client_->request(mad::make_request({.remote_lid = topology_.port(*endport).lid},
                                                  wire::Method::get, wire::GeneralInfo::kId),
                                on_reply))
      return;
    release();
  }
}

PortRef StockReader::next_cabled(PortRef port) const {
  for (const PortRef next : topology_.sockets(port.node, port.number + 1U)) {
    const PortRef far = topology_.port(next).peer;
    if (far && !topology_.node(far.node).is_built_in && !topology_.node(next.node).is_built_in &&
        inventory_.answers(next))
      return next;
  }
  return {};
}

void StockReader::read_fec(PortRef port) {
  using Info = wire::PortInfoExtended;
  if (!port) return;
  const wire::PortInfo& endport = inventory_.port(inventory_.endport_of(port)).info;
  if (!endport.has(wire::capability::kMask2) ||
      (endport.capability_mask2() & Info::kCapability2) == 0)
    return;
  courier_.get<Info>(
      discover::agent_of(inventory_, port), port.number, [=, this](const auto& reply) {
        if (reply && (reply->capability_mask() & Info::kHasFecMode) != 0)
          stock_.devices[port.node].sockets[port.number].fec = reply->fec_mode_active();
        if (reply || !is_silence(reply.error())) read_fec(next_cabled(port));
      });
}

void StockReader::read_plug(PortRef port) {
  constexpr std::size_t kFirst = wire::PlugLayout::kIdentifier;
  if (!port) return;
  mad::SmpTarget target = discover::agent_of(inventory_, port);
  target.timeout = kPlugTime;
  target.is_hasty = true;
  const auto go_on = [=, this](const mad::Reply<wire::CableInfo>& reply) {
    if (reply || !is_silence(reply.error())) read_plug(next_cabled(port));
  };
  const auto on_first_half = [=, this](const mad::Reply<wire::CableInfo>& first) {
    if (!first) return go_on(first);
    const auto on_second_half = [=, this](const mad::Reply<wire::CableInfo>& second) {
      if (second) {
        std::vector<std::uint8_t> page(first->contents().begin(), first->contents().end());
        std::ranges::copy(second->contents(), std::back_inserter(page));
        stock_.devices[port.node].sockets[port.number].plug = decode_plug(page);
      }
      go_on(second);
    };
    courier_.ask(target, plug_query(kFirst + wire::CableInfo::kMostBytes), on_second_half,
                 port.number);
  };
  courier_.ask(target, plug_query(kFirst), on_first_half, port.number);
}

}  // namespace weft::diag
