#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "weft/base/random.hpp"
#include "weft/base/text.hpp"
#include "weft/mad/agent_table.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::test {

/// Ports that reach each other by LID, with nothing between them but the faults asked for.
/// Like a verbs queue pair, they do no RMPP and never report silence.
class Loopback {
 public:
  struct Faults {
    double loss = 0;
    double duplication = 0;
    double reordering = 0;
    std::uint64_t seed = 1;
  };

  struct Datagram {
    std::array<std::uint8_t, wire::kMadSize> bytes;
    Lid from;
    Lid to;
  };

  class Port final : public mad::Port {
   public:
    Port(Loopback& loopback, Lid lid) : loopback_(loopback) {
      state = {.gid = {kDefaultSubnetPrefix, Guid(lid.value)},
               .state = wire::PortState::active,
               .lid = lid,
               .sm_lid = Lid(1)};
    }

    Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                        Receiver& receiver) override {
      return agents.add(registration, receiver);
    }
    void unregister_agent(mad::AgentId agent) override { agents.remove(agent); }
    Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                      Duration /*response_wait*/) override {
      assert(packet.size() == wire::kMadSize);
      Datagram datagram;
      datagram.from = state.lid;
      datagram.to = to.remote_lid;
      std::copy_n(packet.begin(), wire::kMadSize, datagram.bytes.begin());
      mad::AgentTable::stamp(agent, datagram.bytes);
      loopback_.carry(datagram);
      return {};
    }
    bool has_rmpp() const override { return false; }
    Result<void> set_is_sm(bool /*is_sm*/) override { return {}; }
    mad::PortStatus status() const override { return state; }

    mad::PortStatus state;
    mad::AgentTable agents;

   private:
    Loopback& loopback_;
  };

  static constexpr Duration kLatency = std::chrono::microseconds(1);
  static constexpr std::uint64_t kLongestDetourMicroseconds = 200;

  Loopback(mad::Scheduler& scheduler, std::size_t port_count, const Faults& faults)
      : scheduler_(scheduler), faults_(faults), random_(faults.seed), timer_(scheduler) {
    for (std::size_t i = 1; i <= port_count; ++i) ports_.emplace_back(*this, Lid(i));
  }
  Loopback(mad::Scheduler& scheduler, std::size_t port_count)
      : Loopback(scheduler, port_count, Faults{}) {}

  /// LIDs count from 1.
  Port& port(std::uint16_t lid) { return ports_[lid - 1]; }

  /// Sees each datagram as it is sent, and returns whether it may pass.
  std::function<bool(const Datagram&)> filter;

 private:
  void carry(const Datagram& datagram) {
    if (filter && !filter(datagram)) return;
    for (int copies = random_.chance(faults_.duplication) ? 2 : 1; copies > 0; --copies) {
      if (random_.chance(faults_.loss)) continue;
      if (random_.chance(faults_.reordering)) {
        const std::chrono::microseconds detour(random_.between(1, kLongestDetourMicroseconds));
        scheduler_.call_after(detour, [this, datagram] { deliver(datagram); });
        continue;
      }
      queue_.push_back(datagram);
      if (!timer_.running()) timer_.start(kLatency, [this] { deliver_queue(); });
    }
  }

  void deliver_queue() {
    batch_.swap(queue_);
    for (const Datagram& datagram : batch_) deliver(datagram);
    batch_.clear();
  }

  void deliver(const Datagram& datagram) {
    if (!datagram.to || datagram.to.value > ports_.size()) return;
    if (auto* receiver = port(datagram.to.value).agents.receiver_of(datagram.bytes)) {
      receiver->on_packet({.remote_lid = datagram.from}, datagram.bytes);
    }
  }

  mad::Scheduler& scheduler_;
  Faults faults_;
  Random random_;
  std::deque<Port> ports_;
  std::vector<Datagram> queue_;
  std::vector<Datagram> batch_;
  mad::Timer timer_;
};

inline std::vector<std::uint8_t> seeded_bytes(std::size_t size, std::uint64_t seed = 1) {
  Random random(seed);
  std::vector<std::uint8_t> bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.next());
  return bytes;
}

}  // namespace weft::test
