#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/mad/port.hpp"

namespace weft::host {

/// Which port of this machine to use. What is left open is the first InfiniBand port with a link.
struct PortChoice {
  Guid guid;
  std::string device;
  std::optional<PortNumber> number;
  /// RoCE ports carry no SMPs and have no SA, but other classes work with global addresses.
  bool allow_ethernet = false;
};

struct LocalPort {
  std::string device;
  mad::PortStatus status;
  std::uint8_t lmc = 0;
  bool is_infiniband = true;
  bool has_link = false;
  /// The function of a card that another host controls, or one that carries no SMPs.
  bool is_sm_disabled = false;
  std::vector<PKey> p_keys;
};

/// "mlx5_0 port 1".
std::string to_string(const LocalPort& port);

/// Every port of every RDMA device, in the order of the devices' names.
std::vector<LocalPort> list_local_ports();

/// Reads one port afresh.
std::optional<LocalPort> read_local_port(const std::string& device, PortNumber number);

/// The error names the cause and the remedy.
Result<LocalPort> choose_port(std::span<const LocalPort> ports, const PortChoice& choice);

/// The place of a partition in a port's table. A full membership is preferred.
std::optional<std::uint16_t> p_key_index(std::span<const PKey> table, PKey wanted);

}  // namespace weft::host
