#include "weft/http/server.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstdlib>
#include <deque>
#include <filesystem>
#include <thread>

#include "weft/http/client.hpp"

namespace weft::http {
namespace {

TEST(ControlSocket, IdleClientsCannotLockIt) {
  std::string folder = testing::TempDir() + "weft-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto server = Server::for_owner(listen_in(folder).value(), [](const console::Request&) {
                        return console::Answer{.body = console::Body("here")};
                      }).value();
  std::deque<Descriptor> idle;
  for (int round = 0; round < 12; ++round) {
    for (int i = 0; i < 16; ++i) idle.push_back(connect_in(folder).value());
    std::string body;
    EXPECT_TRUE(ask_manager(folder, {"GET", "/"}, [&](std::string_view piece) { body += piece; }));
    EXPECT_EQ(body, "here");
  }
  std::filesystem::remove_all(folder);
}

TEST(ControlSocket, AnAnswerThatIsCutShortIsAFailure) {
  std::string folder = testing::TempDir() + "weft-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  for (const std::string whole :
       {"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nhere",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhere\r\n0\r\n"}) {
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      const Descriptor listener = listen_in(folder).value();
      const std::jthread manager([&] {
        pollfd waiting{listener.get(), POLLIN, 0};
        poll(&waiting, 1, -1);
        const Descriptor client(accept(listener.get(), nullptr, nullptr));
        std::array<char, 256> request{};
        recv(client.get(), request.data(), request.size(), 0);
        send(client.get(), whole.data(), size, 0);
      });
      EXPECT_EQ(ask_manager(folder, {"GET", "/"}, [](std::string_view) {}).has_value(),
                size == whole.size())
          << size;
    }
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace weft::http
