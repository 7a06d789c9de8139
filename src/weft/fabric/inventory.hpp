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
  Trouble link_trouble = Trouble::none;  // of an SMP sent out through this port
  Trouble own_trouble = Trouble::none;   // of an SMP sent to this endport
  std::uint64_t settled = 0;             // digest of settings that it was sent and partly ignored
  std::vector<PKey> p_keys;       // without the free entries at its end; empty if it is not known
  std::uint64_t lane_tables = 0;  // digest of the QoS tables that it was given; 0 if none
  bool lane_tables_refused = false;
  bool must_reread_p_keys = false;  // until then they are the best guess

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
