#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weft/base/result.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/sm/observer.hpp"

namespace weft::app {

/// What a daemon owes to whoever started it: a shell with -B, an init script, or systemd.
class Service final : public sm::Observer {
 public:
  /// Call it before any thread is started. With `in_background` it returns only in a child; the
  /// parent exits once that is ready or has failed, with a status that says which.
  static Result<std::unique_ptr<Service>> begin(bool in_background, const std::string& pid_file);

  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() override;

  /// Says that the start has succeeded. systemd's watchdog is fed while `heartbeat` lives.
  void announce_ready(mad::Timer& heartbeat);

  /// Says that the manager waits for its port. Returns how long it may, before the watchdog that
  /// nothing feeds meanwhile would have it killed.
  static std::optional<Duration> announce_port_loss();

  void on_sweep(const sm::SweepReport& report) override;

 private:
  Service() = default;
  Result<void> detach();
  Result<void> claim_pid_file(const std::string& path);

  int parent_ = -1;  // a pipe, until the parent has been told
  int pid_lock_ = -1;
  std::string pid_file_;
};

}  // namespace weft::app
