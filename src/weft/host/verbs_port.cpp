#include "weft/base/text.hpp"
#include "weft/host/queue_pair.hpp"
#include "weft/mad/agent_table.hpp"

namespace weft::host {
namespace {

class OpenVerbsPort final : public VerbsPort {
 public:
  Result<void> open(EventLoop& loop, const QueuePairOptions& options) {
    auto opened = QueuePair::open(loop, options, [this](const auto& from, wire::ByteSpan packet) {
      if (Receiver* receiver = agents_.receiver_of(packet)) receiver->on_packet(from, packet);
    });
    if (!opened) return fail(opened);
    queue_pair_ = std::move(*opened);
    return {};
  }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    if (wire::is_smp(registration.mgmt_class))
      return fail("SMPs need queue pair 0; use a UmadPort");
    return agents_.add(registration, receiver);
  }

  void unregister_agent(mad::AgentId agent) override { agents_.remove(agent); }

  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration /*response_wait*/) override {
    if (packet.size() > wire::kMadSize) return fail("{} bytes do not fit a MAD", packet.size());
    auto mad = wire::decode<wire::Layout<wire::kMadSize>>(packet);
    mad::AgentTable::stamp(agent, mad.bytes);
    return queue_pair_->send(to, mad.bytes);
  }

  bool has_rmpp() const override { return false; }
  Result<void> set_is_sm(bool) override { return fail("a subnet manager needs a UmadPort"); }
  mad::PortStatus status() const override { return queue_pair_->status(); }
  QueuePair& queue_pair() override { return *queue_pair_; }

 private:
  mad::AgentTable agents_;
  std::unique_ptr<QueuePair> queue_pair_;
};

}  // namespace

Result<std::unique_ptr<VerbsPort>> VerbsPort::open(EventLoop& loop,
                                                   const QueuePairOptions& options) {
  auto port = std::make_unique<OpenVerbsPort>();
  if (const auto opened = port->open(loop, options); !opened) return fail(opened);
  return port;
}

}  // namespace weft::host
