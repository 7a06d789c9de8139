#pragma once

#include <functional>
#include <map>
#include <memory>

#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::mad {

/// Zeroes every key in one MAD or segment: in its class header, and in its attribute or records.
void blank_keys(wire::MutableByteSpan packet);

/// Makes a pcap stream of MADs, with the keys blanked.
class CaptureWriter {
 public:
  using Sink = std::function<void(wire::ByteSpan)>;

  /// `since_1970` is the date that scheduler.now() stands for.
  CaptureWriter(const Scheduler& scheduler, Duration since_1970, Sink sink);

  /// `to` is the address as the sender has it.
  void write(const Address& to, std::uint32_t source_qp, wire::ByteSpan packet);

 private:
  const Scheduler& scheduler_;
  Duration clock_offset_;
  Sink sink_;
};

/// A port that also writes all that passes through it as a pcap stream, with the keys blanked.
/// The link and transport headers are made up from the addresses. Where the inner port does the
/// RMPP, the segments are made up too, and there are no ACKs.
class CapturingPort final : public Port {
 public:
  using Sink = CaptureWriter::Sink;

  /// `since_1970` is the date that scheduler.now() stands for.
  CapturingPort(Port& inner, const Scheduler& scheduler, Duration since_1970, Sink sink);
  ~CapturingPort() override;

  Result<AgentId> register_agent(const Registration& registration, Receiver& receiver) override;
  void unregister_agent(AgentId agent) override;
  Result<void> send(AgentId agent, const Address& to, wire::ByteSpan packet,
                    Duration response_wait) override;
  bool has_rmpp() const override { return inner_.has_rmpp(); }
  Result<void> set_is_sm(bool is_sm) override { return inner_.set_is_sm(is_sm); }
  PortStatus status() const override { return inner_.status(); }
  PortStatus last_status() const override { return inner_.last_status(); }
  void when_lost(const LossHandler& handler) override { inner_.when_lost(handler); }

 private:
  class Tap;
  enum class Direction { out, in };

  void record(Direction direction, const Address& address, wire::ByteSpan message, bool port_rmpp);
  void record_packet(Direction direction, Address address, wire::ByteSpan packet);

  Port& inner_;
  CaptureWriter writer_;
  std::map<AgentId, std::unique_ptr<Tap>> taps_;
};

}  // namespace weft::mad
