#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::sa {

/// The largest packets and the highest rate that something carries.
struct Capacity {
  wire::Mtu mtu = wire::Mtu::bytes_4096;
  std::uint16_t half_gbps = UINT16_MAX;

  void narrow_to(Capacity other) {
    mtu = std::min(mtu, other.mtu);
    half_gbps = std::min(half_gbps, other.half_gbps);
  }
  bool covers(Capacity other) const { return mtu >= other.mtu && half_gbps >= other.half_gbps; }
  std::uint32_t mbps() const { return half_gbps * 500U; }
};

/// An endport, and the one of its LIDs that a path uses.
struct PathEnd {
  PortRef port;
  Lid lid;
};

/// Finds the narrowest point of a route.
///
/// Following the forwarding tables misses the cache at every hop. But routes between hosts are
/// verified to arrive, so it is needed only if a trunk that leads to one of the two LIDs is
/// narrower than the hosts' own cables, and that is noted for each LID beforehand.
class RouteGauge {
 public:
  struct Reading {
    Capacity capacity;
    std::optional<Capacity> back;  // none if the way back does not arrive
  };

  /// The view must outlive the gauge.
  explicit RouteGauge(const SubnetView& view);

  /// The least along the route, or nothing if it does not arrive. Replies use the same MTU, so that
  /// fits the way back as well.
  std::optional<Reading> measure(PathEnd from, PathEnd to) const;

 private:
  /// A cable as seen from one end. From port 0 it leads to the switch itself.
  struct Hop {
    SwitchIndex next = fabric::kNone;  // none if no switch is there
    Capacity capacity;
  };

  /// Where an endport's packets enter the switches, and where those for it must leave them.
  struct Door {
    SwitchIndex at = fabric::kNone;
    PortNumber port = 0;
    Capacity capacity;
    Capacity assured{.half_gbps = 0};  // by every trunk that leads here from a host
  };

  struct Walk {
    SwitchIndex at;
    Lid destination;
    Door exit;
    Capacity capacity;
    bool arrived = false;
  };

  const Door& door_of(PathEnd end) const { return doors_[end.lid.value]; }
  void chart_trunks(std::span<const wire::Mtu> mtus);
  void chart_doors(std::span<const wire::Mtu> mtus);
  std::vector<bool> managed_switches() const;
  void note_assured_capacities();
  void step(Walk& walk) const;
  std::optional<Reading> follow(PathEnd from, PathEnd to, Capacity ends) const;

  const SubnetView& view_;
  std::size_t hops_per_switch_ = 0;
  std::vector<Hop> hops_;    // by switch, then port
  std::vector<Door> doors_;  // by LID
};

}  // namespace weft::sa
