#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <string>

#include "weft/app/connection.hpp"
#include "weft/base/log.hpp"

namespace weft::app {

/// Timestamped lines on standard error, or where -f says. Progress stays on standard error.
/// systemd's journal has a clock of its own, and gets each line's priority instead.
class DaemonLog final : public Log {
 public:
  /// `path` is a file to append to, "stdout" or "-", "stderr", or empty for standard error.
  /// Call it again to follow a rotated file. On failure the log stays where it was.
  Result<void> open(const std::string& path);

  /// Opens that path again on SIGUSR1, as logrotate asks.
  void reopen_on_signal(Connection& connection, const std::string& path);

  /// The error number with which open() would fail, or 0. It creates nothing.
  static int foresee_error(const std::string& path);

  void write(Severity severity, std::string_view line) override;

  /// Whether the lines go somewhere other than the terminal's two streams.
  bool has_file() const { return file_ != nullptr; }

 private:
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, fclose};
  FILE* stream_ = stderr;
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

struct UnheardLog final : Log {
  void write(Severity /*severity*/, std::string_view /*line*/) override {}
};

}  // namespace weft::app
