#include "weft/sim/network/link_training.hpp"

#include <algorithm>
#include <array>

namespace weft::sim {
namespace {

using wire::LinkSpeed;
using wire::LinkWidth;

/// A speed's bit in LinkSpeed, LinkSpeedExt and LinkSpeedExt2. A faster one leaves the slower
/// fields at their highest.
struct SpeedBits {
  LinkSpeed speed;
  std::uint8_t basic;
  std::uint8_t extended;
  std::uint8_t extended2;
};

constexpr std::array<SpeedBits, 9> kFastestFirst{{{LinkSpeed::xdr, 4, 8, 1},
                                                  {LinkSpeed::ndr, 4, 8, 0},
                                                  {LinkSpeed::hdr, 4, 4, 0},
                                                  {LinkSpeed::edr, 4, 2, 0},
                                                  {LinkSpeed::fdr, 4, 1, 0},
                                                  {LinkSpeed::fdr10, 4, 0, 0},
                                                  {LinkSpeed::qdr, 4, 0, 0},
                                                  {LinkSpeed::ddr, 2, 0, 0},
                                                  {LinkSpeed::sdr, 1, 0, 0}}};

constexpr std::array kWidestFirst{LinkWidth::x12, LinkWidth::x8, LinkWidth::x4, LinkWidth::x2,
                                  LinkWidth::x1};

const SpeedBits& bits_of(LinkSpeed speed) {
  return *std::ranges::find(kFastestFirst, speed, &SpeedBits::speed);
}

std::uint8_t bit_and_lower(std::uint8_t bit) {
  return static_cast<std::uint8_t>(bit == 0 ? 0 : (2 * bit) - 1);
}

bool enables(const DevicePort& port, const SpeedBits& bits) {
  if (bits.speed > port.cable_rate.speed) return false;
  if (bits.speed == LinkSpeed::fdr10) return port.fdr10_enabled;
  if (bits.extended2) return (port.info.link_speed_ext2_enabled() & bits.extended2) != 0;
  if (bits.extended) return (port.info.link_speed_ext_enabled() & bits.extended) != 0;
  return (port.info.link_speed_enabled() & bits.basic) != 0;
}

bool enables(const DevicePort& port, LinkWidth width) {
  return lanes_in(width) <= lanes_in(port.cable_rate.width) &&
         (port.info.link_width_enabled() & static_cast<unsigned>(width)) != 0;
}

std::uint8_t supported_widths(const DevicePort& port) {
  unsigned widths = static_cast<unsigned>(LinkWidth::x1) | static_cast<unsigned>(LinkWidth::x4) |
                    static_cast<unsigned>(port.best_rate.width);
  if (port.best_rate.width == LinkWidth::x12) widths |= static_cast<unsigned>(LinkWidth::x8);
  if (port.device->top_speed >= LinkSpeed::hdr) widths |= static_cast<unsigned>(LinkWidth::x2);
  return static_cast<std::uint8_t>(widths);
}

}  // namespace

bool supports_fdr10(const Device& device) {
  return device.has_mlnx_port_info && device.top_speed >= LinkSpeed::fdr10;
}

void advertise_rates(DevicePort& port) {
  const SpeedBits& top = bits_of(port.device->top_speed);
  wire::PortInfo& info = port.info;
  info.set_link_width_supported(supported_widths(port));
  info.set_link_width_enabled(info.link_width_supported());
  info.set_link_speed_supported(bit_and_lower(top.basic));
  info.set_link_speed_enabled(info.link_speed_supported());
  info.set_link_speed_ext_supported(bit_and_lower(top.extended));
  info.set_link_speed_ext_enabled(info.link_speed_ext_supported());
  info.set_link_speed_ext2_supported(bit_and_lower(top.extended2));
  info.set_link_speed_ext2_enabled(info.link_speed_ext2_supported());
  port.fdr10_enabled = supports_fdr10(*port.device);
}

std::optional<wire::LinkRate> negotiate_rate(const DevicePort& a, const DevicePort& b) {
  const auto both_enable = [&](const auto& mode) { return enables(a, mode) && enables(b, mode); };
  const auto* width = std::ranges::find_if(kWidestFirst, both_enable);
  const auto* speed = std::ranges::find_if(kFastestFirst, both_enable);
  if (width == kWidestFirst.end() || speed == kFastestFirst.end()) return std::nullopt;
  return wire::LinkRate{*width, speed->speed};
}

void set_active_rate(DevicePort& port, wire::LinkRate rate) {
  const SpeedBits& bits = bits_of(rate.speed);
  port.rate = rate;
  port.info.set_link_width_active(rate.width);
  port.info.set_link_speed_active(bits.basic);
  port.info.set_link_speed_ext_active(bits.extended);
  port.info.set_link_speed_ext2_active(bits.extended2);
}

}  // namespace weft::sim
