#include "weft/host/umad_watcher.hpp"

#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>

namespace weft::host {

UmadWatcher::UmadWatcher(EventLoop& loop, int descriptor, std::function<void()> on_readable)
    : loop_(loop),
      descriptor_(descriptor),
      on_readable_(std::make_shared<std::function<void()>>(std::move(on_readable))),
      thread_([this] { watch(); }) {}

UmadWatcher::~UmadWatcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void UmadWatcher::arm() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(armed_, true)) return;
  }
  changed_.notify_one();
}

bool UmadWatcher::wait_until_armed() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return armed_ || stopping_; });
  return !stopping_;
}

void UmadWatcher::watch() {
  // Nothing can interrupt the wait. It starts short, for a command that is about to exit, and
  // grows for a daemon that idles.
  constexpr int kShortestWaitMs = 2;
  constexpr int kLongestWaitMs = 128;
  int wait_ms = kShortestWaitMs;
  while (wait_until_armed()) {
    if (umad_poll(descriptor_, wait_ms) == -ETIMEDOUT) {
      wait_ms = std::min(2 * wait_ms, kLongestWaitMs);
      continue;
    }
    wait_ms = kShortestWaitMs;
    {
      const std::lock_guard lock(mutex_);
      armed_ = false;
    }
    loop_.post([weak = std::weak_ptr(on_readable_)] {
      if (const auto on_readable = weak.lock()) (*on_readable)();
    });
  }
}

}  // namespace weft::host
