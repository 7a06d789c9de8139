#pragma once

#include <functional>
#include <memory>
#include <string>

#include "weft/host/event_loop.hpp"

namespace weft::serve {

/// A Unix socket that only its owner can use. Its file goes when it does.
class Listener {
 public:
  /// `on_client` takes over a connected descriptor.
  Listener(host::EventLoop& loop, std::function<void(int)> on_client)
      : loop_(loop), on_client_(std::move(on_client)), pause_(loop) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Call it once. It replaces a socket that a dead server left behind, and nothing else.
  Result<void> open(const std::string& path);

 private:
  void accept_clients();

  host::EventLoop& loop_;
  int socket_ = -1;
  std::string bound_path_;
  std::function<void(int)> on_client_;
  std::unique_ptr<host::EventLoop::Watch> watch_;
  mad::Timer pause_;
};

}  // namespace weft::serve
