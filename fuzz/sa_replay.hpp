#pragma once

// The administrator alone. What its manager would tell it is recorded once, and played back.

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "sa_stage.hpp"
#include "support/scripted_port.hpp"

namespace weft::fuzz {

/// What the manager of a LiveStage publishes at its start, and after each mishap of each host.
class Recording final : private sm::Observer {
 public:
  using Event = std::function<void(sa::Administrator&)>;
  using Events = std::vector<Event>;

  explicit Recording(Setup setup) {
    LiveStage live(setup, this);
    at_start = std::exchange(heard_, {}).back();
    for (std::size_t host = 0; host < kHosts; ++host) {
      host_lids[host] = live.net.lid(live.net.hosts[host]);
      host_gids[host] = live.net.gid(live.net.hosts[host]);
      switch_lids[host] = live.net.lid(live.net.switches[host]);
    }
    for (std::size_t host = 1; host < kHosts; ++host) {
      for (const Mishap mishap : {Mishap::unlink, Mishap::relink, Mishap::reboot}) {
        live.befall(mishap, host);
        live.run_for(std::chrono::minutes(1));
        after[{mishap, host}] = std::exchange(heard_, {});
      }
    }
  }

  Event at_start;
  std::map<std::pair<Mishap, std::size_t>, Events> after;
  std::array<Lid, kHosts> host_lids;
  std::array<Gid, kHosts> host_gids;
  std::array<Lid, kHosts> switch_lids;

 private:
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override {
    heard_.emplace_back([subnet, policy = plan->policy](sa::Administrator& administrator) {
      administrator.publish(subnet, policy, kDefaultSubnetPrefix);
    });
  }
  void on_trap(Lid sender, const wire::Notice& notice) override {
    heard_.emplace_back(
        [=](sa::Administrator& administrator) { administrator.forward_trap(sender, notice); });
  }

  Events heard_;
};

class ReplayStage final : public Stage, private sa::Devices, private Log {
 public:
  explicit ReplayStage(const Recording& recording) : recording_(recording) {
    port_.state.lid = recording.host_lids[0];
    start({});
  }

  void send(std::size_t host, wire::ByteSpan packet, std::optional<Gid> source) override {
    mad::Address from{.remote_lid = recording_.host_lids[host]};
    if (source) from.global = mad::GlobalRoute{.remote_gid = *source};
    port_.inject(from, packet);
  }

  void befall(Mishap mishap, std::size_t host) override {
    play(recording_.after.at({mishap, host}));
  }

  void restart_manager() override {
    const fabric::MulticastLegacy legacy{.remembered = running_->groups.snapshot()};
    running_->administrator->withdraw();
    running_.reset();
    start(legacy);
  }

  void run_for(Duration duration) override {
    clock_.run_for(duration);
    while (!port_.sent.empty()) deliver(port_.take_sent());
  }

 private:
  struct Running {
    explicit Running(ReplayStage& stage)
        : faults(stage),
          storage(stage.store_, stage.clock_, faults),
          administrator(
              sa::Administrator::open(
                  {stage.port_, stage.clock_, stage, storage,
                   [&stage] { return seconds(stage.clock_.now().time_since_epoch()); }, stage})
                  .value()),
          groups(*administrator, stage.clock_, stage, faults) {}

    fabric::FaultLog faults;
    state::WriteBehind storage;
    std::unique_ptr<sa::Administrator> administrator;
    sa::GroupService groups;
    Lifetime lifetime;
  };

  void start(const fabric::MulticastLegacy& legacy) {
    running_ = std::make_unique<Running>(*this);
    running_->administrator->set_key(test::kSaKey);
    running_->groups.inherit(legacy);
    recording_.at_start(*running_->administrator);
  }

  void play(const Recording::Events& events) const {
    for (const Recording::Event& event : events) event(*running_->administrator);
  }

  void deliver(const std::vector<test::ScriptedPort::Sent>& packets) {
    std::map<std::pair<Lid, std::uint64_t>, wire::RmppPacket> last_segments;
    for (const auto& sent : packets) {
      const std::size_t host = std::ranges::find(recording_.host_lids, sent.to.remote_lid) -
                               recording_.host_lids.begin();
      on_packet(host, sent.bytes);
      const wire::RmppPacket packet = sent.packet();
      if (packet.active() && packet.rmpp_type() == wire::RmppType::data && host != kHostWithoutRmpp)
        last_segments[{sent.to.remote_lid, packet.transaction_id()}] = packet;
    }
    for (auto& [transfer, ack] : last_segments) {
      ack.set_method(
          static_cast<wire::Method>(static_cast<std::uint8_t>(ack.method()) ^ wire::kResponseBit));
      ack.set_rmpp_type(wire::RmppType::ack);
      ack.set_first(false);
      ack.set_last(false);
      ack.set_window_last(ack.segment() + 64);
      port_.inject({.remote_lid = transfer.first}, ack.bytes);
    }
  }

  /// Every attribute reads as zeros, but one node in eight is silent.
  void read(const Inventory& /*inventory*/, fabric::PortRef port, wire::AttributeId /*attribute*/,
            std::uint32_t /*modifier*/, OnReply on_reply) override {
    clock_.call_after({}, running_->lifetime.guard([port, on_reply = std::move(on_reply)] {
      if (port.node % 8 == 7) return on_reply(mad::failed(mad::Failure::Kind::timeout));
      const std::array<std::uint8_t, wire::kSmpDataSize> zeros{};
      on_reply(wire::ByteSpan(zeros));
    }));
  }
  void want_guids(const Place& /*port*/, std::uint8_t /*block*/,
                  const wire::GuidInfo& /*guids*/) override {}
  wire::SmInfo own_sm_info() const override { return {}; }
  bool is_trusted_manager(Guid /*port*/) const override { return false; }
  void write(Severity /*severity*/, std::string_view /*line*/) override {}

  const Recording& recording_;
  test::MemoryStore store_;
  sim::VirtualScheduler clock_;
  test::ScriptedPort port_;
  std::unique_ptr<Running> running_;
};

}  // namespace weft::fuzz
