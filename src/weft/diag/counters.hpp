#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/time.hpp"
#include "weft/wire/link_rate.hpp"

namespace weft::diag {

/// In the order of PortCounters' select bits.
enum class Counter : std::uint8_t {
  symbol_errors,
  link_recoveries,
  link_downs,
  receive_errors,
  remote_physical_errors,
  switch_relay_errors,
  transmit_discards,
  transmit_constraint_errors,
  receive_constraint_errors,
  link_integrity_errors,
  buffer_overruns,
  vl15_drops,
  transmit_words,
  receive_words,
  transmit_packets,
  receive_packets,
  transmit_waits,
};

inline constexpr std::size_t kErrorCounters = 12;  // they come first
inline constexpr std::size_t kCounters = 17;

/// Those that a bad cable raises.
inline constexpr std::array kCableCounters{
    Counter::symbol_errors,  Counter::link_recoveries,       Counter::link_downs,
    Counter::receive_errors, Counter::link_integrity_errors, Counter::buffer_overruns};

/// As perfquery prints it.
std::string_view name_of(Counter counter);

struct CounterValues : std::array<std::uint64_t, kCounters> {
  std::uint64_t of(Counter counter) const { return (*this)[static_cast<std::size_t>(counter)]; }
};

/// Errors belong to one spell until there has been none of their kind for this long.
inline constexpr Duration kErrorSpellGap = std::chrono::minutes(10);
/// The share of its time that a port must wait, to count as congested.
inline constexpr float kCongestedShare = 0.1F;

/// What is known of the counters of one port.
class PortCounters {
 public:
  /// How one error counter has risen lately.
  struct Spell {
    std::uint64_t count = 0;
    std::uint32_t polls = 0;  // that saw it rise; 0 for what it held when first read
    bool with_link_down = false;
    TimePoint last;
  };

  struct Congestion {
    float share = 0;
    TimePoint last;
  };

  /// Between the last two readings. All but the errors are shares, from 0 to 1.
  struct Rates {
    float sent = 0;
    float received = 0;
    float waiting = 0;
    float errors_per_minute = 0;  // of kCableCounters
  };

  /// What outlasts a restart.
  struct History {
    std::array<std::uint64_t, kErrorCounters> values{};
    std::array<std::uint64_t, kErrorCounters> totals{};  // across resets and clearings
    std::array<Spell, kErrorCounters> spells;
    Congestion congestion;
  };

  PortCounters() = default;
  explicit PortCounters(const History& history)
      : history_(std::make_shared<const History>(history)) {}

  /// A counter that has gone down was reset, and has counted its present value since.
  void update(const CounterValues& reading, wire::LinkRate rate, TimePoint now);
  /// The device's counter has been cleared.
  void note_cleared(Counter counter);
  /// `counters` has a bit for each that is left at its highest value, and so counts no more.
  void note_stuck(std::uint32_t counters) { stuck_ = counters; }
  bool is_stuck(Counter counter) const {
    return (stuck_ >> static_cast<unsigned>(counter) & 1U) != 0;
  }
  /// What the next reading shows belongs to that loss of the link, even if it was counted before.
  void note_link_down() { was_down_ = true; }
  void forget_rates() { rates_ = {}; }

  bool was_read() const { return read_at_.has_value(); }
  std::uint64_t value(Counter counter) const;
  const Rates& rates() const { return rates_; }

  /// Whether the port has ever shown an error or congestion.
  bool has_history() const { return history_ != nullptr; }
  const History& history() const { return *history_; }
  /// Of an error counter: all that it has ever been seen to count.
  std::uint64_t total(Counter counter) const {
    return history_ ? history_->totals.at(static_cast<std::size_t>(counter)) : 0;
  }
  /// Empty if it has ended.
  Spell spell(Counter counter, TimePoint now) const;
  /// How far kCableCounters have been seen to rise, in the spells that have not ended.
  std::uint64_t recent_errors(TimePoint now) const;
  Congestion congestion() const { return history_ ? history_->congestion : Congestion{}; }

 private:
  void update_history(const CounterValues& reading, const CounterValues& rise, TimePoint now);

  std::array<std::uint64_t, kCounters - kErrorCounters> traffic_{};
  Rates rates_;
  std::uint32_t stuck_ = 0;
  bool was_down_ = false;  // since the last reading
  std::optional<TimePoint> read_at_;
  std::shared_ptr<const History> history_;  // few ports need one
};

struct NodeCounters {
  /// What the node's performance agent offers.
  struct Abilities {
    bool wide_traffic = false;
    bool wide_errors = false;
    bool waits = false;
  };

  std::optional<Abilities> abilities;
  std::uint32_t failed_polls = 0;  // in a row
  std::uint32_t polls_to_skip = 0;
  std::vector<PortCounters> ports;  // by number
};

/// The outcome of one round of polls.
struct Counters {
  std::uint64_t round = 0;
  tsl::robin_map<Guid, NodeCounters> nodes;

  /// Null if the port has never been read.
  const PortCounters* find(Guid node, PortNumber port) const;
};

}  // namespace weft::diag
