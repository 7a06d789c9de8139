#include "weft/http/sockets.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "weft/base/text.hpp"
#include "weft/http/host_names.hpp"

namespace weft::http {
namespace {

constexpr const char* kSocketName = "control.sock";

Descriptor open_folder(const std::string& folder) {
  return Descriptor(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/// A socket's path has at most 107 bytes, so it goes by way of the open folder.
sockaddr_un address_in(const Descriptor& folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[0], "/proc/self/fd/{}/{}", folder.get(), kSocketName);
  return address;
}

std::pair<std::string, std::string> numeric_name_of(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

std::pair<std::string, std::string> numeric_name_of(const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  getsockname(socket.get(), address, &size);
  return numeric_name_of(address, size);
}

struct Resolved {
  std::string host;  // as given
  std::shared_ptr<addrinfo> found;
};

Result<Resolved> resolve(std::string_view address) {
  const auto [host, port] =
      split_address(parse_number(address) ? fmt::format(":{}", address) : address);
  const auto number = parse_number(port);
  if (!number || *number > UINT16_MAX) {
    return fail(
        "--http and --api take a port or HOST:PORT, such as 8080 or 0.0.0.0:8080, not \"{}\"",
        printable(address));
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.empty() || host == "localhost" ? "127.0.0.1" : host.c_str(),
                      std::to_string(*number).c_str(), &hints, &found)) {
    return fail("cannot find the address {}: {}", printable(address), gai_strerror(error));
  }
  return Resolved{host, {found, freeaddrinfo}};
}

}  // namespace

std::string host_in(const sockaddr& address) {
  const socklen_t size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  return numeric_name_of(&address, size).first;
}

Result<bool> check_address(std::string_view address) {
  return resolve(address).map([](const Resolved& resolved) {
    return is_loopback_address(host_in(*resolved.found->ai_addr));
  });
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<WebSocket> listen_on(std::string_view address) {
  const auto resolved = resolve(address);
  if (!resolved) return fail(resolved);
  const auto& [host, found] = *resolved;
  Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return fail("cannot serve HTTP on {}: {}. Give another address.", printable(address),
                std::strerror(errno));
  }
  const auto [bound_host, bound_port] = numeric_name_of(socket);
  return WebSocket{std::move(socket), host, is_loopback_address(bound_host),
                   found->ai_family == AF_INET6
                       ? fmt::format("http://[{}]:{}/", bound_host, bound_port)
                       : fmt::format("http://{}:{}/", bound_host, bound_port)};
}

Result<Descriptor> connect_to(std::string_view address) {
  constexpr timeval kPatience{.tv_sec = 5};
  const auto resolved = resolve(address);
  if (!resolved) return fail(resolved);
  const addrinfo& found = *resolved->found;
  Descriptor socket(::socket(found.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (socket &&
      setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience) == 0 &&
      connect(socket.get(), found.ai_addr, found.ai_addrlen) == 0)
    return socket;
  return fail("cannot reach weft at {}: {}. Was it started with that --http?", printable(address),
              std::strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
}

Result<Descriptor> listen_in(const std::string& folder) {
  remove_socket_in(folder);
  const Descriptor place = open_folder(folder);
  const sockaddr_un address = address_in(place);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // The file takes its mode from the socket, so it is never open to others.
  if (!socket || fchmod(socket.get(), S_IRUSR | S_IWUSR) != 0 ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return fail("cannot listen on {}/{}: {}", folder, kSocketName, std::strerror(errno));
  }
  return socket;
}

void remove_socket_in(const std::string& folder) {
  unlinkat(open_folder(folder).get(), kSocketName, 0);
}

bool has_socket_in(const std::string& folder) {
  return faccessat(open_folder(folder).get(), kSocketName, F_OK, 0) == 0;
}

Result<Descriptor> connect_in(const std::string& folder) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const Descriptor place = open_folder(folder);
  const sockaddr_un address = address_in(place);
  if (socket && place &&
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return socket;
  }
  if (errno == EACCES) {
    return fail("only the user who runs the manager of {} may ask it. Try sudo.", folder);
  }
  if (errno == ENOENT || errno == ECONNREFUSED) {
    return fail(
        "no manager is running with the state folder {}. Give this command and 'weft sm' the same "
        "--state-dir.",
        folder);
  }
  return fail("cannot reach the manager of {}: {}", folder, std::strerror(errno));
}

}  // namespace weft::http
