#include "weft/http/credentials.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "weft/base/text.hpp"

namespace weft::http {
namespace {

using namespace std::chrono_literals;

constexpr const char* kAda = "Basic YWRhOnNlc2FtZQ==";  // ada:sesame

struct Credentials : testing::Test {
  void TearDown() override { std::filesystem::remove(path); }
  void write(const std::string& text) const { std::ofstream(path) << text; }

  const std::string path = fmt::format("{}weft-users-{}", testing::TempDir(), getpid());
};

TEST_F(Credentials, AdmitOnlyTheRightPasswordOrToken) {
  const std::string token = make_token();
  write("\xEF\xBB\xBF# users\r\n\r\n  " + *line_for_password("ada", "sesame") +
        *line_for_token("robot", token));
  Doorkeeper keeper(path, 1ms, {});
  EXPECT_EQ(keeper.admit(kAda, "a").user, "ada");
  EXPECT_EQ(keeper.admit("Basic " + token, "a").user, "robot");
  for (const std::string& wrong :
       {std::string(), std::string("Basic "), std::string("Basic YWRhOg=="),
        "Basic " + token.substr(1), "Basic " + line_for_token("x", token)->substr(2)})
    EXPECT_EQ(keeper.admit(wrong, "a").user, "") << wrong;

  write(*line_for_password("ada", "changed"));
  EXPECT_EQ(keeper.admit(kAda, "a").user, "");
}

// Only a lower bound, which a busy machine cannot break.
TEST_F(Credentials, SlowWrongGuesses) {
  write(*line_for_token("robot", make_token()));
  Doorkeeper keeper(path, 20ms, {});
  const auto began = std::chrono::steady_clock::now();
  for (int guess = 0; guess < 5; ++guess) EXPECT_EQ(keeper.admit("Basic guess", "a").user, "");
  EXPECT_GE(std::chrono::steady_clock::now() - began, 100ms);
}

TEST_F(Credentials, InPlainTextAreRefusedWithTheirLine) {
  write("\nada sesame\n");
  std::vector<std::string> faults;
  Doorkeeper keeper(path, 1ms, [&](const std::string& why) { faults.push_back(why); });
  EXPECT_EQ(keeper.admit(kAda, "a").user, "");
  EXPECT_TRUE(keeper.admit(kAda, "a").is_out_of_order);
  ASSERT_EQ(faults.size(), 1U);
  EXPECT_TRUE(faults[0].starts_with(path + ":2: "));
}

}  // namespace
}  // namespace weft::http
