#include "weft/http/server.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>
#include <filesystem>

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

}  // namespace
}  // namespace weft::http
