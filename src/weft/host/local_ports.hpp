#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/mad/port.hpp"

namespace weft::host {

/// Which port of this machine to use. What is left open is the first InfiniBand port that is
/// Active, or failing that has a link.
struct PortChoice {
  Guid guid;
  std::string device;
  std::optional<PortNumber> number;
  /// RoCE ports carry no SMPs and have no SA, but other classes work with global addresses.
  bool allow_ethernet = false;
  /// A subnet manager takes the first port with a link that can host it, Active or not.
  bool for_manager = false;
};

/// A port as libibumad names it.
struct PortName {
  std::string device;
  PortNumber number = 0;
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
  bool has_manager = false;  // IsSM
  /// Set by choose_port() if the port's SMPs go through another device, as on a ConnectX-8.
  std::optional<PortName> smp_side;

  PortName name() const { return {device, status.number}; }
};

/// "mlx5_0 port 1".
std::string to_string(const LocalPort& port);

/// Every port of every RDMA device, in the order of the devices' names.
std::vector<LocalPort> list_local_ports();

/// Reads one port afresh.
std::optional<LocalPort> read_local_port(const std::string& device, PortNumber number);

/// The same without the tables, which take over a hundred calls to the firmware.
std::optional<mad::PortStatus> read_port_status(const PortName& port);

/// The port's GID table, with zeros for the entries that are not in use.
std::vector<Gid> read_gids(const PortName& port);

/// The InfiniBand ports that could host a manager but have none, and are in Init or take themselves
/// for the master's. Of any other port it reads at most three files.
std::vector<LocalPort> list_unmanaged_ports();

/// The error names the cause and the remedy.
Result<LocalPort> choose_port(std::span<const LocalPort> ports, const PortChoice& choice);

/// The place of a partition in a port's table. A full membership is preferred.
std::optional<std::uint16_t> p_key_index(std::span<const PKey> table, PKey wanted);

}  // namespace weft::host
