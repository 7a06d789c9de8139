// The bytes are placed by hand, as NVIDIA's headers have them.

#include "weft/wire/virtual_ports.hpp"

#include <gtest/gtest.h>

namespace weft::wire {
namespace {

using SmpBytes = std::array<std::uint8_t, kSmpDataSize>;

TEST(VirtualPorts, HaveTheirFlagsInByteFourOfVirtualizationInfo) {
  const auto info = decode<VirtualizationInfo>(SmpBytes{0, 16, 1, 8, 0xA0});
  EXPECT_EQ(std::tuple(info.vport_cap(), info.top_index(), info.enabled(), info.client_reregister(),
                       info.state_change()),
            std::tuple(16, 0x108, true, false, true));
}

TEST(VirtualPorts, HaveStateLidsAndGuidInVPortInfo) {
  const auto info =
      decode<VPortInfo>(SmpBytes{0x24, 1, 0, 0, 0, 0, 0, 0, 1, 2, 0, 7, 1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(std::tuple(info.state(), info.client_reregister(), info.lid_required(), info.lid(),
                       info.lid_by_index(), info.port_guid()),
            std::tuple(PortState::init, false, true, Lid(0x102), 7, Guid(0x0102'0304'0506'0708)));
}

TEST(VirtualPorts, HaveEvenIndexesInTheUpperHalfOfAByte) {
  const auto states = decode<VPortState>(SmpBytes{0x41, 0x12});
  EXPECT_EQ(std::tuple(states.entry(0), states.entry(1), states.entry(3)),
            std::tuple(PortState::active, PortState::down, PortState::init));
}

TEST(VirtualPorts, HaveTheTrapNumberAtTheEndOfTheNotice) {
  std::array<std::uint8_t, Notice::kSize> bytes{};
  bytes[13] = 9;
  bytes[23] = 5;
  bytes[62] = 0x04;
  bytes[63] = 0x78;
  const auto notice = decode<Notice>(bytes);
  const auto details = decode<VPortDetails>(notice.details());
  EXPECT_EQ(vport_trap_in(notice), VPortTrap::local_changes);
  EXPECT_EQ(std::pair(details.lid(), details.changed_index()), std::pair(Lid(9), VPortIndex{5}));
}

}  // namespace
}  // namespace weft::wire
