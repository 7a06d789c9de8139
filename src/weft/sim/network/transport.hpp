#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sim/network/forwarding.hpp"
#include "weft/sim/network/observation.hpp"
#include "weft/sim/network/options.hpp"
#include "weft/sim/network/packet.hpp"

namespace weft::sim {

/// The MADs in flight. Each is routed when sent, and arrives later; all share one timer.
class Transport {
 public:
  class Listener {
   public:
    virtual void on_arrival(DevicePort& port, const Packet& packet) = 0;
    /// Called from within transmit().
    virtual void on_drop(const Outcome& outcome, const Envelope& packet) = 0;

   protected:
    ~Listener() = default;
  };

  Transport(mad::Scheduler& scheduler, const NetworkOptions& options, Listener& listener);

  /// The time among the packets, which on a real clock may be a little ahead of the scheduler's.
  TimePoint now() const;

  void transmit(DevicePort& from, Packet packet, Duration wait = {});

  void observe(MadObserver observer) { observer_ = std::move(observer); }

  void impair_all(const Impairment& impairment) { everywhere_ = impairment; }
  /// Applies to what enters or leaves by this port.
  void impair(DevicePort& port, const Impairment& impairment);
  Impairment impairment_of_all() const { return everywhere_; }
  Impairment impairment_of(const DevicePort& port) const;

  std::uint64_t sent() const { return sent_; }
  std::uint64_t lost() const { return lost_; }
  std::uint64_t dropped_in_transit() const { return dropped_in_transit_; }

 private:
  struct Journey {
    Packet packet;
    DevicePort* destination = nullptr;
    Trail relays;  // the queues that it has yet to pass, the next one last
  };

  struct Arrival {
    TimePoint when;
    std::uint64_t order = 0;
    Journey* journey = nullptr;

    friend auto operator<=>(const Arrival&, const Arrival&) = default;
  };

  Impairment impairment_along_trail() const;
  Journey& begin_journey(DevicePort& destination, const Packet& packet);
  void enqueue(TimePoint when, Journey& journey);
  bool relay(Journey& journey);
  void arm_timer();
  void deliver_due();

  mad::Scheduler& scheduler_;
  Listener& listener_;
  MadObserver observer_;
  Duration hop_time_;
  Duration head_start_;
  Random random_;
  Impairment everywhere_;
  tsl::robin_map<const DevicePort*, Impairment> impairments_;
  std::uint64_t sent_ = 0;
  std::uint64_t lost_ = 0;
  std::uint64_t dropped_in_transit_ = 0;

  Trail trail_;
  Trail relays_;
  std::vector<Arrival> arrivals_;  // a heap
  std::deque<Journey> journeys_;
  std::vector<Journey*> free_journeys_;
  std::uint64_t next_order_ = 0;
  TimePoint last_arrival_;
  bool delivering_ = false;
  TimePoint timer_due_;
  mad::Timer timer_;
};

/// The GRH of a reply to a packet that came with `route`.
std::optional<mad::GlobalRoute> way_back(std::optional<mad::GlobalRoute> route);

/// A packet to the sender of `request`, which came in at `endport`, with the same MAD.
Packet reply_to(const DevicePort& endport, const Packet& request);

/// The same, turned into a GetResp.
Packet response_to(const DevicePort& endport, const Packet& request, wire::Status status);

}  // namespace weft::sim
