#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <utility>

#include "weft/base/result.hpp"

namespace weft::http {

/// Owns a file descriptor, or holds a negative number.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

struct WebSocket {
  Descriptor socket;
  std::string given_host;  // as in the address, without brackets; empty if there was none
  bool is_loopback = false;
  std::string url;
};

/// `address` is "PORT", "HOST:PORT" or "[IPV6]:PORT". Without a host it is 127.0.0.1, and port 0
/// takes any that is free.
Result<WebSocket> listen_on(std::string_view address);
/// Fails as listen_on() would, short of taking the port. Returns whether it is on loopback.
Result<bool> check_address(std::string_view address);
Result<Descriptor> connect_to(std::string_view address);

/// Of an IP address, in numbers.
std::string host_in(const sockaddr& address);

/// The socket in a state folder, which only its owner can use. It replaces any that is there, so
/// the caller must hold the folder's lock. The folder's path may be of any length.
Result<Descriptor> listen_in(const std::string& folder);
void remove_socket_in(const std::string& folder);
/// A manager that has crashed leaves it behind.
bool has_socket_in(const std::string& folder);
Result<Descriptor> connect_in(const std::string& folder);

}  // namespace weft::http
