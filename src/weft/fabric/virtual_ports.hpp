#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/wire/virtual_ports.hpp"

namespace weft::fabric {

/// One index of an adapter's port, and the function that has it or last had it.
struct VirtualPort {
  enum class Refusal : std::uint8_t { none, reserved_guid, duplicate_guid };

  Guid host;  // the physical port
  Guid guid;
  wire::VPortIndex index = 0;
  wire::PortState state = wire::PortState::down;
  Refusal refusal = Refusal::none;

  // What the adapter last said.
  bool needs_lid = false;
  Lid lid;                            // of its own
  wire::VPortIndex lid_by_index = 0;  // whose LID it uses otherwise
  std::uint16_t key_capacity = 0;     // 0 until its VNodeInfo has been read
  Guid node_guid;
  std::string description;  // already printable()
  std::vector<PKey> table;  // as PortRecord::p_keys
  bool must_reread = false;

  /// The LID that is its own wherever it comes up, and that of the last GUID at this index.
  Lid kept_lid;
  Lid former_lid;
  Guid former_guid;

  // What the SA goes by.
  bool is_served = false;
  Lid served_lid;          // 0 for the physical port's
  std::vector<PKey> keys;  // as PortPolicy::p_keys()

  bool is_up() const { return state != wire::PortState::down; }
  bool is_active() const { return state == wire::PortState::active; }
  /// One that was once refused may be Active without any key, which shows no policy.
  bool carries_traffic() const {
    return is_active() && std::ranges::any_of(table, [](PKey key) { return !!key; });
  }
  bool has_its_guid() const { return guid && refusal == Refusal::none; }

  friend bool operator==(const VirtualPort&, const VirtualPort&) = default;
};

using VirtualHandle = std::shared_ptr<const VirtualPort>;

/// A physical port that can have virtual ones.
struct VirtualAdapter {
  /// More virtual ports than this are not managed.
  static constexpr wire::VPortIndex kLastIndex = 1024;

  enum class Status : std::uint8_t {
    unread,  // its ports are only remembered, and may be running
    off,
    on,
    misread,  // its answers do not fit the modifiers that were sent
  };

  Guid port;
  Place place;
  Status status = Status::unread;
  /// Its answers have shown that it tells its virtual ports apart by the modifier.
  bool is_proven = false;
  bool has_unread_traffic = false;  // it is misread, and some function is Active
  wire::VPortIndex top_index = 0;
  VirtualPort base;                  // virtual port 0
  std::vector<VirtualHandle> ports;  // the others, by index

  /// Null if nothing was ever there.
  VirtualHandle find(wire::VPortIndex index) const;
  /// Whether a function waits for a manager, as far as can be told.
  bool has_waiting_port() const;

  friend bool operator==(const VirtualAdapter&, const VirtualAdapter&) = default;
};

/// By the GUID of the physical port.
using VirtualAdapters = std::vector<std::shared_ptr<const VirtualAdapter>>;

const std::shared_ptr<const VirtualAdapters>& no_virtual_adapters();

/// Null if it is not among them.
const VirtualAdapter* find_adapter(const VirtualAdapters& adapters, Guid port);

/// None if the physical port has no cable there.
PortRef find_host(const Topology& topology, const VirtualAdapter& adapter);

/// "virtual port 3 of node17 (0x02f0000000010003)"
std::string name_of(const VirtualPort& port, std::string_view host);

}  // namespace weft::fabric

namespace weft {
using fabric::VirtualAdapter;
using fabric::VirtualHandle;
using fabric::VirtualPort;
}  // namespace weft
