#pragma once

#include <optional>
#include <utility>

#include "weft/base/text.hpp"
#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::mad {

/// The part of a Port that knows whether its device has been removed, and tells its users.
class PortLoss {
 public:
  explicit PortLoss(Scheduler& scheduler) : timer_(scheduler) {}

  /// Fails once the port is lost.
  const Result<void>& check() const { return state_; }

  void set_handler(const Port::LossHandler& handler) { handler_ = handler; }

  /// `agents` is the port's own map from AgentId to something with a `receiver`.
  template <class Agents>
  void report(std::string_view port_name, const Agents& agents) {
    if (!state_) return;
    state_ = fail("{} has gone, as after a driver reload or a firmware reset", port_name);
    timer_.start({}, [this, &agents, why = state_.error()] {
      // Each call may unregister any agent.
      for (auto agent = agents.begin(); agent != agents.end();) {
        const AgentId told = agent->first;
        agent->second.receiver->on_port_lost(why);
        agent = agents.upper_bound(told);
      }
      if (const Port::LossHandler handler = std::exchange(handler_, nullptr)) handler(why);
    });
  }

 private:
  Result<void> state_;
  Port::LossHandler handler_;
  Timer timer_;
};

}  // namespace weft::mad
