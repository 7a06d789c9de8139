#pragma once

#include <functional>
#include <memory>
#include <string>

#include "weft/host/event_loop.hpp"

namespace weft::serve {

/// A Unix socket that only its owner can use. Its file goes when it does.
class Listener {
 public:
  /// Replaces a socket that a dead server left behind, and nothing else.
  /// `on_client` takes over a connected descriptor.
  static Result<std::unique_ptr<Listener>> open(host::EventLoop& loop, const std::string& path,
                                                std::function<void(int)> on_client);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  Listener(host::EventLoop& loop, int socket, std::function<void(int)> on_client);

  void accept_clients();

  int socket_;
  std::string bound_path_;
  std::function<void(int)> on_client_;
  std::unique_ptr<host::EventLoop::Watch> watch_;
  mad::Timer pause_;
};

}  // namespace weft::serve
