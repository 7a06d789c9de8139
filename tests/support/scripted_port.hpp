#pragma once

#include <map>
#include <utility>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/mad/port.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::test {

/// A port whose other end is the test: it keeps what is sent, and hands over whatever it is given.
class ScriptedPort final : public mad::Port {
 public:
  struct Sent {
    mad::Address to;
    std::vector<std::uint8_t> bytes;
    Duration response_wait;

    wire::RmppPacket packet() const { return wire::decode<wire::RmppPacket>(bytes); }
  };

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    registrations.push_back(registration);
    const mad::AgentId agent(registrations.size());
    receivers_[agent] = &receiver;
    return agent;
  }
  void unregister_agent(mad::AgentId agent) override { receivers_.erase(agent); }
  Result<void> send(mad::AgentId /*agent*/, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override {
    if (refuses) return fail("the port refuses");
    sent.push_back({to, {packet.begin(), packet.end()}, response_wait});
    return {};
  }
  bool has_rmpp() const override { return does_rmpp; }
  Result<void> set_is_sm(bool /*is_sm*/) override { return {}; }
  mad::PortStatus status() const override { return state; }

  /// The agent of that class, failing that any agent, or null.
  Receiver* receiver(wire::MgmtClass mgmt_class) const {
    for (const auto& [agent, receiver] : receivers_) {
      if (registrations[agent.value - 1].mgmt_class == mgmt_class) return receiver;
    }
    return receivers_.empty() ? nullptr : receivers_.begin()->second;
  }

  void inject(const mad::Address& from, wire::ByteSpan packet) const {
    if (Receiver* found = receiver(wire::decode<wire::MadHeader>(packet).mgmt_class())) {
      found->on_packet(from, packet);
    }
  }

  std::vector<Sent> take_sent() { return std::exchange(sent, {}); }

  std::vector<Sent> sent;
  std::vector<mad::Registration> registrations;
  mad::PortStatus state{.state = wire::PortState::active, .lid = Lid(9), .sm_lid = Lid(1)};
  bool refuses = false;
  bool does_rmpp = false;

 private:
  std::map<mad::AgentId, Receiver*> receivers_;
};

}  // namespace weft::test
