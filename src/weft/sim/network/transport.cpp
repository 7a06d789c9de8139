#include "weft/sim/network/transport.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace weft::sim {
namespace {

mad::Address destination_of(const Packet& packet) {
  return {.remote_lid = packet.destination,
          .local_lid = packet.source,
          .remote_qp = packet.destination_qp,
          .q_key = packet.q_key,
          .p_key = packet.p_key,
          .sl = packet.sl,
          .global = packet.global};
}

}  // namespace

Transport::Transport(mad::Scheduler& scheduler, const NetworkOptions& options, Listener& listener)
    : scheduler_(scheduler),
      listener_(listener),
      hop_time_(options.hop_time),
      head_start_(std::chrono::milliseconds(options.real_time ? 1 : 0)),
      random_(options.seed),
      everywhere_{.loss = options.loss},
      timer_(scheduler) {}

TimePoint Transport::now() const {
  return delivering_ ? last_arrival_ : std::max(last_arrival_, scheduler_.now());
}

void Transport::transmit(DevicePort& from, Packet packet, Duration wait) {
  if (!from.device->powered || from.device->silent) return;
  ++sent_;
  if (observer_) observer_(destination_of(packet), packet.source_qp, packet.mad.bytes);
  trail_.clear();
  relays_.clear();
  const Outcome outcome = packet.is_smp() && packet.mad.is_directed()
                              ? forward_directed(from, packet, trail_, relays_)
                              : forward_unicast(from, packet, trail_);
  if (outcome.fate != Fate::delivered) {
    listener_.on_drop(outcome, packet);
    return;
  }

  const Impairment impairment = impairment_along_trail();
  if (random_.chance(impairment.loss)) {
    ++lost_;
    return;
  }
  const auto hops = static_cast<Duration::rep>(trail_.size());
  const TimePoint when = now() + wait + impairment.delay + hop_time_ * (hops + 1);
  enqueue(when, begin_journey(*outcome.port, packet));
  if (random_.chance(impairment.duplication)) enqueue(when, begin_journey(*outcome.port, packet));
  if (!delivering_) arm_timer();
}

void Transport::impair(DevicePort& port, const Impairment& impairment) {
  port.impaired = true;
  impairments_[&port] = impairment;
}

Impairment Transport::impairment_of(const DevicePort& port) const {
  return port.impaired ? impairments_.at(&port) : Impairment{};
}

Impairment Transport::impairment_along_trail() const {
  if (trail_.empty()) return {};
  Impairment total = everywhere_;
  if (impairments_.empty()) return total;
  for (const DevicePort* out : trail_) {
    for (const Impairment& more : {impairment_of(*out), impairment_of(*out->peer)}) {
      total.loss += (1 - total.loss) * more.loss;
      total.duplication += (1 - total.duplication) * more.duplication;
      total.delay += more.delay;
    }
  }
  return total;
}

Transport::Journey& Transport::begin_journey(DevicePort& destination, const Packet& packet) {
  if (free_journeys_.empty()) free_journeys_.push_back(&journeys_.emplace_back());
  Journey& journey = *free_journeys_.back();
  free_journeys_.pop_back();
  journey.packet = packet;
  journey.destination = &destination;
  journey.relays.assign(relays_.rbegin(), relays_.rend());
  return journey;
}

void Transport::enqueue(TimePoint when, Journey& journey) {
  arrivals_.push_back({when, next_order_++, &journey});
  std::push_heap(arrivals_.begin(), arrivals_.end(), std::greater());
}

/// Returns false if the packet goes no further.
bool Transport::relay(Journey& journey) {
  DevicePort& entry = *journey.relays.back();
  journey.relays.pop_back();
  if (!entry.link_is_up() || entry.device->silent) return false;
  const auto done = entry.device->queue_smp(entry, entry.device->habits.smp_time, now());
  done ? enqueue(*done, journey) : void(++dropped_in_transit_);
  return done.has_value();
}

void Transport::arm_timer() {
  if (arrivals_.empty()) return;
  const TimePoint due = arrivals_.front().when - head_start_;
  if (timer_.running() && timer_due_ <= due + head_start_) return;
  timer_due_ = due;
  timer_.start(std::max(Duration{}, due - scheduler_.now()), [this] { deliver_due(); });
}

void Transport::deliver_due() {
  const TimePoint horizon = scheduler_.now() + head_start_;
  delivering_ = true;
  while (!arrivals_.empty() && arrivals_.front().when <= horizon) {
    std::pop_heap(arrivals_.begin(), arrivals_.end(), std::greater());
    const Arrival arrival = arrivals_.back();
    arrivals_.pop_back();
    last_arrival_ = arrival.when;
    Journey& journey = *arrival.journey;
    if (journey.relays.empty()) {
      listener_.on_arrival(*journey.destination, journey.packet);
    } else if (relay(journey)) {
      continue;
    }
    free_journeys_.push_back(&journey);
  }
  delivering_ = false;
  arm_timer();
}

std::optional<mad::GlobalRoute> way_back(std::optional<mad::GlobalRoute> route) {
  if (route) {
    std::swap(route->local_gid, route->remote_gid);
    route->hop_limit = 255;
  }
  return route;
}

Packet reply_to(const DevicePort& endport, const Packet& request) {
  Packet reply = request;
  std::swap(reply.source, reply.destination);
  std::swap(reply.source_qp, reply.destination_qp);
  if (!request.is_smp()) reply.p_key = endport.p_key_admitting(request.p_key).value_or(PKey{});
  reply.global = way_back(request.global);
  return reply;
}

Packet response_to(const DevicePort& endport, const Packet& request, wire::Status status) {
  Packet response = reply_to(endport, request);
  response.mad.set_method(wire::Method::get_response);
  response.mad.set_status(status);
  if (response.mad.is_directed()) response.mad.set_returning(true);
  return response;
}

}  // namespace weft::sim
