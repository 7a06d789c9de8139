#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "weft/mad/port.hpp"
#include "weft/mad/rmpp.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sim/network/transport.hpp"

namespace weft::sim {

/// A longer message is refused with STOP.
inline constexpr std::size_t kMaxRmppBytes = std::size_t{255} << 20U;

/// How long a send waits for its response, and how often it is repeated.
struct Patience {
  Duration timeout{};  // zero if no response is expected
  unsigned retries = 0;
};

/// Segments and reassembles for the agents of one endport, with the windows and timers of Linux.
class KernelRmpp {
 public:
  class Owner {
   public:
    /// All of a message that wants a response is acknowledged.
    virtual void on_sent(mad::AgentId agent, const Packet& first, Duration timeout) = 0;
    virtual void on_unacknowledged(mad::AgentId agent, const Packet& first) = 0;
    virtual bool expects(const Packet& response) const = 0;
    virtual void on_message(mad::AgentId agent, const Packet& first, wire::ByteSpan message) = 0;

   protected:
    ~Owner() = default;
  };

  KernelRmpp(DevicePort& endport, mad::Scheduler& scheduler, Transport& transport, Owner& owner)
      : endport_(endport), scheduler_(scheduler), transport_(transport), owner_(owner) {}

  /// Whether the same request, or the same response to the same place, is still being sent.
  bool is_sending(const Packet& first) const;
  /// `first` holds the addresses and the headers.
  void send(mad::AgentId agent, const Packet& first, wire::ByteSpan data, Patience patience);

  /// A response shows that its request arrived whole, even if the last ACK did not.
  void note_response(const Packet& response);
  /// Takes any packet with the Active flag.
  void receive(mad::AgentId agent, const Packet& packet);

  void forget(mad::AgentId agent);
  std::size_t transfer_count() const { return outgoing_.size() + incoming_.size(); }

 private:
  /// Transaction ID, class, whether the data are a response, and the peer if that tells it apart.
  using Key = std::tuple<std::uint64_t, wire::MgmtClass, bool, Lid>;

  struct Outgoing {
    Outgoing(mad::Scheduler& scheduler, const Packet& headers, wire::ByteSpan data);

    mad::AgentId agent;
    Packet first;
    Patience patience;
    unsigned retries_left = 0;
    mad::RmppSender sender;
    mad::Timer timer;
  };

  struct Incoming {
    Incoming(mad::Scheduler& scheduler, mad::AgentId to, const Packet& packet);

    mad::AgentId agent;
    Packet first;
    mad::RmppReceiver receiver;
    std::map<std::uint32_t, wire::RmppPacket> early;
    std::uint32_t segments_taken = 0;
    wire::RmppPacket last_ack;
    bool complete = false;
    std::uint32_t response_window = 1;
    mad::Timer timer;
  };

  using Sends = std::map<Key, Outgoing>;
  using Receptions = std::map<Key, Incoming>;

  void transmit(const Packet& addressed, const wire::RmppPacket& mad);
  void send_window(Sends::iterator transfer);
  void on_ack_timeout(Sends::iterator transfer);
  void on_ack(const Packet& packet, const wire::RmppPacket& ack);
  void finish(Sends::iterator transfer);
  void on_data(mad::AgentId agent, const Packet& packet, const wire::RmppPacket& segment);
  void take_segments_in_order(Receptions::iterator transfer);
  void refuse(Receptions::iterator transfer, wire::RmppStatus status);

  DevicePort& endport_;
  mad::Scheduler& scheduler_;
  Transport& transport_;
  Owner& owner_;
  Sends outgoing_;
  Receptions incoming_;
};

}  // namespace weft::sim
