#pragma once

#include <map>

#include "weft/mad/port.hpp"

namespace weft::mad {

/// Shares a plain datagram endpoint between agents, by the rules of Linux: a response goes to the
/// agent whose number is in its transaction ID, and a request to the one that serves it.
class AgentTable {
 public:
  Result<AgentId> add(const Registration& registration, Port::Receiver& receiver);
  void remove(AgentId agent) { agents_.erase(agent); }

  /// Puts the agent's number into a packet that is about to be sent, unless that is a response.
  static void stamp(AgentId agent, wire::MutableByteSpan packet);

  /// Null if nobody wants the packet.
  Port::Receiver* receiver_of(wire::ByteSpan packet) const;

 private:
  struct Agent {
    Registration registration;
    Port::Receiver* receiver = nullptr;
  };

  std::map<AgentId, Agent> agents_;
  std::uint32_t last_agent_ = 0;
};

}  // namespace weft::mad
