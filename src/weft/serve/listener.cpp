#include "weft/serve/listener.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "weft/base/text.hpp"
#include "weft/serve/exchange.hpp"

namespace weft::serve {
namespace {

Result<void> make_way_for_socket(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISSOCK(status.st_mode)) return fail("{} exists and is not a socket", path);
  if (const int live = connect_to(path.c_str()); live >= 0) {
    close(live);
    return fail("a server is already listening on {}. Stop it, or choose another --socket", path);
  }
  if (errno == ECONNREFUSED) unlink(path.c_str());
  return {};
}

bool is_from_owner(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(host::EventLoop& loop, const std::string& path,
                                                 std::function<void(int)> on_client) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return fail("the path of a socket has 1 to {} bytes, and \"{}\" has {}",
                sizeof address.sun_path - 1, path, path.size());
  }
  path.copy(address.sun_path, path.size());
  if (const Result<void> clear = make_way_for_socket(path); !clear) return fail(clear);

  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return fail("cannot make a socket: {}", std::strerror(errno));
  std::unique_ptr<Listener> listener(new Listener(loop, socket, std::move(on_client)));
  // The file takes its mode from the socket, so it is never open to others.
  if (fchmod(socket, S_IRUSR | S_IWUSR) != 0 ||
      bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return fail("cannot listen on {}: {}", path, std::strerror(errno));
  }
  listener->bound_path_ = path;
  if (listen(socket, SOMAXCONN) != 0) {
    return fail("cannot listen on {}: {}", path, std::strerror(errno));
  }
  auto watch = loop.watch(
      socket, [self = listener.get()](host::EventLoop::Readiness) { self->accept_clients(); });
  if (!watch) return fail(watch);
  listener->watch_ = std::move(*watch);
  return listener;
}

Listener::Listener(host::EventLoop& loop, int socket, std::function<void(int)> on_client)
    : socket_(socket), on_client_(std::move(on_client)), pause_(loop) {}

Listener::~Listener() {
  watch_.reset();
  if (!bound_path_.empty()) unlink(bound_path_.c_str());
  close(socket_);
}

void Listener::accept_clients() {
  for (int client = 0; (client = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    if (is_from_owner(client)) {
      on_client_(client);
    } else {
      close(client);
    }
  }
  if (errno != EMFILE && errno != ENFILE) return;
  // New clients wait until a descriptor is free.
  watch_->want({});
  pause_.start(std::chrono::milliseconds(20), [this] { watch_->want({.readable = true}); });
}

}  // namespace weft::serve
