#pragma once

// Reads the virtual ports of adapters, with Gets alone.

#include <functional>
#include <optional>

#include "weft/discover/courier.hpp"
#include "weft/fabric/virtual_ports.hpp"

namespace weft::discover {

/// Whether a host's PortInfo says that it can have virtual ports.
bool offers_virtual_ports(const Inventory& inventory, PortRef endport);

/// What is known of a port before anything has been read.
VirtualAdapter unread_adapter(const Inventory& inventory, PortRef endport);

using OnVirtualPorts = std::function<void(const mad::Reply<VirtualAdapter>&)>;

/// Gives the adapter with just the ports that are up, or with none if it is misread. Of those that
/// `known` has as Active, and that still are, nothing is read again unless they ask for it. `info`
/// saves a Get.
///
/// No open source confirms where a modifier has the index. So virtual port 0 must give the GUID of
/// the physical port, and each other one an answer of its own with the state that VPortState shows.
void read_virtual_ports(Courier& courier, const mad::SmpTarget& agent, VirtualAdapter known,
                        const std::optional<wire::VirtualizationInfo>& info, OnVirtualPorts done);

/// Queues the reading of every host that offers virtual ports. `found` gets those that answer.
void read_all_virtual_ports(Courier& courier, const Inventory& inventory, const Topology& topology,
                            const std::shared_ptr<fabric::VirtualAdapters>& found);

}  // namespace weft::discover
