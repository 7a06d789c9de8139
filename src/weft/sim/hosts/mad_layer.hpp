#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sim/devices/traps.hpp"
#include "weft/sim/hosts/kernel_rmpp.hpp"
#include "weft/sim/network/transport.hpp"

namespace weft::sim {

/// What Linux's MAD layer does for one endport, for every program that has opened it.
/// An Address's P_Key is here the very entry of the port's table, membership bit included.
class MadLayer final : private KernelRmpp::Owner {
 public:
  /// An agent with this many requests outstanding can send no more.
  static constexpr std::size_t kMaxRequests = 200'000;

  class Receiver {
   public:
    virtual void on_packet(const mad::Address& from, wire::ByteSpan packet) = 0;
    virtual void on_timeout(const mad::Address& to, const wire::MadHeader& request) = 0;
    /// The port's state, addresses or P_Keys may have changed. This must not call the layer.
    virtual void on_port_event(bool /*reregister*/) {}

   protected:
    ~Receiver() = default;
  };

  /// Stands for a program's open descriptor. `on_removal` runs if the device is removed while this
  /// lives, and may destroy it.
  class OpenFile {
   public:
    OpenFile(MadLayer& layer, mad::Task on_removal) : layer_(layer), number_(++layer.last_file_) {
      layer_.files_[number_] = std::move(on_removal);
    }
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile() { layer_.files_.erase(number_); }

   private:
    MadLayer& layer_;
    std::uint64_t number_;
  };

  /// See NetworkOptions::limits_requests.
  MadLayer(DevicePort& endport, mad::Scheduler& scheduler, Transport& transport, Traps& traps,
           bool limits_requests);

  const DevicePort& endport() const { return endport_; }
  mad::Scheduler& scheduler() { return scheduler_; }

  /// Ends every OpenFile. The kernel's own agents stay, as they come back with the driver.
  void remove_device();

  /// Class 0 makes an agent that only sends requests.
  Result<mad::AgentId> register_agent(const mad::Registration& registration, Receiver& receiver);
  void unregister_agent(mad::AgentId agent);
  const mad::Registration& registration_of(mad::AgentId id) const {
    return agents_.at(id).registration;
  }

  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan message,
                    Patience patience);

  /// Returns false if the packet is for no agent.
  bool receive(const Packet& packet);

  void announce_port_event(bool reregister);

  bool is_sm() const { return endport_.info.has(wire::capability::kIsSm); }
  void set_is_sm(bool is_sm);

  std::size_t agent_count() const { return agents_.size(); }
  std::size_t transaction_count() const {
    return requests_.size() + held_back_.size() + rmpp_.transfer_count();
  }

 private:
  struct RequestKey {
    std::uint64_t transaction_id = 0;
    wire::MgmtClass mgmt_class{};

    friend bool operator==(const RequestKey&, const RequestKey&) = default;
  };

  struct RequestHash {
    std::size_t operator()(const RequestKey& key) const { return mix_bits(key.transaction_id); }
  };

  struct Request {
    mad::AgentId agent;
    Packet packet;
    Patience patience;
    bool is_limited = false;  // it counts against its agent's limit
  };

  struct Agent {
    mad::Registration registration;
    Receiver* receiver = nullptr;
    std::size_t requests = 0;          // sent, and awaiting a response
    std::size_t limited_requests = 0;  // among those
    std::deque<Request> backlog;
  };

  using Deadlines = std::multimap<TimePoint, Request>;

  static RequestKey key_of(const wire::Smp& mad) {
    return {mad.transaction_id(), mad.mgmt_class()};
  }

  Result<Packet> make_packet(mad::AgentId agent, const mad::Address& to,
                             wire::ByteSpan message) const;
  mad::AgentId agent_for(const wire::Smp& mad) const;
  void on_sent(mad::AgentId agent, const Packet& first, Duration timeout) override;
  void on_unacknowledged(mad::AgentId agent, const Packet& first) override;
  bool expects(const Packet& response) const override;
  void on_message(mad::AgentId agent, const Packet& first, wire::ByteSpan message) override;
  void send_backlog(mad::AgentId agent);
  void await_response(const Request& request);
  Deadlines::iterator forget_request(Deadlines::iterator request);
  void arm_timer();
  void expire_requests();

  DevicePort& endport_;
  mad::Scheduler& scheduler_;
  Transport& transport_;
  Traps& traps_;
  bool limits_requests_;
  std::map<mad::AgentId, Agent> agents_;
  std::uint32_t last_agent_ = 0;
  std::map<std::uint64_t, mad::Task> files_;
  std::uint64_t last_file_ = 0;
  Deadlines deadlines_;
  tsl::robin_map<RequestKey, Deadlines::iterator, RequestHash> requests_;
  tsl::robin_set<RequestKey, RequestHash> held_back_;  // in any backlog
  TimePoint timer_due_;
  mad::Timer timer_;
  KernelRmpp rmpp_;
};

/// A mad::Port on `layer`, which must outlive it. Destroying it is like the death of a process.
std::unique_ptr<mad::Port> open_port_on(MadLayer& layer);

}  // namespace weft::sim
