#include "weft/sim/devices/hardware_info.hpp"

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/sim/network/transport.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/mad_class.hpp"

namespace weft::sim {
namespace {

using PlugMemory = std::array<std::uint8_t, 256>;

wire::GeneralInfo general_info_of(const Device& device) {
  const auto& [major, minor, sub_minor] = device.fittings.firmware;
  wire::GeneralInfo info;
  info.set_device_id(device.info.device_id());
  info.set_short_major(static_cast<std::uint8_t>(major));
  info.set_short_minor(static_cast<std::uint8_t>(minor));
  info.set_short_sub_minor(static_cast<std::uint8_t>(sub_minor));
  info.set_extended_major(major);
  info.set_extended_minor(minor);
  info.set_extended_sub_minor(sub_minor);
  std::ranges::copy(kBoardId, &info.bytes[wire::GeneralInfo::Fields::psid.offset / 8]);
  return info;
}

/// What was said of either end of a cable holds for both.
template <class Value>
std::optional<Value> fitting_of(const DevicePort& port,
                                std::map<PortNumber, Value> Fittings::* kind) {
  for (const DevicePort* end : {&port, static_cast<const DevicePort*>(port.peer)}) {
    const auto& given = end->device->fittings.*kind;
    if (const auto found = given.find(end->number); found != given.end()) return found->second;
  }
  return std::nullopt;
}

PlugMemory plug_memory_of(const DevicePort& port) {
  constexpr std::uint8_t kQsfp28 = 0x11;
  constexpr std::uint8_t kOsfp = 0x19;
  constexpr std::uint8_t kWholeMetres = 0x40;  // CMIS's multiplier
  const bool is_cmis = port.best_rate.speed >= wire::LinkSpeed::ndr;
  const wire::PlugLayout& layout = is_cmis ? wire::kCmisLayout : wire::kSff8636Layout;
  const PortRef first = std::min(port.ref(), port.peer->ref());
  const std::uint8_t metres = port.device->is_switch() && port.peer->device->is_switch() ? 10 : 2;

  PlugMemory memory{};
  const auto put = [&](std::size_t place, std::string text) {
    text.resize(wire::PlugLayout::kTextSize, ' ');
    std::ranges::copy(text, &memory[place]);
  };
  memory[0] = memory[wire::PlugLayout::kIdentifier] = is_cmis ? kOsfp : kQsfp28;
  put(layout.vendor, fitting_of(port, &Fittings::cable_vendors).value_or("weft"));
  put(layout.part, fmt::format("SIM-{}-{}M", to_string(port.best_rate), metres));
  put(layout.serial, fmt::format("SIM{:06}{:03}", first.node, first.number));
  memory[layout.length] = is_cmis ? kWholeMetres | metres : metres;
  return memory;
}

}  // namespace

bool is_mellanox(const Device& device) {
  return device.info.vendor_id() == wire::kMellanoxVendorId;
}

std::optional<Packet> answer_vendor_request(const DevicePort& endport, const Packet& request) {
  const wire::AttributeId attribute = request.mad.attribute_id();
  if (request.mad.mgmt_class() != wire::kMellanoxClass || !is_mellanox(*endport.device) ||
      request.mad.method() != wire::Method::get ||
      (attribute != wire::GeneralInfo::kId && attribute != wire::ClassPortInfo::kId))
    return std::nullopt;
  Packet response = response_to(endport, request, wire::Status::ok);
  std::uint8_t* data = &response.mad.bytes[wire::layout_of(wire::kMellanoxClass).data_offset];
  if (attribute == wire::GeneralInfo::kId)
    std::ranges::copy(general_info_of(*endport.device).bytes, data);
  return response;
}

std::optional<wire::CableInfo> read_plug(const DevicePort& port, wire::CableInfo asked) {
  if (!port.peer || asked.bus_address() != wire::CableInfo::kPlugAddress || asked.page() != 0 ||
      asked.byte_count() > wire::CableInfo::kMostBytes ||
      std::size_t{asked.first_byte()} + asked.byte_count() > PlugMemory().size())
    return std::nullopt;
  const PlugMemory memory = plug_memory_of(port);
  std::ranges::copy(std::span(memory).subspan(asked.first_byte(), asked.byte_count()),
                    &asked.bytes[wire::CableInfo::Fields::contents.offset / 8]);
  return asked;
}

wire::PortInfoExtended describe_error_correction(const DevicePort& port) {
  wire::PortInfoExtended info;
  info.set_capability_mask(wire::PortInfoExtended::kHasFecMode);
  if (port.peer && port.link_is_up() && port.rate.speed >= wire::LinkSpeed::edr) {
    info.set_fec_mode_active(
        fitting_of(port, &Fittings::error_correction).value_or(wire::Fec::reed_solomon));
  }
  return info;
}

}  // namespace weft::sim
