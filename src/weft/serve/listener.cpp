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

Result<void> Listener::open(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return fail("the path of a socket has 1 to {} bytes, and \"{}\" has {}",
                sizeof address.sun_path - 1, path, path.size());
  }
  path.copy(address.sun_path, path.size());
  if (const Result<void> clear = make_way_for_socket(path); !clear) return fail(clear);

  socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket_ < 0) return fail("cannot make a socket: {}", std::strerror(errno));
  // The file takes its mode from the socket, so it is never open to others.
  const bool is_bound =
      fchmod(socket_, S_IRUSR | S_IWUSR) == 0 &&
      bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  if (is_bound) bound_path_ = path;
  if (!is_bound || listen(socket_, SOMAXCONN) != 0) {
    return fail("cannot listen on {}: {}", path, std::strerror(errno));
  }
  auto watch = loop_.watch(socket_, [this](host::EventLoop::Readiness) { accept_clients(); });
  if (!watch) return fail(watch);
  watch_ = std::move(*watch);
  return {};
}

Listener::~Listener() {
  watch_.reset();
  if (!bound_path_.empty()) unlink(bound_path_.c_str());
  if (socket_ >= 0) close(socket_);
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
