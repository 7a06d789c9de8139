#pragma once

#include <cstdint>
#include <list>

#include "weft/mad/port.hpp"
#include "weft/wire/smp.hpp"

namespace weft::report {

/// A port that counts the answers that say Busy, which mad::SmpClient hides from its callers.
class BusyCounter final : public mad::Port {
 public:
  explicit BusyCounter(mad::Port& inner) : inner_(inner) {}

  std::uint64_t count() const { return count_; }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    return inner_.register_agent(registration, taps_.emplace_back(receiver, count_));
  }
  void unregister_agent(mad::AgentId agent) override { inner_.unregister_agent(agent); }
  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override {
    return inner_.send(agent, to, packet, response_wait);
  }
  bool has_rmpp() const override { return inner_.has_rmpp(); }
  Result<void> set_is_sm(bool is_sm) override { return inner_.set_is_sm(is_sm); }
  mad::PortStatus status() const override { return inner_.status(); }
  mad::PortStatus last_status() const override { return inner_.last_status(); }
  void when_lost(const LossHandler& handler) override { inner_.when_lost(handler); }

 private:
  class Tap final : public Receiver {
   public:
    Tap(Receiver& receiver, std::uint64_t& count) : receiver_(receiver), count_(count) {}

    void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
      if (packet.size() >= wire::MadHeader::kSize) {
        const auto status = static_cast<unsigned>(wire::decode<wire::MadHeader>(packet).status());
        if ((status & static_cast<unsigned>(wire::Status::busy)) != 0) ++count_;
      }
      receiver_.on_packet(from, packet);
    }
    void on_no_response(const wire::MadHeader& request) override {
      receiver_.on_no_response(request);
    }
    void on_unsent(const wire::MadHeader& request, const Error& why) override {
      receiver_.on_unsent(request, why);
    }
    void on_port_lost(const Error& why) override { receiver_.on_port_lost(why); }

   private:
    Receiver& receiver_;
    std::uint64_t& count_;
  };

  mad::Port& inner_;
  std::uint64_t count_ = 0;
  std::list<Tap> taps_;
};

}  // namespace weft::report
