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

bool receive_all(int socket, void* buffer, std::size_t size, int& descriptor) {
  for (std::size_t done = 0; done < size;) {
    iovec rest{static_cast<char*>(buffer) + done, size - done};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &rest,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
    const cmsghdr* passed = CMSG_FIRSTHDR(&message);
    if (passed && passed->cmsg_type == SCM_RIGHTS) {
      std::memcpy(&descriptor, CMSG_DATA(passed), sizeof descriptor);
    }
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

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      continue;
    }
    if (errno != EAGAIN && errno != EINTR) return false;
    pollfd wanted{.fd = socket, .events = POLLOUT};
    poll(&wanted, 1, -1);
  }
  return true;
}

Answer exchange(int socket, FrameHeader request, std::string_view payload) {
  request.size = static_cast<std::uint32_t>(payload.size());
  FrameHeader reply;
  int descriptor = -1;
  if (!send_all(socket, std::string(bytes_of(request)).append(payload)) ||
      !receive_all(socket, &reply, sizeof reply, descriptor)) {
    return {.error = ECONNRESET};
  }
  if (reply.protocol != kProtocol || reply.size > kMaxMessageBytes) return {.error = EPROTO};
  Answer answer{reply.error, reply.subject, std::string(reply.size, '\0'), descriptor};
  if (!receive_all(socket, answer.payload.data(), reply.size, descriptor))
    answer.error = ECONNRESET;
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
