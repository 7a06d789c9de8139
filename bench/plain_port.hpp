#pragma once

#include <infiniband/umad.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "weft/wire/smp.hpp"

namespace weft::bench {

using Packet = std::array<std::uint8_t, wire::kMadSize>;

/// libibumad and nothing more, so that a client's own cost hides as little as it can.
class PlainPort {
 public:
  /// Opens only a simulator's device, which keeps the benchmarks off real hardware.
  PlainPort(const std::string& device, wire::MgmtClass mgmt_class, std::uint8_t class_version) {
    umad_port_t status{};
    if (device != "ibsim0" && device != "weftsim0") return;
    if (umad_get_port(device.c_str(), 0, &status) != 0) return;
    sm_lid_ = Lid(static_cast<std::uint16_t>(status.sm_lid));
    umad_release_port(&status);
    port_ = umad_open_port(device.c_str(), 0);
    if (port_ < 0) return;
    agent_ = umad_register(port_, static_cast<int>(mgmt_class), class_version, 0, nullptr);
  }
  PlainPort(const PlainPort&) = delete;
  PlainPort& operator=(const PlainPort&) = delete;
  ~PlainPort() {
    if (port_ >= 0) umad_close_port(port_);
  }

  bool is_open() const { return agent_ >= 0; }

  bool send_to_sa(const Packet& packet) { return send(packet, sm_lid_, 1, kGeneralQKey); }

  bool get(const wire::DirectedPath& path, wire::AttributeId attribute, std::uint32_t transaction) {
    wire::Smp smp;
    smp.set_base_version(wire::kBaseVersion);
    smp.set_class_version(wire::kSmpClassVersion);
    smp.set_method(wire::Method::get);
    smp.set_transaction_id(transaction);
    smp.set_attribute_id(attribute);
    smp.direct_along(path);
    return send(smp.bytes, kPermissiveLid, 0, 0);
  }

  /// Nothing if the request timed out.
  std::optional<Packet> receive() {
    Buffer buffer;
    int length = wire::kMadSize;
    if (umad_recv(port_, &buffer, &length, 2 * timeout_ms) < 0 || umad_status(&buffer) != 0) {
      return std::nullopt;
    }
    return buffer.packet;
  }

  bool receive_good_smp() {
    const std::optional<Packet> packet = receive();
    return packet && wire::decode<wire::Smp>(*packet).smp_status() == wire::Status::ok;
  }

  int timeout_ms = 10'000;

 private:
  static constexpr std::uint32_t kGeneralQKey = 0x8001'0000;

  struct Buffer {
    alignas(8) std::array<std::uint8_t, sizeof(ib_user_mad_t)> header{};
    Packet packet{};
  };

  bool send(const Packet& packet, Lid to, int qp, std::uint32_t q_key) const {
    Buffer buffer{.packet = packet};
    umad_set_addr(&buffer, to.value, qp, 0, static_cast<int>(q_key));
    return umad_send(port_, agent_, &buffer, wire::kMadSize, timeout_ms, 0) == 0;
  }

  Lid sm_lid_;
  int port_ = -1;
  int agent_ = -1;
};

}  // namespace weft::bench
