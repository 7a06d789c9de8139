#pragma once

// A port that alters the replies of one simulated device on their way to the manager.

#include <array>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/node_info.hpp"
#include "weft/wire/smp.hpp"

namespace weft::fuzz {

/// How one field of one attribute differs from what the device holds.
struct Lie {
  enum class Change : std::uint8_t { replace, flip, count_up, lose_reply };
  enum class Replies : std::uint8_t { all, to_gets, to_sets, every_other };

  wire::AttributeId attribute = 0;
  wire::Field field;  // of at most 64 bits
  std::uint64_t value = 0;
  Change change = Change::replace;
  Replies replies = Replies::all;
  /// The field is one of the MAD's header, such as the status.
  bool is_in_header = false;
  bool is_performance = false;
  /// If set, the lowest byte that the attribute modifier must have: a port, or a block.
  std::optional<std::uint8_t> modifier;
  /// That many such replies are true before the first false one.
  unsigned skips = 0;
  /// If set, how many are false.
  std::optional<unsigned> times;
};

inline std::string to_string(const Lie& lie) {
  constexpr std::array kChanges{"is", "has flipped", "counts up from", "is lost, not"};
  constexpr std::array kReplies{"all replies", "replies to Gets", "replies to Sets",
                                "every other reply"};
  return fmt::format("{} {:#06x}: {} (bit {}) {} {:#x} in {}{}, after {} true ones, {}",
                     lie.is_performance ? "PerfMgt" : "SMP", lie.attribute, lie.field.name,
                     lie.field.offset, kChanges.at(static_cast<std::size_t>(lie.change)), lie.value,
                     kReplies.at(static_cast<std::size_t>(lie.replies)),
                     lie.modifier ? fmt::format(" for modifier {}", *lie.modifier) : "", lie.skips,
                     lie.times ? count_of(*lie.times, "time") : "for ever");
}

/// The device itself does what it is told. Cables must not be moved.
class LyingPort final : public mad::Port {
 public:
  LyingPort(sim::Network& network, PortRef place, NodeIndex victim, const std::vector<Lie>& lies)
      : network_(network), place_(place), victim_(victim), port_(network.open_port(place)) {
    for (const Lie& lie : lies) tellings_.push_back({lie});
  }

  /// From now on each lie is told either for ever or not at all.
  void keep_only_lasting_lies() {
    std::erase_if(tellings_, [](const Telling& each) { return each.lie.times.has_value(); });
    for (Telling& each : tellings_) each.lie.skips = 0;
  }

  /// The node and port GUIDs that the victim has given as its own.
  const std::set<Guid>& claimed_guids() const { return claimed_guids_; }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override {
    Tap& tap = taps_.emplace_back(*this, receiver);
    const auto agent = port_->register_agent(registration, tap);
    if (agent) tap_of_[*agent] = &tap;
    return agent;
  }
  void unregister_agent(mad::AgentId agent) override { port_->unregister_agent(agent); }

  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override {
    const auto request = wire::decode<wire::Smp>(packet);
    if (response_wait != Duration::zero() && is_for_victim(to, request))
      tap_of_.at(agent)->asked[own_part_of_id(request)] = request.method();
    return port_->send(agent, to, packet, response_wait);
  }

  bool has_rmpp() const override { return port_->has_rmpp(); }
  Result<void> set_is_sm(bool is_sm) override { return port_->set_is_sm(is_sm); }
  mad::PortStatus status() const override { return port_->status(); }

 private:
  // SMPs and PerfMgt MADs have their attributes in the same place.
  static constexpr std::size_t kDataOffset = wire::Smp::Fields::data.offset;

  struct Telling {
    Lie lie;
    unsigned occasions = 0;
  };

  struct Tap final : Receiver {
    Tap(LyingPort& owner, Receiver& to) : port(owner), receiver(to) {}

    void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
      auto reply = wire::decode<wire::Smp>(packet);
      const auto request = asked.find(own_part_of_id(reply));
      if (reply.method() != wire::Method::get_response || request == asked.end())
        return receiver.on_packet(from, packet);
      const wire::Method method = asked.extract(request).mapped();
      if (port.alter(reply, method)) receiver.on_packet(from, reply.bytes);
    }
    void on_no_response(const wire::MadHeader& request) override {
      receiver.on_no_response(request);
    }

    LyingPort& port;
    Receiver& receiver;
    std::map<std::uint32_t, wire::Method> asked;  // of the victim
  };

  static std::uint32_t own_part_of_id(const wire::Smp& mad) {
    return static_cast<std::uint32_t>(mad.transaction_id());
  }

  bool is_for_victim(const mad::Address& to, const wire::Smp& request) const {
    const Topology& topology = network_.initial_topology();
    if (!request.is_directed()) {
      const PortNumber endport = topology.node(victim_).is_switch() ? 0 : 1;
      return request.mgmt_class() != wire::MgmtClass::sa &&
             network_.port_info({victim_, endport}).lid() == to.remote_lid;
    }
    PortRef at = place_;
    for (const PortNumber exit : request.initial_path().subspan(1, request.hop_count())) {
      if (!at || exit > topology.node(at.node).port_count) return false;
      at = topology.port({at.node, exit}).peer;
    }
    return at.node == victim_;
  }

  static bool concerns(const Lie& lie, const wire::Smp& reply, wire::Method method) {
    const bool is_set = method == wire::Method::set;
    return lie.attribute == reply.attribute_id() &&
           lie.is_performance != wire::is_smp(reply.mgmt_class()) &&
           lie.replies != (is_set ? Lie::Replies::to_gets : Lie::Replies::to_sets) &&
           (!lie.modifier || *lie.modifier == (reply.attribute_modifier() & 0xFFU));
  }

  /// Returns false if the reply is lost.
  bool alter(wire::Smp& reply, wire::Method method) {
    const wire::Smp truth = reply;
    for (auto& [lie, occasions] : tellings_) {
      if (!concerns(lie, truth, method) || occasions++ < lie.skips) continue;
      const unsigned told = occasions - lie.skips - 1;
      if ((lie.times && told >= *lie.times) ||
          (lie.replies == Lie::Replies::every_other && told % 2 == 1))
        continue;
      if (lie.change == Lie::Change::lose_reply) return false;
      const std::size_t offset = lie.field.offset + (lie.is_in_header ? 0 : kDataOffset);
      std::uint64_t value = lie.value;
      if (lie.change == Lie::Change::count_up) value += told;
      if (lie.change == Lie::Change::flip)
        value ^= wire::read_bits(reply.bytes.data(), offset, lie.field.width);
      wire::write_bits(reply.bytes.data(), offset, lie.field.width, value);
    }
    if (wire::is_smp(truth.mgmt_class()) && truth.attribute_id() == wire::NodeInfo::kId) {
      const auto info = wire::decode<wire::NodeInfo>(reply.data());
      claimed_guids_.insert({info.node_guid(), info.port_guid()});
    }
    return true;
  }

  sim::Network& network_;
  PortRef place_;
  NodeIndex victim_;
  std::vector<Telling> tellings_;
  std::set<Guid> claimed_guids_;
  std::list<Tap> taps_;
  std::map<mad::AgentId, Tap*> tap_of_;
  std::unique_ptr<mad::Port> port_;
};

}  // namespace weft::fuzz
