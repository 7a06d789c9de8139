#include "weft/serve/exchange.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace weft::serve {
namespace {

void close_keeping_errno(int descriptor) {
  const int error = errno;
  close(descriptor);
  errno = error;
}

int connect_by_short_path(const char* path) {
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return -1;
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  while (connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    if (errno == EINTR) continue;
    close_keeping_errno(socket);
    return -1;
  }
  return socket;
}

bool receive_all(int socket, void* buffer, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = recv(socket, static_cast<char*>(buffer) + done, size - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace

int connect_to(const char* socket_path) {
  if (std::strlen(socket_path) < sizeof sockaddr_un::sun_path) {
    return connect_by_short_path(socket_path);
  }
  const int handle = open(socket_path, O_PATH | O_CLOEXEC);
  if (handle < 0) return -1;
  const int socket = connect_by_short_path(("/proc/self/fd/" + std::to_string(handle)).c_str());
  close_keeping_errno(handle);
  return socket;
}

bool send_all(int socket, std::span<iovec> parts) {
  while (!parts.empty()) {
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
    if (count < 0) {
      if (errno != EAGAIN && errno != EINTR) return false;
      pollfd wanted{.fd = socket, .events = POLLOUT};
      poll(&wanted, 1, -1);
      continue;
    }
    auto sent = static_cast<std::size_t>(count);
    for (; !parts.empty() && sent >= parts[0].iov_len; parts = parts.subspan(1)) {
      sent -= parts[0].iov_len;
    }
    if (sent > 0)
      parts[0] = {static_cast<char*>(parts[0].iov_base) + sent, parts[0].iov_len - sent};
  }
  return true;
}

Answer exchange(int socket, FrameHeader request, std::string_view payload) {
  request.size = static_cast<std::uint32_t>(payload.size());
  std::array<iovec, 2> parts{
      {{&request, sizeof request}, {const_cast<char*>(payload.data()), payload.size()}}};
  FrameHeader reply;
  if (!send_all(socket, parts) || !receive_all(socket, &reply, sizeof reply)) {
    return {.error = ECONNRESET};
  }
  if (reply.protocol != kProtocol || reply.size > kMaxMessageBytes) return {.error = EPROTO};
  Answer answer{reply.error, reply.subject, std::string(reply.size, '\0')};
  if (!receive_all(socket, answer.payload.data(), reply.size)) return {.error = ECONNRESET};
  return answer;
}

Answer ask(const char* socket_path, const FrameHeader& request, std::string_view payload) {
  const int socket = connect_to(socket_path);
  if (socket < 0) return {.error = errno};
  Answer answer = exchange(socket, request, payload);
  close(socket);
  return answer;
}

}  // namespace weft::serve
