#include "weft/sim/network/network.hpp"

namespace weft::sim {

std::unique_ptr<mad::Port> Network::open_port(PortRef endport, wire::VPortIndex vport) {
  std::unique_ptr<mad::Port> opened = open_port_on(mad_layer(endport, vport));
  if (!driver(endport.node).is_loaded) mad_layer(endport, vport).remove_device();
  return opened;
}

Driver Network::driver(NodeIndex node) const {
  if (const auto found = drivers_.find(node); found != drivers_.end()) return found->second;
  return {.devices = device(node).is_switch() ? HostDevices{} : options_.host_devices};
}

void Network::reload_driver(NodeIndex node, Duration away) {
  Driver& reloaded = drivers_.try_emplace(node, driver(node)).first->second;
  ++reloaded.reloads;
  if (away > Duration{}) {
    reloaded.is_loaded = false;
    power_off(node);
    mad::Timer& timer = driver_returns_.try_emplace(node, host_scheduler_).first->second;
    timer.start(away, [this, &reloaded, node] {
      reloaded.is_loaded = true;
      power_on(node);
    });
  }
  for (DevicePort& endport : hardware_.device(node).endports()) {
    mad_layer(endport.ref()).remove_device();
    hardware_.retrain(endport);
  }
}

void Network::set_host_devices(NodeIndex node, const HostDevices& devices) {
  reload_driver(node);
  drivers_.at(node).devices = devices;
}

}  // namespace weft::sim
