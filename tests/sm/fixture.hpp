#pragma once

#include <gtest/gtest.h>

#include "support/managed_fabric.hpp"
#include "support/sketch.hpp"
#include "support/soundness.hpp"

namespace weft::test {

using namespace std::chrono_literals;
using Outcome = sm::SweepReport::Outcome;

/// A small tree whose manager, on host0, has not started yet.
class OnSmallTree : public testing::Test, protected SmallTree, protected ManagedFabric {
 protected:
  OnSmallTree() : ManagedFabric(build()) {}

  void bring_up() {
    ASSERT_EQ(settle(), Outcome::up);
    ASSERT_TRUE(is_up(network, host.place));
  }

  /// Long enough for a light sweep, its timeouts, and the repair that follows.
  void wait_for_sweeps() {
    clock.run_for(30s);
    settle();
  }

  std::uint64_t sets() const {
    return network.statistics().sets_applied + network.statistics().sets_refused;
  }
  wire::PortState state_of(fabric::PortRef ref) const { return network.port_info(ref).state(); }
  std::string logged() const { return testing::PrintToString(host.log.lines); }

  /// Writes to the fabric from another host, as an administrator's tool would.
  template <class Attribute>
  void meddle(const wire::DirectedPath& from_host1, std::uint32_t modifier,
              const Attribute& value) {
    const auto port = network.open_port(host1);
    const auto client = mad::SmpClient::open(*port, clock).value();
    bool done = false;
    client->set(from_host1, modifier, value, [&](const auto& reply) { done = reply.has_value(); });
    ASSERT_TRUE(clock.run_until([&] { return done; }, 1s));
  }
};

}  // namespace weft::test
