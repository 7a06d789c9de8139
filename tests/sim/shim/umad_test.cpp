// Runs on a host whose port 1 is Active, with the P_Keys 0xffff and 0x8005, and has no manager.
// Its agents talk to each other through the port's loopback.

#include <endian.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <vector>

#include "weft/serve/protocol.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft {
namespace {

using wire::Method;

constexpr const char* kDevice = "weftsim0";
constexpr const char* kPortFolder = "/sys/class/infiniband/weftsim0/ports/1/";
constexpr int kSaClass = 3;
constexpr int kLongWaitMs = 60'000;

unsigned port_number(const std::string& file) {
  std::string text;
  std::ifstream(kPortFolder + file) >> text;
  return std::stoul(text, nullptr, 0);
}

struct Message {
  explicit Message(int size = 256) : length(size), storage(8 + (size / 8) + 1) {}

  Message(Method method, std::uint64_t transaction, int size = 256) : Message(size) {
    mad().set_base_version(1);
    mad().set_mgmt_class(wire::MgmtClass::sa);
    mad().set_class_version(2);
    mad().set_method(method);
    mad().set_transaction_id(transaction);
    mad().set_active(size > 256);
    static const unsigned own_lid = port_number("lid");
    umad_set_addr(umad(), static_cast<int>(own_lid), 1, 0, 0);
  }

  ib_user_mad_t* umad() { return reinterpret_cast<ib_user_mad_t*>(storage.data()); }
  wire::RmppHeader& mad() { return *reinterpret_cast<wire::RmppHeader*>(&storage[8]); }

  int length;
  std::vector<std::uint64_t> storage;
};

struct Agent {
  explicit Agent(bool serves, std::uint32_t flags = 0) {
    umad_reg_attr attributes{
        .mgmt_class = kSaClass, .mgmt_class_version = 2, .flags = flags, .rmpp_version = 1};
    attributes.method_mask[0] = serves ? ~std::uint64_t{0} : 0;
    error = umad_register2(port, &attributes, &id);
  }
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() { umad_close_port(port); }

  /// These return 0 or an errno value.
  int send(Message message, int timeout_ms = 0, int retries = 0) const {
    return umad_send(port, id, message.umad(), message.length, timeout_ms, retries) == 0 ? 0
                                                                                         : errno;
  }
  int receive(Message& message, int wait_ms = kLongWaitMs) const {
    return umad_recv(port, message.umad(), &message.length, wait_ms) >= 0 ? 0 : errno;
  }

  int port = umad_open_port(kDevice, 1);
  std::uint32_t id = 0;
  int error = 0;
};

int connect_to_server() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof address.sun_path, "%s",
                std::getenv(serve::kSocketVariable));
  const int raw = socket(AF_UNIX, SOCK_STREAM, 0);
  EXPECT_EQ(connect(raw, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  return raw;
}

void expect_service() {
  const Agent client(false);
  Message got;
  ASSERT_EQ(client.send({Method::get, 1}, kLongWaitMs), 0);
  ASSERT_EQ(client.receive(got), 0);
  EXPECT_EQ(got.mad().status(), wire::Status::unsupported_attribute);
}

TEST(Umad, RegistrationHasTheKernelsLimits) {
  const Agent server(true);
  EXPECT_EQ(server.error, 0);
  EXPECT_EQ(Agent(true).error, EINVAL);
  EXPECT_EQ(Agent(false, 0x80).error, EINVAL);
  EXPECT_LT(umad_register(server.port, 4, 1, 1, nullptr), 0) << "the class has no RMPP";
  for (int id = 1; id < 32; ++id) EXPECT_EQ(umad_register(server.port, 4, 1, 0, nullptr), id);
  EXPECT_LT(umad_register(server.port, 4, 1, 0, nullptr), 0);
  EXPECT_EQ(umad_unregister(server.port, server.id), 0);
  EXPECT_EQ(server.send({Method::get, 1}), EINVAL);
  EXPECT_EQ(Agent(true).error, 0);
}

TEST(Umad, ATimeoutIsReadBackAfterTheRetries) {
  const Agent server(true);
  const Agent client(false);
  ASSERT_EQ(client.send({Method::get, 1}, kLongWaitMs), 0);
  EXPECT_EQ(client.send({Method::get, 1}, kLongWaitMs), EINVAL);
  ASSERT_EQ(client.send({Method::get, 2}, 5, 2), 0);
  Message got;
  ASSERT_EQ(client.receive(got), 0);
  EXPECT_EQ(umad_status(got.umad()), ETIMEDOUT);
  EXPECT_EQ(got.length, 24);
  EXPECT_EQ(got.umad()->length, 0U);
  EXPECT_GT(got.mad().transaction_id(), 0xFFFF'FFFFU);
  for (const std::uint32_t transaction : {1, 2, 2, 2}) {
    Message copy;
    ASSERT_EQ(server.receive(copy), 0);
    EXPECT_EQ(static_cast<std::uint32_t>(copy.mad().transaction_id()), transaction);
  }
}

TEST(Umad, AShortBufferLearnsTheLengthAndLosesNothing) {
  const Agent server(true);
  const Agent client(false);
  Message table(Method::set, 1, 3'000'000);
  for (std::size_t i = 16; i + 1 < table.storage.size(); ++i) table.storage[i] = i;
  ASSERT_EQ(client.send(table), 0);

  Message tiny(100);
  EXPECT_EQ(server.receive(tiny), EINVAL);
  Message first;
  EXPECT_EQ(server.receive(first), ENOSPC);
  ASSERT_EQ(first.length, table.length);
  Message whole(first.length);
  ASSERT_EQ(server.receive(whole), 0);
  EXPECT_TRUE(std::equal(&whole.storage[16], &whole.storage.back(), &table.storage[16]));
}

TEST(Umad, UserRmppSeesSegments) {
  const Agent server(true, UMAD_USER_RMPP);
  const Agent client(false);
  ASSERT_EQ(client.send({Method::set, 1, 56 + 102'400}), 0);
  Message got;
  ASSERT_EQ(server.receive(got), 0);
  EXPECT_EQ(got.length, 256);
  EXPECT_EQ(got.mad().payload_length(), 112'640U);
}

TEST(Umad, PKeyIndexAndGrhArrive) {
  const Agent server(true);
  const Agent client(false);
  umad_port_t port{};
  ASSERT_EQ(umad_get_port(kDevice, 1, &port), 0);
  ib_mad_addr_t global{.traffic_class = 8, .flow_label = 77};
  global.ib_gid.global = {port.gid_prefix, port.port_guid};
  umad_release_port(&port);
  Message sent(Method::get, 1);
  umad_set_pkey(sent.umad(), 1);
  umad_set_grh(sent.umad(), &global);
  ASSERT_EQ(client.send(sent), 0);

  Message got;
  ASSERT_EQ(server.receive(got), 0);
  const ib_mad_addr_t& from = got.umad()->addr;
  EXPECT_EQ(from.pkey_index, 1);
  EXPECT_EQ(from.grh_present, 1);
  EXPECT_EQ(from.traffic_class, 8);
  EXPECT_EQ(be32toh(from.flow_label), 77U);
  EXPECT_EQ(std::memcmp(from.gid, global.gid, sizeof global.gid), 0);
}

TEST(Umad, ADirectedRouteMustStartAtTheLocalPort) {
  const Agent client(false);
  Message smp(Method::get, 1);
  smp.mad().set_mgmt_class(wire::MgmtClass::directed_smp);
  smp.mad().set_class_specific(1);
  auto* bytes = static_cast<std::uint8_t*>(umad_get_mad(smp.umad()));
  std::memset(bytes + 32, 0xFF, 4);
  bytes[129] = 2;
  EXPECT_EQ(client.send(smp), EINVAL);
  bytes[129] = 1;
  EXPECT_EQ(client.send(smp), 0);
}

TEST(Umad, EpollSeesExactlyTheWaitingMessagesAlsoOnACopy) {
  const Agent server(true);
  const Agent client(false);
  const int copy = fcntl(server.port, F_DUPFD, 500);
  const int epoll = epoll_create1(0);
  epoll_event event{.events = EPOLLIN};
  ASSERT_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, copy, &event), 0);
  constexpr std::uint32_t kBurst = 3000;
  for (std::uint32_t i = 0; i < kBurst; ++i) ASSERT_EQ(client.send({Method::send, i}), 0);
  for (std::uint32_t i = 0; i < kBurst; ++i) {
    ASSERT_EQ(epoll_wait(epoll, &event, 1, kLongWaitMs), 1);
    Message got;
    ASSERT_GE(umad_recv(copy, got.umad(), &got.length, 0), 0);
    ASSERT_EQ(static_cast<std::uint32_t>(got.mad().transaction_id()), i);
  }
  EXPECT_EQ(epoll_wait(epoll, &event, 1, 0), 0);
  Message none;
  EXPECT_EQ(server.receive(none, 0), EAGAIN);
  close(epoll);
  close(copy);
}

TEST(Tree, PathsResolveWithinItAndNoneIsALink) {
  const char* roundabout = "/sys/class/infiniband/weftsim0/ports/../node_desc";
  const char* plain = "/sys/class/infiniband/weftsim0/node_desc";
  std::array<char, PATH_MAX> buffer{};
  EXPECT_STREQ(realpath(roundabout, buffer.data()), plain);
  for (const auto& [given, wanted] : {std::pair(roundabout, plain), std::pair("/sys/.", "/sys")}) {
    const std::unique_ptr<char, void (*)(void*)> allocated(realpath(given, nullptr), std::free);
    EXPECT_STREQ(allocated.get(), wanted);
  }
  EXPECT_EQ(realpath("/sys/class/infiniband/mlx5_0", buffer.data()), nullptr);
  EXPECT_EQ(errno, ENOENT);
  EXPECT_EQ(readlink(plain, buffer.data(), buffer.size()), -1);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_EQ(readlinkat(AT_FDCWD, "/dev/infiniband/umad0", buffer.data(), buffer.size()), -1);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_GT(readlink("/proc/self/exe", buffer.data(), buffer.size()), 0);
}

TEST(Issm, IsHeldByOneAtATime) {
  constexpr unsigned kIsSm = 2;
  const char* path = "/dev/infiniband/issm0";
  const int held = open(path, O_RDWR);
  EXPECT_EQ(port_number("cap_mask") & kIsSm, kIsSm);
  EXPECT_EQ(open(path, O_RDWR | O_NONBLOCK), -1);
  EXPECT_EQ(errno, EAGAIN);
  const pid_t waiter = fork();
  if (waiter == 0) {
    close(held);
    _exit(open(path, O_RDWR) >= 0 ? 0 : 1);
  }
  int status = 0;
  usleep(20'000);
  EXPECT_EQ(waitpid(waiter, &status, WNOHANG), 0);
  close(held);
  ASSERT_EQ(waitpid(waiter, &status, 0), waiter);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(port_number("cap_mask") & kIsSm, 0U);
}

TEST(Server, OutlivesClientsThatSendGarbageOrStall) {
  const serve::FrameHeader huge{.kind = serve::FrameKind::act, .size = 0xFFFF'FFFF};
  const serve::FrameHeader misplaced{.kind = serve::FrameKind::bell};
  const serve::FrameHeader foreign{.protocol = 0x2054'4547};
  for (const serve::FrameHeader& frame : {huge, misplaced, foreign}) {
    const int raw = connect_to_server();
    ASSERT_EQ(write(raw, &frame, sizeof frame), static_cast<ssize_t>(sizeof frame));
    char byte = 0;
    EXPECT_EQ(read(raw, &byte, 1), 0) << "it is hung up on";
    close(raw);
  }
  const int halfway = connect_to_server();
  ASSERT_EQ(write(halfway, &huge, 5), 5);
  const Agent never_reads(false);
  for (std::uint32_t i = 0; i < 5000; ++i)
    ASSERT_EQ(never_reads.send({Method::get, i}, kLongWaitMs), 0);
  expect_service();
  close(halfway);
}

/// Attaches, leaves a request waiting, says so, and stays.
[[noreturn]] void be_a_client(int report) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int port = open("/dev/infiniband/umad0", O_RDWR);
  umad_reg_attr attributes{.mgmt_class = kSaClass, .mgmt_class_version = 2};
  std::uint32_t agent = 0;
  Message unanswered(Method::get_table, 1);
  Message answered(Method::get, 2);
  const bool is_served = umad_register2(port, &attributes, &agent) == 0 &&
                         umad_send(port, agent, unanswered.umad(), 256, 10 * kLongWaitMs, 0) == 0 &&
                         umad_send(port, agent, answered.umad(), 256, kLongWaitMs, 0) == 0 &&
                         umad_recv(port, answered.umad(), &answered.length, kLongWaitMs) == 0;
  if (write(report, &is_served, 1) == 1) pause();
  _exit(1);
}

TEST(Server, TakesAThousandClientsAtOnce) {
  expect_service();
  std::array<int, 2> reports{};
  ASSERT_EQ(pipe(reports.data()), 0);
  std::vector<pid_t> clients;
  while (clients.size() < 1000) {
    const pid_t client = fork();
    ASSERT_GE(client, 0);
    if (client == 0) be_a_client(reports[1]);
    clients.push_back(client);
  }
  for (std::size_t i = 0; i < clients.size(); ++i) {
    bool is_served = false;
    ASSERT_TRUE(read(reports[0], &is_served, 1) == 1 && is_served);
  }
  for (const pid_t client : clients) kill(client, SIGKILL);
  for (const pid_t client : clients) waitpid(client, nullptr, 0);
  expect_service();
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  if (access(weft::kPortFolder, F_OK) != 0) {
    std::fputs("This runs only under 'weft sim exec'.\n", stderr);
    return 2;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
