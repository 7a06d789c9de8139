#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "weft/sim/network/network.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"
#include "weft/wire/smp.hpp"

namespace weft::sim {

using namespace std::chrono_literals;

/// Keeps all that an agent is given.
struct Inbox final : mad::Port::Receiver {
  struct Item {
    mad::Address from;
    std::vector<std::uint8_t> bytes;

    wire::Smp smp() const { return wire::decode<wire::Smp>(bytes); }
  };

  void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
    items.push_back({from, {packet.begin(), packet.end()}});
  }
  void on_no_response(const wire::MadHeader& request) override { timeouts.push_back(request); }

  std::vector<Item> items;
  std::vector<wire::MadHeader> timeouts;
};

/// alice[1] - [1]left[2] - [2]right[1] - [1]bob, with carol on right[3] and a second trunk on the
/// switches' ports 4. Each node's LID is its index plus one. SMPs are sent from alice.
class TestBench : public testing::Test {
 protected:
  static constexpr NodeIndex kAlice = 0, kLeft = 1, kRight = 2, kBob = 3, kCarol = 4;
  static constexpr wire::LinkRate kRate{wire::LinkWidth::x4, wire::LinkSpeed::hdr};

  static fabric::Topology cabling(wire::LinkRate rate = kRate);
  static Lid lid_of(NodeIndex node) { return Lid(node + 1); }
  static PortRef endport_of(NodeIndex node);
  static wire::DirectedPath path_to(NodeIndex node);
  static wire::Smp request(wire::Method method, wire::AttributeId attribute,
                           std::uint32_t modifier = 0, wire::ByteSpan data = {});

  explicit TestBench(const NetworkOptions& options = {}, wire::LinkRate rate = kRate);

  /// Sends an SMP with `m_key`, and waits a little for the reply.
  std::optional<wire::Smp> exchange(wire::Smp smp, Lid to = kPermissiveLid);
  std::optional<wire::Smp> ask(NodeIndex node, wire::Smp smp);

  template <class Attribute>
  Attribute get(NodeIndex node, std::uint32_t modifier = 0) {
    const wire::Smp reply = ask(node, request(wire::Method::get, Attribute::kId, modifier)).value();
    EXPECT_EQ(reply.smp_status(), wire::Status::ok);
    return wire::decode<Attribute>(reply.data());
  }

  template <class Attribute>
  wire::Status set(NodeIndex node, std::uint32_t modifier, const Attribute& value) {
    return ask(node, request(wire::Method::set, Attribute::kId, modifier, value.bytes))
        .value()
        .smp_status();
  }

  /// The port's PortInfo, fit to be sent back.
  wire::PortInfo settings(PortRef port) const;
  wire::Status set_port(PortRef port, const wire::PortInfo& info);
  wire::Status set_state(PortRef port, wire::PortState state);
  void set_p_keys(PortRef port, std::initializer_list<std::uint16_t> keys);
  /// The output ports for LIDs 1 and up.
  void set_routes(NodeIndex node, std::initializer_list<PortNumber> outputs);
  /// Routes, alice as the manager, and every link Active.
  void bring_up();

  VirtualScheduler scheduler;
  Network network;
  Inbox inbox;
  std::unique_ptr<mad::Port> alice = network.open_port({kAlice, 1});
  mad::AgentId agent = alice->register_agent({.mgmt_class = wire::MgmtClass::smp}, inbox).value();
  Secret m_key;
  std::uint32_t last_transaction = 0;
};

}  // namespace weft::sim
