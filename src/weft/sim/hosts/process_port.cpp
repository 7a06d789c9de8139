#include <map>
#include <memory>

#include "weft/base/text.hpp"
#include "weft/mad/port_loss.hpp"
#include "weft/sim/hosts/mad_layer.hpp"

namespace weft::sim {
namespace {

class ReceiverAdapter final : public MadLayer::Receiver {
 public:
  explicit ReceiverAdapter(mad::Port::Receiver& receiver) : receiver_(receiver) {}

  void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
    receiver_.on_packet(from, packet);
  }
  void on_timeout(const mad::Address& /*to*/, const wire::MadHeader& request) override {
    receiver_.on_no_response(request);
  }

 private:
  mad::Port::Receiver& receiver_;
};

/// What one process holds of a port: its agents, and perhaps the IsSM bit.
class ProcessPort final : public mad::Port {
 public:
  explicit ProcessPort(MadLayer& layer)
      : layer_(layer), loss_(layer.scheduler()), file_(layer, [this] { on_removal(); }) {}
  ProcessPort(const ProcessPort&) = delete;
  ProcessPort& operator=(const ProcessPort&) = delete;
  ~ProcessPort() override { leave_layer(); }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    if (!loss_.check()) return fail(loss_.check());
    auto adapter = std::make_unique<ReceiverAdapter>(receiver);
    Result<mad::AgentId> agent = layer_.register_agent(registration, *adapter);
    if (agent) agents_[*agent] = {&receiver, std::move(adapter)};
    return agent;
  }

  void unregister_agent(mad::AgentId agent) override {
    if (agents_.erase(agent) != 0) layer_.unregister_agent(agent);
  }

  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override {
    if (!loss_.check()) return loss_.check();
    if (!agents_.contains(agent)) return fail("the agent is not registered");
    const auto header = wire::decode<wire::RmppHeader>(packet);
    const auto own = layer_.endport().p_key_admitting(as_full_member(to.p_key));
    if (!own && !wire::is_smp(header.mgmt_class())) {
      return fail("the port is not in partition {}", partition_of(to.p_key));
    }
    mad::Address exact = to;
    exact.p_key = own.value_or(PKey{});
    const mad::Registration& sender = layer_.registration_of(agent);
    const bool is_rmpp =
        wire::layout_of(header.mgmt_class()).has_rmpp && header.active() && sender.port_rmpp;
    return layer_.send(agent, exact, packet, {response_wait, is_rmpp ? sender.rmpp_retries : 0});
  }

  bool has_rmpp() const override { return true; }

  Result<void> set_is_sm(bool is_sm) override {
    if (is_sm == is_sm_) return {};
    if (!loss_.check()) return loss_.check();
    if (is_sm && layer_.is_sm()) return fail("another subnet manager is running on this port");
    is_sm_ = is_sm;
    layer_.set_is_sm(is_sm);
    return {};
  }

  mad::PortStatus status() const override {
    const DevicePort& port = layer_.endport();
    return {.gid = port.gid(),
            .number = port.number,
            .state = loss_.check() ? port.info.state() : wire::PortState::down,
            .lid = port.info.lid(),
            .sm_lid = port.info.master_sm_lid(),
            .sm_sl = port.info.master_sm_sl()};
  }

  void when_lost(const LossHandler& handler) override { loss_.set_handler(handler); }

 private:
  struct Agent {
    Receiver* receiver = nullptr;
    std::unique_ptr<ReceiverAdapter> adapter;
  };

  void leave_layer() {
    for (const auto& [id, agent] : agents_) layer_.unregister_agent(id);
    if (std::exchange(is_sm_, false)) layer_.set_is_sm(false);
  }

  void on_removal() {
    leave_layer();
    loss_.report("the local port", agents_);
  }

  MadLayer& layer_;
  std::map<mad::AgentId, Agent> agents_;
  bool is_sm_ = false;
  mad::PortLoss loss_;
  MadLayer::OpenFile file_;
};

}  // namespace

std::unique_ptr<mad::Port> open_port_on(MadLayer& layer) {
  return std::make_unique<ProcessPort>(layer);
}

}  // namespace weft::sim
