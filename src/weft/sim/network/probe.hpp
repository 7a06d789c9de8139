#pragma once

#include <cstdint>
#include <vector>

#include "weft/fabric/topology.hpp"
#include "weft/mad/address.hpp"
#include "weft/wire/virtual_ports.hpp"

namespace weft::sim {

enum class Fate : std::uint8_t {
  delivered,
  link_down,
  link_not_active,
  no_route,
  loop,
  wrong_lid,
  wrong_gid,
  bad_directed_route,
  no_lane,
  too_large,
  sender_not_in_partition,
  partition_inbound,
  partition_outbound,
  partition_at_endport,
  wrong_q_key,
};

/// One data packet. It is counted, and it causes traps, like any other.
struct Probe {
  PortRef from;                        // an endport
  Lid to;                              // unicast or multicast
  PKey partition = kDefaultPartition;  // sent as the sender's own entry for it
  std::uint8_t sl = 0;
  std::uint16_t payload_bytes = 256;
  std::uint32_t q_key = mad::kGeneralQKey;  // a unicast probe goes to QP1
  wire::VPortIndex from_vport = 0;
  Guid to_guid;  // for its GRH, which tells apart the ports that share a LID
};

struct ProbeResult {
  struct End {
    Fate fate = Fate::delivered;
    PortRef port;  // by which the packet came in, or could not go out
    wire::VPortIndex vport = 0;

    friend bool operator==(const End&, const End&) = default;
  };

  /// The port by which it left, for each link crossed. A unicast loop appears once.
  std::vector<PortRef> trail;
  /// One for unicast, and one for each copy of a multicast packet.
  std::vector<End> ends;
};

}  // namespace weft::sim
