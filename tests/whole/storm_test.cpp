// WEFT_STORM_SECONDS=3600 makes it an hour of virtual time.

#include <malloc.h>

#include "support/managed_fabric.hpp"
#include "support/soundness.hpp"
#include "whole/environment.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

/// A switch whose link flaps ten times a second, and which sends a trap every millisecond.
class Storm : mad::Port::Receiver {
 public:
  Storm(ManagedFabric& fabric, fabric::PortRef link)
      : fabric_(fabric),
        link_(link),
        port_(fabric.network.open_port({link.node, 0})),
        agent_(port_->register_agent({.mgmt_class = wire::MgmtClass::smp}, *this).value()) {}

  void rage_for(Duration duration) {
    for (const TimePoint end = fabric_.clock.now() + duration; fabric_.clock.now() < end;
         ++traps_) {
      if (traps_ % 100 == 0) fabric_.network.unlink(link_);
      if (traps_ % 100 == 50) fabric_.network.relink(link_);
      send_trap();
      fabric_.clock.run_for(1ms);
    }
  }

 private:
  void on_packet(const mad::Address& /*from*/, wire::ByteSpan /*packet*/) override {}
  void on_no_response(const wire::MadHeader& /*request*/) override {}

  void send_trap() {
    wire::Notice notice;
    notice.set_is_generic(true);
    notice.set_trap_number(wire::TrapNumber::link_state_changed);
    wire::Smp trap;
    trap.set_base_version(wire::kBaseVersion);
    trap.set_mgmt_class(wire::MgmtClass::smp);
    trap.set_class_version(wire::kSmpClassVersion);
    trap.set_method(wire::Method::trap);
    trap.set_transaction_id(traps_);
    trap.set_attribute_id(wire::Notice::kId);
    trap.set_data(notice.bytes);
    const Lid manager = fabric_.network.port_info(fabric_.host.place).lid();
    ASSERT_TRUE(
        port_->send(agent_, {.remote_lid = manager, .remote_qp = mad::kSmpQp}, trap.bytes, {}));
  }

  ManagedFabric& fabric_;
  fabric::PortRef link_;
  std::unique_ptr<mad::Port> port_;
  mad::AgentId agent_;
  std::uint64_t traps_ = 0;
};

TEST(TrapStorm, CostsAFewLinesAndNoMemoryAndDelaysNoOtherRepair) {
  ManagedFabric fabric("fat-tree:radix=8,leaves=8");
  ASSERT_EQ(fabric.settle(), sm::SweepReport::Outcome::up);
  const auto uplink = [&](const char* leaf) {
    return fabric::PortRef{fabric::find_node(fabric.topology, leaf).value(), 6};
  };
  const std::size_t lines = fabric.host.log.lines.size();

  Storm storm(fabric, uplink("leaf5"));
  storm.rage_for(25s);
  const std::size_t heap = mallinfo2().uordblks;
  storm.rage_for(std::chrono::seconds(from_environment("WEFT_STORM_SECONDS", 100)));
  EXPECT_LT(mallinfo2().uordblks, heap + 100'000);
  // Down three times, up twice, the blame when it returns once more, and the end of that.
  EXPECT_LE(fabric.host.log.lines.size() - lines, 7U)
      << testing::PrintToString(fabric.host.log.lines);

  const fabric::PortRef cut = uplink("leaf2");
  fabric.network.unlink(cut);
  storm.rage_for(3ms);
  EXPECT_EQ(std::ranges::count(fabric.network.device(cut.node).unicast_table, cut.number), 0);
}

}  // namespace
}  // namespace weft::test
