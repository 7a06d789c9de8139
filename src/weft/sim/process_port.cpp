#include <algorithm>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/sim/mad_layer.hpp"

namespace weft::sim {
namespace {

/// What one process holds of a port: its agents, and perhaps the IsSM bit.
class ProcessPort final : public mad::Port {
 public:
  explicit ProcessPort(MadLayer& layer) : layer_(layer) {}
  ProcessPort(const ProcessPort&) = delete;
  ProcessPort& operator=(const ProcessPort&) = delete;

  ~ProcessPort() override {
    for (const mad::AgentId agent : agents_) layer_.unregister_agent(agent);
    if (is_sm_) layer_.set_is_sm(false);
  }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    Result<mad::AgentId> agent = layer_.register_agent(registration, receiver);
    if (agent) agents_.push_back(*agent);
    return agent;
  }

  void unregister_agent(mad::AgentId agent) override {
    if (std::erase(agents_, agent) != 0) layer_.unregister_agent(agent);
  }

  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override {
    mad::Address exact = to;
    if (to.remote_qp != mad::kSmpQp) {
      const auto own = layer_.endport().p_key_admitting(as_full_member(to.p_key));
      const bool is_smp = wire::is_smp(wire::decode<wire::MadHeader>(packet).mgmt_class());
      if (!own && !is_smp) return fail("the port is not in partition {}", partition_of(to.p_key));
      exact.p_key = own.value_or(PKey{});
    }
    return layer_.send(agent, exact, packet, {.timeout = response_wait});
  }

  bool has_rmpp() const override { return false; }

  Result<void> set_is_sm(bool is_sm) override {
    if (is_sm == is_sm_) return {};
    if (is_sm && layer_.is_sm()) return fail("another subnet manager is running on this port");
    is_sm_ = is_sm;
    layer_.set_is_sm(is_sm);
    return {};
  }

  mad::PortStatus status() const override {
    const DevicePort& port = layer_.endport();
    return {.gid = port.gid(),
            .number = port.number,
            .state = port.info.state(),
            .lid = port.info.lid(),
            .sm_lid = port.info.master_sm_lid(),
            .sm_sl = port.info.master_sm_sl()};
  }

 private:
  MadLayer& layer_;
  std::vector<mad::AgentId> agents_;
  bool is_sm_ = false;
};

}  // namespace

std::unique_ptr<mad::Port> open_port_on(MadLayer& layer) {
  return std::make_unique<ProcessPort>(layer);
}

}  // namespace weft::sim
