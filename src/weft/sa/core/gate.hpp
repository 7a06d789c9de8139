#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <set>
#include <utility>

#include "weft/base/log.hpp"
#include "weft/base/time.hpp"
#include "weft/mad/message.hpp"
#include "weft/sa/core/devices.hpp"
#include "weft/sa/core/request_queue.hpp"
#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/notice.hpp"

namespace weft::sa {

/// Traps 256 to 259 quote keys and addresses of any partition. Only the trusted may hear them.
constexpr bool is_security_trap(wire::TrapNumber number) {
  return number >= wire::TrapNumber::bad_m_key && number <= wire::TrapNumber::bad_p_key_at_switch;
}

/// The virtual port that the source GID names, if the source LID is its own; or else whoever has
/// that LID.
Party identify_sender(const mad::Address& from, const SubnetView& view);

inline Sender sender_for(const Party& party, const SubnetView& view) {
  return party.guest ? Sender{.guest = party.guest->guid} : Sender{view.lid_of(party)};
}

enum class Admission : std::uint8_t { dropped, untrusted, trusted };

/// Decides which requests are trusted, and which get no answer at all: by their key, their source
/// GID, their number, and the trust model of the options. Each port is logged once for each cause.
class Gate {
 public:
  Gate(const Devices& devices, Log& log) : devices_(devices), log_(log) {}

  /// With no key, or a well-known one, no request is trusted.
  void set_key(Secret key) { key_ = is_well_known(key) ? Secret() : key; }

  Admission admit(const mad::Message& request, const Party& sender, const SubnetView& view,
                  TimePoint now);

 private:
  bool is_over_rate(const Sender& port, std::uint32_t most, TimePoint now);

  const Devices& devices_;
  Log& log_;
  Secret key_;
  TimePoint window_end_;
  tsl::robin_map<Sender, std::uint32_t, SenderHash> requests_in_window_;
  std::set<std::pair<Guid, std::string_view>> logged_;
};

}  // namespace weft::sa
