#pragma once

// Which transaction a packet belongs to. Hashing finds at most three candidates; this decides.

#include <cstdint>

#include "weft/mad/address.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::mad {

enum class Kind : std::uint8_t { plain, sequenced, rmpp_send, double_sided, unsolicited };

enum class Phase : std::uint8_t {
  waiting,    // for the first packet of a response
  sending,    // by RMPP
  switching,  // the request is acknowledged, and the response has not begun
  receiving,  // by RMPP
  lingering,  // delivered; the final ACK may need repeating
  absorbing,  // failed; stragglers must not start anything new
};

/// The other end: its GID if there is a GRH, otherwise its LID.
struct Peer {
  Gid gid;
  Lid lid;

  friend bool operator==(const Peer&, const Peer&) = default;
};

inline Peer peer_at(const Address& address) {
  return address.global ? Peer{.gid = address.global->remote_gid} : Peer{.lid = address.remote_lid};
}

struct Candidate {
  Kind kind = Kind::plain;
  Phase phase = Phase::waiting;
  /// We chose the transaction ID, so the port may have replaced its upper half.
  bool ours = false;
  wire::Method received_method{};  // of the first segment, from Phase::receiving on
  wire::MadHeader header;          // as sent or, if unsolicited, as first received
  Peer peer;
};

struct Arrival {
  wire::MadHeader header;
  Peer peer;
  bool rmpp = false;
  wire::RmppType type = wire::RmppType::none;
  std::uint32_t segment = 0;
};

bool matches(const Candidate& candidate, const Arrival& packet);

}  // namespace weft::mad
