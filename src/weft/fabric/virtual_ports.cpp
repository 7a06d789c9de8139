#include "weft/fabric/virtual_ports.hpp"

#include <algorithm>

#include "weft/base/text.hpp"

namespace weft::fabric {

VirtualHandle VirtualAdapter::find(wire::VPortIndex index) const {
  const auto found = std::ranges::lower_bound(ports, index, {}, &VirtualPort::index);
  return found != ports.end() && (*found)->index == index ? *found : nullptr;
}

bool VirtualAdapter::has_waiting_port() const {
  if (status == Status::off) return top_index != 0;
  return std::ranges::count(ports, wire::PortState::init, &VirtualPort::state) != 0;
}

const std::shared_ptr<const VirtualAdapters>& no_virtual_adapters() {
  static const auto kNoAdapters = std::make_shared<const VirtualAdapters>();
  return kNoAdapters;
}

const VirtualAdapter* find_adapter(const VirtualAdapters& adapters, Guid port) {
  const auto found = std::ranges::lower_bound(adapters, port, {}, &VirtualAdapter::port);
  return found != adapters.end() && (*found)->port == port ? found->get() : nullptr;
}

PortRef find_host(const Topology& topology, const VirtualAdapter& adapter) {
  const PortRef host = topology.find(adapter.place);
  return host && topology.port(host).guid == adapter.port && topology.port(host).peer ? host
                                                                                      : PortRef();
}

std::string name_of(const VirtualPort& port, std::string_view host) {
  return fmt::format("virtual port {} of {} ({})", port.index, host, port.guid);
}

}  // namespace weft::fabric
