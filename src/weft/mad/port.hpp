#pragma once

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <functional>

#include "weft/base/result.hpp"
#include "weft/base/time.hpp"
#include "weft/mad/address.hpp"
#include "weft/wire/mad.hpp"
#include "weft/wire/port_info.hpp"

namespace weft::mad {

using AgentId = Id<struct AgentTag, std::uint32_t>;

/// A port that does RMPP waits this long for an ACK, and gives a whole reception that long.
inline constexpr Duration kPortAckWait = std::chrono::seconds(2);
inline constexpr Duration kPortReceptionLimit = std::chrono::seconds(40);

/// A port's timeout covers the whole of an RMPP response, so the next attempt gets longer.
inline Duration doubled_for_port(Duration timeout) {
  return timeout < kPortReceptionLimit ? std::min(2 * timeout, kPortReceptionLimit) : timeout;
}

/// Which packets an agent wants, besides the responses to its own requests.
struct Registration {
  wire::MgmtClass mgmt_class{};
  std::uint8_t class_version = 1;
  std::uint32_t oui = 0;      // for classes 0x30 to 0x4F
  std::bitset<128> methods;   // the requests that it serves
  bool port_rmpp = false;     // the port segments and reassembles; see Port::has_rmpp()
  unsigned rmpp_retries = 3;  // how often it then resends segments that are not acknowledged
};

struct PortStatus {
  Gid gid;
  PortNumber number = 0;
  wire::PortState state = wire::PortState::down;
  Lid lid;
  Lid sm_lid;
  std::uint8_t sm_sl = 0;
};

/// What the clients of one port have done together.
struct PortCounters {
  std::size_t clients = 0;  // open now
  std::uint64_t clients_opened = 0;
  std::uint64_t failed_registrations = 0;
  std::uint64_t packets_sent = 0;
  std::uint64_t packets_received = 0;
  std::uint64_t send_failures = 0;
};

/// One end of a fabric, real or simulated, with the semantics of Linux's MAD layer.
/// All calls and callbacks happen on the thread of the port's Scheduler, and no callback runs
/// from within a call.
class Port {
 public:
  class Receiver {
   public:
    /// `packet` is untrusted, of any length, and valid only during the call.
    virtual void on_packet(const Address& from, wire::ByteSpan packet) = 0;

    /// The port has given up waiting for the response to a request.
    virtual void on_no_response(const wire::MadHeader& request) = 0;

    /// The port had accepted a request, but has found since that it cannot send it.
    virtual void on_unsent(const wire::MadHeader& request, const Error& /*why*/) {
      on_no_response(request);
    }

    /// Nothing will be sent or received again; see Port::when_lost().
    virtual void on_port_lost(const Error& /*why*/) {}

   protected:
    ~Receiver() = default;
  };

  using LossHandler = std::function<void(const Error& why)>;

  virtual ~Port() = default;

  /// Fails if another agent on this port serves one of the same methods.
  virtual Result<AgentId> register_agent(const Registration& registration, Receiver& receiver) = 0;

  /// After this the agent's receiver is not called again.
  virtual void unregister_agent(AgentId agent) = 0;

  /// Sends one MAD, or with `port_rmpp` one whole RMPP message. The port may overwrite the upper
  /// 32 bits of a request's transaction ID.
  ///
  /// A response is delivered only within `response_wait`, which is zero if none is expected.
  /// For an RMPP message the wait begins with the last ACK. Until the response or
  /// on_no_response(), the same request cannot be sent again. Some ports never call
  /// on_no_response(), so the caller needs a timer of its own as well.
  virtual Result<void> send(AgentId agent, const Address& to, wire::ByteSpan packet,
                            Duration response_wait) = 0;

  /// Whether Registration::port_rmpp is available.
  virtual bool has_rmpp() const = 0;

  /// Sets or clears the port's IsSM bit. Fails if another manager holds it.
  virtual Result<void> set_is_sm(bool is_sm) = 0;

  /// Read afresh on each call, which may be slow.
  virtual PortStatus status() const = 0;

  /// As it was last read, which takes no time.
  virtual PortStatus last_status() const { return status(); }

  /// A driver reload or a firmware reset ends a port for good, and it has to be opened anew.
  /// `handler` is then called once, after the receivers, and may destroy the port.
  virtual void when_lost(const LossHandler& /*handler*/) {}

  const PortCounters& counters() const { return counters_; }

 private:
  friend class Engine;

  PortCounters counters_;
};

}  // namespace weft::mad
