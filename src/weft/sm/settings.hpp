#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"
#include "weft/base/time.hpp"
#include "weft/fabric/forwarding_tables.hpp"
#include "weft/mad/smp_client.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::sm {

/// What a site can choose. The defaults that reach the wire are OpenSM's, so that either manager
/// can follow the other without touching a port. Lifetimes are exponents of 4.096 microseconds.
struct Plan;
struct PlanInput;

struct Settings {
  std::uint8_t priority = 0;
  std::uint8_t master_priority = 0;  // while it is master, if that is higher
  Secret sm_key{1};
  /// If set, the port GUIDs of the only managers that may be handed the fabric.
  std::optional<std::vector<Guid>> allowed_managers;

  Secret m_key;
  std::vector<Secret> former_m_keys;  // which ports may still have
  std::uint8_t m_key_protect_bits = 0;
  std::uint16_t m_key_lease_seconds = 0;

  std::uint64_t subnet_prefix = kDefaultSubnetPrefix;
  std::uint8_t lmc = 0;
  std::uint8_t sm_sl = 0;

  std::uint8_t subnet_timeout = 18;
  std::uint8_t switch_lifetime = 18;
  std::uint8_t head_of_queue_lifetime = 18;
  std::uint8_t leaf_head_of_queue_lifetime = 16;
  std::uint8_t vl_stall_count = 7;
  std::uint8_t leaf_vl_stall_count = 7;
  std::uint8_t phy_error_threshold = 8;
  std::uint8_t overrun_threshold = 8;
  wire::DataLanes max_lanes = wire::DataLanes::fifteen;

  // PortInfo's masks, cut down to what each port supports; 0 leaves a port as it is.
  // They take effect when a link next trains.
  std::uint8_t link_widths = 0;
  std::uint8_t link_speeds = 0;
  std::uint8_t extended_link_speeds = 0;
  bool disable_extended_link_speeds = false;

  /// If set, the tables to use in place of weft's own, as long as the verifier passes them.
  /// It is called in the background.
  std::function<Result<fabric::ForwardingTables>(const fabric::Topology&)> given_tables;
  /// For tests: gets each plan that has followed the previous one, on the thread that made it.
  std::function<void(const PlanInput&, const Plan&)> on_followed;

  /// Between looks for changes that raised no trap. Zero means never.
  Duration sweep_interval = std::chrono::seconds(10);
  /// How long a master that holds its port but does not answer is left in office.
  Duration patience = std::chrono::seconds(30);
  mad::SmpOptions smps;

  /// Those that a port may have, the present one first.
  std::vector<Secret> all_m_keys() const {
    std::vector<Secret> keys = former_m_keys;
    keys.insert(keys.begin(), m_key);
    return keys;
  }
};

}  // namespace weft::sm
