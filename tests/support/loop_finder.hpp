#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/sim/network.hpp"

namespace weft::test {

/// Looks for a cycle among the Active links of a simulated fabric, each waiting for the next.
/// A forwarding loop is one too. Unlike the verifier it counts the routes that do not arrive, as
/// half-written tables have many.
class LoopFinder {
 public:
  explicit LoopFinder(const sim::Network& network) {
    for (const fabric::NodeIndex node : network.initial_topology().switches()) {
      const sim::Device& device = network.device(node);
      for (std::size_t lid = 1; lid <= device.switch_info.linear_fdb_top().value; ++lid) {
        const sim::DevicePort* out = trunk_for(device, Lid(lid));
        const sim::DevicePort* next = out ? trunk_for(*out->peer->device, Lid(lid)) : nullptr;
        if (next) waits_for_[out].emplace(next, Lid(lid));
      }
    }
  }

  /// The links of a loop, or nothing.
  std::string find() {
    for (const auto& [link, next] : waits_for_) {
      if (leads_into_loop(link)) return trail_;
    }
    return {};
  }

 private:
  static const sim::DevicePort* trunk_for(const sim::Device& device, Lid lid) {
    const PortNumber number = device.output_port(lid);
    if (number == 0 || !device.has_port(number)) return nullptr;
    const sim::DevicePort& port = device.ports[number];
    const bool sends =
        port.info.state() == wire::PortState::active && port.peer && port.peer->device->is_switch();
    return sends ? &port : nullptr;
  }

  bool leads_into_loop(const sim::DevicePort* link) {
    const auto [state, is_new] = is_finished_.emplace(link, false);
    if (!is_new) return !state->second;
    if (const auto found = waits_for_.find(link); found != waits_for_.end()) {
      for (const auto& [next, lid] : found->second) {
        if (!leads_into_loop(next)) continue;
        trail_.insert(0, fmt::format("{}[{}] (LID {}) ", link->device->description.text(),
                                     link->number, lid));
        return true;
      }
    }
    state->second = true;
    return false;
  }

  std::map<const sim::DevicePort*, std::map<const sim::DevicePort*, Lid>> waits_for_;
  std::map<const sim::DevicePort*, bool> is_finished_;
  std::string trail_;
};

}  // namespace weft::test
