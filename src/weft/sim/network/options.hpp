#pragma once

#include <chrono>
#include <cstdint>

#include "weft/base/time.hpp"
#include "weft/wire/link_rate.hpp"

namespace weft::sim {

/// What a model of device can do.
struct DeviceCaps {
  std::uint16_t linear_fdb_cap = 0xC000;
  std::uint16_t multicast_fdb_cap = 1024;
  std::uint16_t adapter_p_keys = 128;
  std::uint16_t switch_p_keys = 8;     // of port 0
  std::uint16_t enforced_p_keys = 32;  // of each other switch port; 0 if it cannot enforce
  std::uint8_t adapter_guids = 32;
  bool multicast_fdb_top = true;
  bool client_reregistration = true;
};

/// What happens to each MAD that crosses a link, or the fabric as a whole.
struct Impairment {
  double loss = 0;
  double duplication = 0;
  Duration delay{};
};

/// The devices that programs see on a host, besides or in place of its plain adapter. The extra
/// ones come first by name.
struct HostDevices {
  bool ethernet = false;        // a RoCE port that is Active
  bool unmanaged_port = false;  // an adapter in Init, on another subnet
  std::uint8_t functions = 0;   // virtual ones of the adapter, with IsSMDisabled and no SMPs
  bool is_split = false;        // SMPs and other MADs are on separate devices, as on a ConnectX-8
};

struct NetworkOptions {
  std::uint64_t seed = 1;
  /// The share of MADs lost on the way, requests and responses alike.
  double loss = 0;
  /// Start as after a power cycle, without the topology's LIDs.
  bool blank = false;
  /// Set this on a real clock. Packets due within a millisecond then share one wake-up.
  bool real_time = false;

  Duration hop_time = std::chrono::nanoseconds(200);
  /// How long a device works on one SMP, and how many it holds before it drops the next.
  Duration smp_time = std::chrono::microseconds(10);
  std::uint32_t smp_queue = 16;
  /// Each device gets habits by the seed; see draw_rough_habits().
  bool rough = false;

  /// As in newer kernels, an agent awaits at most 128 responses to SMPs, or 16 of the SA's class.
  /// Further requests wait in order, with no timer running.
  bool limits_requests = false;
  /// How long a program under the preloaded library waits for each read of sysfs.
  Duration sysfs_time{};
  HostDevices host_devices;

  /// For links whose rate the topology does not give.
  wire::LinkRate default_rate{wire::LinkWidth::x4, wire::LinkSpeed::edr};
  DeviceCaps caps;
};

/// Harsher than hardware is known to be, in every way that the simulator can.
inline NetworkOptions rough_profile() {
  return {.smp_time = std::chrono::microseconds(100),
          .smp_queue = 4,
          .rough = true,
          .limits_requests = true,
          .sysfs_time = std::chrono::microseconds(200),
          .host_devices = {.ethernet = true}};
}

}  // namespace weft::sim
