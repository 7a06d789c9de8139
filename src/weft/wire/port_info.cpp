#include "weft/wire/port_info.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::wire {
namespace {

template <class Enum>
std::string_view name_at(Enum value, std::initializer_list<std::string_view> names) {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names.begin()[index] : std::string_view();
}

using DeviceRange = std::pair<std::uint16_t, std::uint16_t>;

constexpr std::uint32_t kBullVendorId = 0x119F;

// Mellanox's silicon keeps its device ID under most other vendors' names.
constexpr std::array<DeviceRange, 7> kMellanoxDevices{{{0x1003, 0x101B},
                                                       {0xA2D2, 0xA2D2},
                                                       {0xC738, 0xC73B},
                                                       {0xC839, 0xC839},
                                                       {0xCB20, 0xCB20},
                                                       {0xCF08, 0xCF09},
                                                       {0xD2F0, 0xD2F0}}};
constexpr std::array<DeviceRange, 13> kBullDevices{{{0x1B02, 0x1B02},
                                                    {0x1B33, 0x1B33},
                                                    {0x1B40, 0x1B41},
                                                    {0x1B50, 0x1B50},
                                                    {0x1B60, 0x1B61},
                                                    {0x1B73, 0x1B73},
                                                    {0x1B83, 0x1B83},
                                                    {0x1B93, 0x1B94},
                                                    {0x1BA0, 0x1BA0},
                                                    {0x1BB4, 0x1BB5},
                                                    {0x1BC4, 0x1BC6},
                                                    {0x1BD0, 0x1BD5},
                                                    {0x1BF0, 0x1BF0}}};

LinkSpeed active_speed(const PortInfo& port, const PortInfo& management_port) {
  const bool has_speeds2 = management_port.has(capability::kMask2) &&
                           (management_port.capability_mask2() & capability2::kExtendedSpeeds2);
  if (has_speeds2 && port.link_speed_ext2_active() == 1) return LinkSpeed::xdr;
  if (management_port.has(capability::kExtendedSpeeds)) {
    switch (port.link_speed_ext_active()) {
      case 1: return LinkSpeed::fdr;
      case 2: return LinkSpeed::edr;
      case 4: return LinkSpeed::hdr;
      case 8: return LinkSpeed::ndr;
      default: break;
    }
  }
  switch (port.link_speed_active()) {
    case 1: return LinkSpeed::sdr;
    case 2: return LinkSpeed::ddr;
    case 4: return LinkSpeed::qdr;
    default: return LinkSpeed::unknown;
  }
}

}  // namespace

std::string_view name_of(PortState state) {
  return name_at(state, {"NoChange", "Down", "Init", "Armed", "Active"});
}

std::string_view name_of(PhysicalState state) {
  return name_at(state, {"NoChange", "Sleep", "Polling", "Disabled", "Training", "LinkUp",
                         "ErrorRecovery", "PhyTest"});
}

std::string_view name_of(Mtu mtu) {
  return name_at(mtu, {"", "256", "512", "1024", "2048", "4096"});
}

std::string_view name_of(DataLanes lanes) {
  return name_at(lanes, {"NoChange", "VL0", "VL0-1", "VL0-3", "VL0-7", "VL0-14"});
}

bool has_mlnx_port_info(std::uint32_t vendor_id, std::uint16_t device_id) {
  const auto holds_device = [&](DeviceRange range) {
    return range.first <= device_id && device_id <= range.second;
  };
  return std::ranges::any_of(kMellanoxDevices, holds_device) ||
         (vendor_id == kBullVendorId && std::ranges::any_of(kBullDevices, holds_device));
}

LinkRate active_rate(const PortInfo& port, const PortInfo& management_port) {
  const LinkWidth width = port.link_width_active();
  return {lanes_in(width) != 0 ? width : LinkWidth::unknown, active_speed(port, management_port)};
}

}  // namespace weft::wire
