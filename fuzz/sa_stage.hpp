#pragma once

// Where the SA's fuzzer plays an input, and the whole daemon as one such place.

#include <array>
#include <functional>
#include <memory>

#include "sa/administered_fabric.hpp"

namespace weft::fuzz {

inline constexpr Secret kManagementKey{0x6B65'7921'C0FF'EE11};
inline constexpr std::size_t kHosts = 8;
/// The hosts from 0 up that send. One of them acknowledges no segment.
inline constexpr std::size_t kSenders = 6;
inline constexpr std::size_t kHostWithoutRmpp = 2;

enum class Setup : std::uint8_t { plain, two_lids_a_port, hardened };
enum class Mishap : std::uint8_t { unlink, relink, reboot };

class Stage {
 public:
  virtual ~Stage() = default;

  virtual void send(std::size_t host, wire::ByteSpan packet, std::optional<Gid> source) = 0;
  virtual void befall(Mishap mishap, std::size_t host) = 0;
  virtual void restart_manager() = 0;
  virtual void run_for(Duration duration) = 0;

  std::function<void(std::size_t host, wire::ByteSpan packet)> on_packet;
};

/// The daemon on a simulated fabric with two tenants. Its first sweep takes as long as a thousand
/// requests do.
class LiveStage final : public Stage {
 public:
  explicit LiveStage(Setup setup, sm::Observer* observer = nullptr) {
    net.host.settings.m_key = kManagementKey;
    net.host.settings.lmc = setup == Setup::two_lids_a_port ? 1 : 0;
    net.host.observer = observer;
    net.host.policy = test::policy_of(net.two_tenants(),
                                      setup == Setup::hardened ? hardened() : policy::Options());
    net.start();
    for (std::size_t host = 0; host < kSenders; ++host) {
      mad::Registration registration{.mgmt_class = wire::MgmtClass::sa,
                                     .class_version = wire::kSaClassVersion,
                                     .port_rmpp = host != kHostWithoutRmpp};
      registration.methods.set(static_cast<std::size_t>(wire::Method::report));
      Sender& sender = senders_[host];
      sender.hear = [this, host](wire::ByteSpan packet) {
        if (on_packet) on_packet(host, packet);
      };
      sender.port = net.network.open_port(net.hosts[host]);
      sender.agent = sender.port->register_agent(registration, sender).value();
    }
  }

  void send(std::size_t host, wire::ByteSpan packet, std::optional<Gid> source) override {
    mad::Address to{.remote_lid = net.lid(net.hosts[0])};
    if (source)
      to.global = mad::GlobalRoute{.remote_gid = net.gid(net.hosts[0]), .local_gid = *source};
    const bool is_response = wire::is_response(wire::decode<wire::MadHeader>(packet));
    std::ignore = senders_[host].port->send(senders_[host].agent, to, packet,
                                            std::chrono::seconds(is_response ? 0 : 1));
  }

  void befall(Mishap mishap, std::size_t host) override {
    switch (mishap) {
      case Mishap::unlink: return net.network.unlink(net.hosts[host]);
      case Mishap::relink: return net.network.relink(net.hosts[host]);
      case Mishap::reboot: return net.network.reboot(net.hosts[host].node);
    }
  }

  void restart_manager() override {
    net.host.kill();
    net.start();
  }

  void run_for(Duration duration) override { net.clock.run_for(duration); }

  test::AdministeredFabric net;

 private:
  struct Sender final : mad::Port::Receiver {
    void on_packet(const mad::Address& /*from*/, wire::ByteSpan packet) override { hear(packet); }
    void on_no_response(const wire::MadHeader& /*request*/) override {}

    std::function<void(wire::ByteSpan)> hear;
    std::unique_ptr<mad::Port> port;
    mad::AgentId agent;
  };

  static policy::Options hardened() {
    policy::Options options;
    options.original_rates_only = options.restricts_untrusted = true;
    options.allows_untrusted_proxies = options.allows_aliases_from_functions = false;
    options.most_groups = options.most_services = options.most_subscriptions = 2;
    options.sa_requests_per_100_ms = 8;
    return options;
  }

  std::array<Sender, kSenders> senders_;
};

}  // namespace weft::fuzz
