// Any node can answer with any GUID, and a node that is believed is sent the M_Key of that GUID.
// So one that names a port which is recorded on another link is left out as a duplicate, until the
// rest of the walk shows that the port has left, or has gained a cable.

#include <algorithm>

#include "weft/discover/survey.hpp"

namespace weft::discover {
namespace {

using fabric::PortRecord;
using fabric::Trouble;

/// The ends that were last seen from the port with that GUID.
auto recorded_places(const fabric::Neighbors& neighbors, Guid port) {
  return std::ranges::subrange(neighbors.lower_bound({port, 0}),
                               neighbors.upper_bound({port, wire::kMaxPorts}));
}

/// The endports that believed cables join to the local port.
tsl::robin_map<Guid, PortRef> list_present(const Inventory& inventory) {
  tsl::robin_map<Guid, PortRef> present;
  const std::vector<bool> joined = find_joined(inventory, Sightings(inventory));
  for (NodeIndex node = 0; node < joined.size(); ++node) {
    for (const PortRef ref : inventory.sockets(node, 0)) {
      if (joined[node] && inventory.endport_of(ref) == ref &&
          (inventory.nodes[node].is_switch() || ref == inventory.local || inventory.peer(ref)))
        present.emplace(inventory.port(ref).guid, ref);
    }
  }
  return present;
}

bool would_ignore(const PortRecord& endport, Secret key) {
  return endport.info.m_key() && endport.info.m_key_protect_bits() > 1 &&
         endport.info.m_key() != key;
}

}  // namespace

bool Survey::holds_back(PortRef near, const wire::NodeInfo& info, Secret m_key) {
  const fabric::Neighbors* neighbors = key_source_->neighbors();
  const Guid guid = info.port_guid();
  if (neighbors == nullptr || recorded_places(*neighbors, guid).empty()) return false;
  const auto recorded = far_end(*neighbors, cable_end(inventory_, near));
  const PortRef far = find_port(info);
  const bool leads_back =
      far && inventory_.port(far).seen == near && cable_end(inventory_, far).port_guid == guid;
  if ((recorded && recorded->port_guid == guid) || leads_back || believed_.contains({near, guid}) ||
      key_source_->is_own_key(guid, m_key))
    return false;
  Claim& claim = claims_[near];
  claim.info = info;
  claim.m_key = m_key;
  return true;
}

// Two nodes that share a record would share its key.
bool Survey::has_other_port_guid(PortRef near, const wire::NodeInfo& info) const {
  const PortRef far = find_port(info);
  if (key_source_->neighbors() == nullptr || !far) return false;
  const PortRef holder = inventory_.port(far).seen;
  return cable_end(inventory_, far).port_guid != info.port_guid() &&
         (inventory_.nodes[far.node].is_switch() || far == inventory_.local ||
          (holder && holder != near));
}

PortRef Survey::find_port(const wire::NodeInfo& info) const {
  const auto node = find_node(info.node_guid());
  if (!node || info.local_port() >= inventory_.nodes[*node].ports.size()) return {};
  return {*node, info.local_port()};
}

bool Survey::is_claimed(PortRef near) const {
  return claims_.contains(near) && inventory_.port(near).link_trouble == Trouble::duplicate &&
         inventory_.answers(near);
}

void Survey::ask_again(PortRef near, Guid far, Secret m_key) {
  believed_.emplace(near, far);
  courier_.post([this, near, m_key, path = *inventory_.path_to(near)] {
    ask_beyond(near, path, {m_key}, false, false);
  });
}

// A switch that is in its place may have a new cable. Its own end of that cable has to say so.
bool Survey::cross_check_claims() {
  if (claims_.empty()) return false;
  const auto present = list_present(inventory_);
  bool has_asked = false;
  for (auto& [near, claim] : claims_) {
    const auto owner = present.find(claim.info.port_guid());
    if (owner == present.end() || !is_claimed(near)) continue;
    inventory_.edit(near).seen_guid = inventory_.nodes[owner->second.node].info.node_guid();
    const PortRef far = find_port(claim.info);
    if (!far || far == near || inventory_.endport_of(far) != owner->second ||
        !inventory_.leads_out(far) || !inventory_.answers(far) || !inventory_.port(far).is_up() ||
        inventory_.port(far).seen || would_ignore(inventory_.port(owner->second), claim.m_key) ||
        inventory_.path_to(far)->hops() == Path::kMaxHops ||
        std::exchange(claim.is_cross_checked, true))
      continue;
    const PortRecord& own = inventory_.port(inventory_.endport_of(near));
    ask_again(far, own.guid, own.m_key);
    has_asked = true;
  }
  return has_asked;
}

Survey::Whereabouts Survey::look_for(Guid port,
                                     const tsl::robin_map<Guid, PortRef>& present) const {
  if (present.contains(port)) return Whereabouts::in_place;
  const fabric::Neighbors& neighbors = *key_source_->neighbors();
  Whereabouts found = Whereabouts::out_of_sight;
  for (const auto& [end, place] : recorded_places(neighbors, port)) {
    const auto neighbour = present.find(place.port_guid);
    if (neighbour == present.end()) continue;
    found = Whereabouts::gone;
    const PortRef socket{neighbour->second.node, place.number};
    if (!far_end(neighbors, end) || socket.number >= inventory_.nodes[socket.node].ports.size())
      continue;
    // A link that has stayed Active has not been moved. A duplicate may be the port itself.
    const PortRecord& link = inventory_.port(socket);
    if (link.link_trouble == Trouble::duplicate
            ? !claims_.contains(socket)
            : link.link_trouble != Trouble::none && link.is_active())
      return Whereabouts::in_place;
  }
  return found;
}

// A port whose place is out of sight may yet turn up behind one that is believed now, so it waits.
bool Survey::believe_claims() {
  if (claims_.empty()) return false;
  const auto present = list_present(inventory_);
  for (const Whereabouts wanted : {Whereabouts::gone, Whereabouts::out_of_sight}) {
    bool has_asked = false;
    for (auto& [near, claim] : claims_) {
      if (!is_claimed(near) || look_for(claim.info.port_guid(), present) != wanted ||
          std::exchange(claim.is_believed, true))
        continue;
      ask_again(near, claim.info.port_guid(), claim.m_key);
      has_asked = true;
    }
    if (has_asked) return true;
  }
  return false;
}

}  // namespace weft::discover
