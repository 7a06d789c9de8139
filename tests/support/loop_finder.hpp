#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/sim/network/network.hpp"

namespace weft::test {

/// Looks for a cycle among the Active links of a simulated fabric, each waiting for the next on the
/// lanes that SL 0 takes. A forwarding loop is one too. Unlike the verifier it counts the routes
/// that do not arrive, as half-written tables have many.
class LoopFinder {
 public:
  explicit LoopFinder(const sim::Network& network)
      : network_(network), topology_(network.initial_topology()) {
    first_lanes_.resize(topology_.port_count());
    std::size_t top = 0;
    for (const fabric::NodeIndex node : topology_.switches()) {
      const sim::Device& device = network.device(node);
      top = std::max<std::size_t>(top, device.switch_info.linear_fdb_top().value);
      for (const sim::DevicePort& out : device.ports) note_first_lanes(out);
    }
    for (std::size_t lid = 1; lid <= top; ++lid) add_waits(Lid(lid));
  }

  /// The links of a loop, or nothing.
  std::string find() {
    for (std::size_t queue = 0; queue < queues_.size(); ++queue) {
      if (leads_into_loop(queue)) return trail_;
    }
    return {};
  }

 private:
  static constexpr std::size_t kLanes = 8;
  enum class Mark : std::uint8_t { unseen, on_trail, cleared };

  struct Queue {
    const sim::DevicePort* port = nullptr;
    unsigned lane = 0;
    std::vector<std::pair<std::size_t, Lid>> waits_for;
    Mark mark = Mark::unseen;
  };

  static bool is_running_trunk(const sim::DevicePort& port) {
    return port.info.state() == wire::PortState::active && port.peer &&
           port.peer->device->is_switch();
  }

  static unsigned lane_of(const sim::DevicePort& out, PortNumber input) {
    return out.sl_to_vl(input).entry(0) % kLanes;
  }

  /// The lanes on which packets from the switch's own endports leave.
  void note_first_lanes(const sim::DevicePort& out) {
    if (!is_running_trunk(out)) return;
    for (const sim::DevicePort& in : out.device->ports) {
      const bool is_host =
          in.peer && !in.peer->device->is_switch() && in.info.state() == wire::PortState::active;
      if (in.number == 0 || is_host)
        first_lanes_[topology_.index_of(out.ref())] |= 1U << lane_of(out, in.number);
    }
  }

  std::size_t queue_of(const sim::DevicePort& port, unsigned lane) {
    std::size_t& slot = slots_[topology_.index_of(port.ref()) * kLanes + lane];
    if (slot == 0) {
      queues_.push_back({&port, lane});
      slot = queues_.size();
    }
    return slot - 1;
  }

  void add_waits(Lid lid) {
    std::vector<const sim::DevicePort*> exits(topology_.nodes().size());
    std::vector<unsigned> lanes(exits.size());
    for (const fabric::NodeIndex node : topology_.switches()) {
      const sim::Device& device = network_.device(node);
      const PortNumber number = device.output_port(lid);
      if (device.has_port(number) && is_running_trunk(device.ports[number]))
        exits[node] = &device.ports[number];
    }
    const auto next_of = [&](fabric::NodeIndex node) {
      return exits[node] ? exits[exits[node]->peer->device->index] : nullptr;
    };
    for (const fabric::NodeIndex node : topology_.switches()) {
      const sim::DevicePort* next = next_of(node);
      if (next) lanes[next->device->index] |= 1U << lane_of(*next, exits[node]->peer->number);
    }
    for (const fabric::NodeIndex node : topology_.switches()) {
      const sim::DevicePort* next = next_of(node);
      if (!next) continue;
      const std::size_t to = queue_of(*next, lane_of(*next, exits[node]->peer->number));
      const unsigned in_use = lanes[node] | first_lanes_[topology_.index_of(exits[node]->ref())];
      for (unsigned lane = 0; in_use >> lane != 0; ++lane) {
        if ((in_use >> lane & 1U) == 0) continue;
        auto& waits = queues_[queue_of(*exits[node], lane)].waits_for;
        if (std::ranges::count(waits, to, &std::pair<std::size_t, Lid>::first) == 0)
          waits.emplace_back(to, lid);
      }
    }
  }

  bool leads_into_loop(std::size_t index) {
    Queue& queue = queues_[index];
    if (queue.mark != Mark::unseen) return queue.mark == Mark::on_trail;
    queue.mark = Mark::on_trail;
    for (const auto& [next, lid] : queue.waits_for) {
      if (!leads_into_loop(next)) continue;
      trail_.insert(0,
                    fmt::format("{}[{}] (VL {}, LID {}) ", queue.port->device->description.text(),
                                queue.port->number, queue.lane, lid));
      return true;
    }
    queue.mark = Mark::cleared;
    return false;
  }

  const sim::Network& network_;
  const fabric::Topology& topology_;
  std::vector<unsigned> first_lanes_;  // by port, a bit for each lane
  std::vector<std::size_t> slots_ = std::vector<std::size_t>(topology_.port_count() * kLanes);
  std::vector<Queue> queues_;
  std::string trail_;
};

}  // namespace weft::test
