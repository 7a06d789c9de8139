#include "weft/host/local_ports.hpp"

#include <gtest/gtest.h>

namespace weft::host {
namespace {

LocalPort made_up_port(std::string device, PortNumber number, int guid, bool infiniband,
                       bool link) {
  return {.device = std::move(device),
          .status = {.gid = {0, Guid(guid)}, .number = number},
          .is_infiniband = infiniband,
          .has_link = link};
}

std::string chosen(const PortChoice& choice) {
  const std::vector ports{
      made_up_port("mlx5_0", 1, 0xA, false, true), made_up_port("mlx5_1", 1, 0xB, true, false),
      made_up_port("mlx5_1", 2, 0xC, true, true), made_up_port("mlx5_2", 1, 0xD, true, true)};
  const auto port = choose_port(ports, choice);
  return port ? to_string(*port) : port.error().message;
}

TEST(LocalPorts, TheFirstInfinibandPortWithALinkThatFits) {
  EXPECT_EQ(chosen({}), "mlx5_1 port 2");
  EXPECT_EQ(chosen({.guid = Guid(0xD)}), "mlx5_2 port 1");
  EXPECT_EQ(chosen({.device = "mlx5_1"}), "mlx5_1 port 2");
  EXPECT_EQ(chosen({.number = 1}), "mlx5_2 port 1");
  EXPECT_EQ(chosen({.allow_ethernet = true}), "mlx5_0 port 1");
}

TEST(LocalPorts, EachRefusalHasACauseAndARemedy) {
  EXPECT_EQ(chosen({.guid = Guid(0xA)}),
            "only Ethernet runs on mlx5_0 port 1 (0x000000000000000a); choose an InfiniBand port, "
            "or change the link type");
  EXPECT_EQ(chosen({.guid = Guid(0xB)}),
            "there is no link on mlx5_1 port 1 (0x000000000000000b); check the cable and the port "
            "at its other end");
  EXPECT_TRUE(
      chosen({.device = "mlx4_0"})
          .starts_with("there is no port on device \"mlx4_0\"; choose one of mlx5_0 port 1"));
  EXPECT_TRUE(choose_port({}, {}).error().message.ends_with("'modprobe ib_umad'"));
}

TEST(LocalPorts, AFullMembershipIsPreferred) {
  const std::vector table{PKey(0x7FFF), PKey(5), PKey(0xFFFF)};
  EXPECT_EQ(p_key_index(table, kDefaultPartition), 2);
  EXPECT_EQ(p_key_index(table, PKey(0x8005)), 1);
  EXPECT_EQ(p_key_index(table, PKey(6)), std::nullopt);
}

TEST(LocalPorts, OneThatCannotHostAManagerComesLast) {
  const std::vector<LocalPort> ports{{.device = "mlx5_0", .has_link = true, .is_sm_disabled = true},
                                     {.device = "mlx5_1", .has_link = true}};
  EXPECT_EQ(choose_port(ports, {})->device, "mlx5_1");
  EXPECT_EQ(choose_port(ports, {.device = "mlx5_0"})->device, "mlx5_0");
}

TEST(LocalPorts, OnlyAManagerTakesAPortInInitBeforeAnActiveOne) {
  std::vector ports{made_up_port("mlx5_0", 1, 0xA, true, true),
                    made_up_port("mlx5_1", 1, 0xB, true, true)};
  ports[0].status.state = wire::PortState::init;
  ports[1].status.state = wire::PortState::active;
  EXPECT_EQ(choose_port(ports, {})->device, "mlx5_1");
  EXPECT_EQ(choose_port(ports, {.for_manager = true})->device, "mlx5_0");
}

TEST(LocalPorts, AManagerNeverTakesAVirtualFunction) {
  std::vector ports{made_up_port("mlx5_0", 1, 0xA, true, false),
                    made_up_port("mlx5_1", 1, 0xB, true, true)};
  ports[1].is_sm_disabled = true;
  EXPECT_EQ(choose_port(ports, {})->device, "mlx5_1");
  EXPECT_FALSE(choose_port(ports, {.for_manager = true}));
  EXPECT_TRUE(choose_port(ports, {.device = "mlx5_1", .for_manager = true})
                  .error()
                  .message.starts_with("mlx5_1 port 1 (0x000000000000000b) cannot host"));
}

TEST(LocalPorts, TheHalvesOfASplitPortArePairedByGuid) {
  std::vector ports{
      made_up_port("mlx5_0", 1, 0xA, true, true), made_up_port("mlx5_1", 1, 0xB, true, true),
      made_up_port("smi0", 1, 0xB, true, false), made_up_port("smi0", 2, 0xB, true, true),
      made_up_port("smi0", 3, 0xB, true, true)};
  ports[0].is_sm_disabled = ports[1].is_sm_disabled = true;
  const auto sides = [&](const PortChoice& choice) {
    const LocalPort port = choose_port(ports, choice).value();
    const PortName smps = port.smp_side.value();
    return to_string(port) + ", " + smps.device + " port " + std::to_string(smps.number);
  };
  EXPECT_EQ(sides({}), "mlx5_1 port 1, smi0 port 2");
  EXPECT_EQ(sides({.guid = Guid(0xB), .for_manager = true}), "mlx5_1 port 1, smi0 port 2");
  EXPECT_EQ(sides({.device = "smi0", .number = 3}), "mlx5_1 port 1, smi0 port 3");
  EXPECT_FALSE(choose_port(ports, {.device = "mlx5_0"})->smp_side);
}

}  // namespace
}  // namespace weft::host
