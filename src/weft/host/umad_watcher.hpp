#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "weft/host/event_loop.hpp"

namespace weft::host {

/// Tells the loop when a libibumad descriptor is readable. It waits on a thread, because a
/// simulator's descriptor is no real one and cannot join the loop's own set.
class UmadWatcher {
 public:
  UmadWatcher(EventLoop& loop, int descriptor, std::function<void()> on_readable);
  UmadWatcher(const UmadWatcher&) = delete;
  UmadWatcher& operator=(const UmadWatcher&) = delete;
  ~UmadWatcher();

  /// Asks for one call of `on_readable`.
  void arm();

 private:
  void watch();
  bool wait_until_armed();

  EventLoop& loop_;
  int descriptor_;
  std::shared_ptr<std::function<void()>> on_readable_;  // posted calls outlive the watcher
  std::mutex mutex_;
  std::condition_variable changed_;
  bool armed_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace weft::host
