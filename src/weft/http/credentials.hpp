#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "weft/base/result.hpp"

namespace weft::http {

/// One line of the file of users: "NAME HASH". A hash of a password is libsodium's Argon2id string,
/// and one of a token is "token:" and its BLAKE2b in hexadecimal.
struct Credential {
  std::string user;
  std::string hash;
};

Result<std::vector<Credential>> read_credentials(const std::string& path);

/// These give the line for the file.
Result<std::string> line_for_password(std::string_view user, std::string_view password);
Result<std::string> line_for_token(std::string_view user, std::string_view token);
std::string make_token();

/// Checks the Authorization header of each request. Any thread may call it, and it may block.
class Doorkeeper {
 public:
  struct Verdict {
    std::string user;  // empty if it is refused
    bool must_wait = false;
    bool is_out_of_order = false;  // the file is at fault
  };

  /// Hears once of each fault in the file.
  using OnFault = std::function<void(const std::string&)>;

  /// The file is read for each request, so a line that is deleted counts at once. While it is at
  /// fault, nobody is admitted. An address gets one wrong guess in each `penalty`.
  Doorkeeper(std::string path, std::chrono::milliseconds penalty, OnFault on_fault)
      : path_(std::move(path)), penalty_(penalty), on_fault_(std::move(on_fault)) {}

  Verdict admit(std::string_view authorization, const std::string& address);

 private:
  using Clock = std::chrono::steady_clock;

  std::string find_user(std::span<const Credential> users, std::string_view secret);

  std::string path_;
  std::chrono::milliseconds penalty_;
  OnFault on_fault_;
  std::mutex mutex_;
  std::string last_fault_;
  std::map<std::string, Clock::time_point> barred_until_;  // by address
  /// Argon2id is slow on purpose, so what has passed is remembered, as a hash with its line's.
  std::set<std::string> verified_;
};

}  // namespace weft::http
