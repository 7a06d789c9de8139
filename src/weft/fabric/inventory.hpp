#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "weft/fabric/fault.hpp"
#include "weft/fabric/topology.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/port_info.hpp"
#include "weft/wire/smp.hpp"

namespace weft::fabric {

enum class Trouble : std::uint8_t { none, no_answer, malformed, duplicate, too_far, too_many };

/// Settings that a fabric works without. A device that refuses one is not sent it again.
enum class Extra : std::uint8_t {
  // Of PortInfo.
  extended_modifier,
  rates,
  lifetimes,
  error_thresholds,
  high_limit,
  port0_link,
  new_link_settings,  // once it is Active
  // Of other attributes.
  fdr10,
  multicast_top,
  switch_lifetime,
  port0_keys,
  end_of_adaptive_routing,
};

/// The field of PortInfo that keeps a link below the best rate of its port.
enum class RateLimit : std::uint8_t { none, width, speed, extended_speed };

/// A change in any of these is a reason to look at a port again.
inline auto essentials_of(const wire::PortInfo& info) {
  return std::tuple(info.state(), info.lid(), info.lmc(), info.master_sm_lid(), info.gid_prefix(),
                    info.capability_mask(), info.partition_enforcement_inbound(),
                    info.partition_enforcement_outbound());
}

/// What a port last said about itself, and what was last seen through it.
struct PortRecord {
  wire::PortInfo info;
  Guid guid;       // of an endport
  PortRef seen;    // the far end; a cable is believed only if its two ends name each other
  Guid seen_guid;  // the node that answered there, even if it is not believed
  Secret m_key;    // one that this endport answers to
  bool read = false;
  bool probed = false;  // `seen` is first hand, not just what the far end reported
  bool fdr10 = false;
  bool may_enable_fdr10 = false;  // it is supported but off; read only of links that show QDR
  /// That was in force when the link trained, whatever has been enabled since.
  RateLimit limit = RateLimit::none;
  Trouble link_trouble = Trouble::none;  // of an SMP sent out through this port
  Trouble own_trouble = Trouble::none;   // of an SMP sent to this endport
  std::uint64_t settled = 0;             // digest of settings that it was sent and partly ignored
  std::vector<PKey> p_keys;       // without the free entries at its end; empty if it is not known
  std::uint64_t lane_tables = 0;  // digest of the QoS tables that it was given; 0 if none
  bool lane_tables_refused = false;
  bool must_reread_p_keys = false;       // until then they are the best guess
  bool shows_speeds_on_request = false;  // of an endport; see Inventory::modifier_to_get()
  std::uint8_t link_resets = 0;          // of its running link, for another MTU or other lanes
  std::uint16_t refusals = 0;  // a bit for each Extra; those of a whole node are its endport's

  bool refuses(Extra extra) const { return (refusals >> static_cast<unsigned>(extra) & 1U) != 0; }
  void note_refusal(Extra extra) { refusals |= 1U << static_cast<unsigned>(extra); }
  bool is_up() const { return read && info.state() != wire::PortState::down; }
  bool is_active() const { return read && info.state() == wire::PortState::active; }
};

struct NodeRecord {
  wire::NodeInfo info;
  wire::NodeDescription description;
  std::optional<wire::SwitchInfo> switch_info;
  std::optional<wire::DirectedPath> path;  // to a switch, through switches that answer
  PortRef last_hop;                        // the port by which that path leaves the switch before
  std::vector<PortRecord> ports;           // by port number
  bool is_settled = false;                 // programmed in full, and not read since

  bool may_have_reset = false;  // a switch, since the last sweep; see TableState::reconcile()

  bool is_switch() const { return info.node_type() == wire::NodeType::switch_node; }
};

/// The attributes of the nodes of a live fabric, as seen from one port.
struct Inventory {
  Versioned<NodeRecord> nodes;  // by NodeIndex
  PortRef local;
  /// For each link with trouble: the M_Keys that its far end may have, the likeliest first.
  std::map<Place, std::vector<Secret>> keys_to_try;

  PortRecord& edit(PortRef ref) { return nodes.edit(ref.node).ports[ref.number]; }
  const PortRecord& port(PortRef ref) const { return nodes[ref.node].ports[ref.number]; }

  Place place_of(PortRef ref) const { return {nodes[ref.node].info.node_guid(), ref.number}; }

  auto sockets(NodeIndex node, unsigned first = 1) const {
    return port_range(node, first, nodes[node].ports.size() - 1);
  }

  /// The endport that holds a port's LID, M_Key and capabilities.
  PortRef endport_of(PortRef ref) const {
    return nodes[ref.node].is_switch() ? PortRef{ref.node, 0} : ref;
  }

  /// For a Get of PortInfo. Some devices show extended speeds only to a manager that says it knows
  /// them, and others take that bit for part of the port number.
  std::uint32_t modifier_to_get(PortRef ref) const {
    return ref.number |
           (port(endport_of(ref)).shows_speeds_on_request ? wire::PortInfo::kExtendedSpeedsModifier
                                                          : 0);
  }

  /// A PortInfo that the port has just sent, as it is to be taken. A base port 0 is Active whatever
  /// its PortState says.
  wire::PortInfo understood(PortRef ref, wire::PortInfo info) const {
    const auto& switch_info = nodes[ref.node].switch_info;
    if (ref.number == 0 && switch_info && !switch_info->enhanced_port0())
      info.set_state(wire::PortState::active);
    return info;
  }

  /// Whether directed routes can leave through this port. Adapters forward nothing.
  bool leads_out(PortRef ref) const {
    return nodes[ref.node].is_switch() ? ref.number != 0 : ref == local;
  }

  /// The far end of a cable whose two ends agree, or none.
  PortRef peer(PortRef ref) const {
    const PortRef far = port(ref).seen;
    return far && port(far).seen == ref ? far : PortRef{};
  }

  /// The way to the agent of a port, whether or not that answers.
  std::optional<wire::DirectedPath> path_to(PortRef ref) const;

  /// Whether a port's agent answered when last asked, and can still be reached.
  bool answers(PortRef ref) const;

  /// Whether SMPs fail on the cable at a port, though its far end answers by another way.
  bool loses_smps(PortRef ref) const {
    return port(ref).link_trouble != Trouble::none && peer(ref) && answers(peer(ref));
  }

  /// Whether a switch port carries traffic to a node that has never answered, or cannot be asked.
  bool leads_out_of_sight(PortRef ref) const {
    const PortRecord& near = port(ref);
    return !near.seen && near.is_active() && nodes[ref.node].is_switch() && ref.number != 0 &&
           (near.link_trouble == Trouble::no_answer || !answers(ref));
  }

  /// Whether a switch has cables, none of which carries traffic yet.
  bool is_idle(NodeIndex node) const;

  bool carries_traffic(PortRef endport) const {
    return nodes[endport.node].is_switch() ? !is_idle(endport.node) : port(endport).is_active();
  }
};

}  // namespace weft::fabric

namespace weft {
using fabric::Inventory;
}  // namespace weft
