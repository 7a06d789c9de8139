#include "weft/diag/counters.hpp"

#include <algorithm>

namespace weft::diag {
namespace {

constexpr double kBitsPerWord = 32;
// The length of a tick is up to the device. This takes it as the time to send eight bytes.
constexpr double kBitsPerWaitTick = 64;

PortCounters::Rates rates_from(const CounterValues& rise, wire::LinkRate rate, Duration time) {
  const double capacity_bits = rate.data_gbps() * 1e9 * seconds(time);
  const auto share = [&](Counter counter, double bits) {
    if (capacity_bits <= 0) return 0.0F;
    return static_cast<float>(
        std::min(1.0, static_cast<double>(rise.of(counter)) * bits / capacity_bits));
  };
  double errors = 0;
  for (const Counter counter : kCableCounters) errors += static_cast<double>(rise.of(counter));
  return {.sent = share(Counter::transmit_words, kBitsPerWord),
          .received = share(Counter::receive_words, kBitsPerWord),
          .waiting = share(Counter::transmit_waits, kBitsPerWaitTick),
          .errors_per_minute = static_cast<float>(errors * 60 / seconds(time))};
}

}  // namespace

std::string_view name_of(Counter counter) {
  constexpr std::array<std::string_view, kCounters> kNames{"SymbolErrorCounter",
                                                           "LinkErrorRecoveryCounter",
                                                           "LinkDownedCounter",
                                                           "PortRcvErrors",
                                                           "PortRcvRemotePhysicalErrors",
                                                           "PortRcvSwitchRelayErrors",
                                                           "PortXmitDiscards",
                                                           "PortXmitConstraintErrors",
                                                           "PortRcvConstraintErrors",
                                                           "LocalLinkIntegrityErrors",
                                                           "ExcessiveBufferOverrunErrors",
                                                           "VL15Dropped",
                                                           "PortXmitData",
                                                           "PortRcvData",
                                                           "PortXmitPkts",
                                                           "PortRcvPkts",
                                                           "PortXmitWait"};
  return kNames.at(static_cast<std::size_t>(counter));
}

std::uint64_t PortCounters::value(Counter counter) const {
  const auto index = static_cast<std::size_t>(counter);
  if (index >= kErrorCounters) return traffic_[index - kErrorCounters];
  return history_ ? history_->values[index] : 0;
}

PortCounters::Spell PortCounters::spell(Counter counter, TimePoint now) const {
  const Spell spell = history_ ? history_->spells.at(static_cast<std::size_t>(counter)) : Spell{};
  return now - spell.last < kErrorSpellGap ? spell : Spell{};
}

std::uint64_t PortCounters::recent_errors(TimePoint now) const {
  std::uint64_t errors = 0;
  for (const Counter counter : kCableCounters) {
    const Spell rise = spell(counter, now);
    if (rise.polls != 0) errors += std::min(rise.count, ~errors);
  }
  return errors;
}

void PortCounters::update(const CounterValues& reading, wire::LinkRate rate, TimePoint now) {
  CounterValues rise{};
  bool errors_changed = false;
  for (std::size_t i = 0; i < kCounters; ++i) {
    const std::uint64_t before = value(static_cast<Counter>(i));
    rise[i] = reading[i] >= before ? reading[i] - before : reading[i];
    errors_changed = errors_changed || (i < kErrorCounters && reading[i] != before);
  }
  rates_ = read_at_ && now > *read_at_ ? rates_from(rise, rate, now - *read_at_) : Rates{};
  if (errors_changed || rates_.waiting >= kCongestedShare) update_history(reading, rise, now);
  std::copy(reading.begin() + kErrorCounters, reading.end(), traffic_.begin());
  read_at_ = now;
  was_down_ = false;
}

void PortCounters::update_history(const CounterValues& reading, const CounterValues& rise,
                                  TimePoint now) {
  History next = history_ ? *history_ : History{};
  for (std::size_t i = 0; i < kErrorCounters; ++i) {
    next.values[i] = reading[i];
    if (rise[i] == 0) continue;
    next.totals[i] += std::min(rise[i], ~next.totals[i]);
    Spell before = spell(static_cast<Counter>(i), now);
    if (before.polls == 0) before = {};
    next.spells[i] = {.count = before.count + std::min(rise[i], ~before.count),
                      .polls = was_read() || has_history() ? before.polls + 1 : 0,
                      .with_link_down = was_down_ || rise.of(Counter::link_downs) != 0,
                      .last = now};
  }
  if (rates_.waiting >= kCongestedShare) next.congestion = {rates_.waiting, now};
  history_ = std::make_shared<const History>(next);
}

void PortCounters::note_cleared(Counter counter) {
  const auto index = static_cast<std::size_t>(counter);
  if (index >= kErrorCounters) {
    traffic_[index - kErrorCounters] = 0;
  } else if (history_) {
    History next = *history_;
    next.values[index] = 0;
    history_ = std::make_shared<const History>(next);
  }
}

const PortCounters* Counters::find(Guid node, PortNumber port) const {
  const auto found = nodes.find(node);
  if (found == nodes.end() || port >= found->second.ports.size()) return nullptr;
  const PortCounters& counters = found->second.ports[port];
  return counters.was_read() ? &counters : nullptr;
}

}  // namespace weft::diag
