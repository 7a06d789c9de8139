#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <vector>

#include "weft/fabric/virtual_ports.hpp"
#include "weft/policy/grant_index.hpp"
#include "weft/policy/policy.hpp"

namespace weft::sm {

/// The LIDs that virtual ports have to themselves.
struct VirtualLids {
  /// For a running port whose LID has gone to another, or its adapter would keep that other's
  /// packets.
  static constexpr Lid kParking = kLastUnicastLid;

  struct Entry {
    Lid lid;
    Guid port;  // zero on an adapter that is misread
    Guid host;
    Lid follows;  // the physical port's, or 0 if that has no routes

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  std::vector<Entry> entries;  // by LID
  tsl::robin_map<Guid, Entry> by_port;
  Lid top;                    // for the switches' tables
  bool is_exhausted = false;  // some port that is up has got none

  /// Zero if it has none, or none at that host.
  Lid of(const VirtualPort& port) const {
    const auto found = by_port.find(port.guid);
    return found != by_port.end() && found->second.host == port.host ? found->second.lid : Lid();
  }
};

/// What a plan has for virtual ports: their keys, their switch ports' keys, and their LIDs.
struct VirtualPlan {
  struct Host {
    std::shared_ptr<const VirtualAdapter> adapter;
    std::vector<PKey> own_keys;     // of the physical port
    std::vector<PKey> needed_keys;  // with those of its virtual ports; see gate_keys_for()
    std::vector<PKey> gate_keys;    // those that the switch port has room for
  };

  std::shared_ptr<const fabric::VirtualAdapters> adapters = fabric::no_virtual_adapters();
  std::shared_ptr<const policy::Policy> policy;
  std::shared_ptr<const policy::GrantIndex> grants;  // of that policy; null without adapters
  /// By the GUID of the physical port. One that has not changed is shared with the previous plan.
  tsl::robin_map<Guid, std::shared_ptr<const Host>> hosts;
  std::shared_ptr<const VirtualLids> lids = std::make_shared<const VirtualLids>();

  /// Null if that port is not in the fabric, or has no virtual ports.
  const Host* host(Guid port) const {
    const auto found = hosts.find(port);
    return found != hosts.end() ? found->second.get() : nullptr;
  }
  bool manages() const {
    return policy && policy->options.virtualization == policy::Virtualization::manage;
  }
  /// Whether a port runs, or is to be activated.
  bool serves(const VirtualPort& port) const {
    return port.has_its_guid() && (manages() ? port.is_up() : port.is_active());
  }
  /// Whether it was made with this very port in that state, or in a later one.
  bool has_seen(const VirtualPort& port) const;

  policy::PortKeys keys_of(const VirtualPort& port) const;
  /// `own` and the keys of the adapter's virtual ports: the widest of each partition, by
  /// preference.
  std::vector<PKey> gate_keys_for(const VirtualAdapter& adapter, std::span<const PKey> own) const;
};

/// The adapters whose switch ports get other keys under `after`.
std::vector<const VirtualAdapter*> list_changed_gates(const VirtualPlan& before,
                                                      const VirtualPlan& after);

}  // namespace weft::sm
