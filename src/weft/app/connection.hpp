#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weft/app/capture_file.hpp"
#include "weft/host/event_loop.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/time/virtual_scheduler.hpp"

namespace weft::app {

struct ConnectionOptions {
  std::string guid;
  std::string device;
  std::optional<unsigned> port;
  bool for_manager = false;

  std::string sim;  // a fabric file or shape
  std::string node;
  double loss = 0;
  bool rough = false;
  std::uint64_t seed = 1;

  std::string capture;
};

/// As OpenSM reads it: hexadecimal with or without "0x", and 0 for any port.
Result<Guid> parse_port_guid(const std::string& text);

/// A simulated fabric runs in virtual time for a command that ends by itself, and in real time for
/// one that stays up.
enum class Pace { one_shot, stays_up };

/// A command's way into a fabric, real or simulated. It must outlive all that uses its parts.
class Connection {
 public:
  static Result<std::unique_ptr<Connection>> open(const ConnectionOptions& options, Pace pace);

  mad::Scheduler& scheduler() {
    return loop_ ? static_cast<mad::Scheduler&>(*loop_) : virtual_time_;
  }
  /// Only in real time.
  host::EventLoop& loop() { return *loop_; }
  mad::Port& port() { return capturing_port_ ? *capturing_port_ : *port_; }
  /// Why the port is of no more use. Its loss also ends run().
  const std::optional<Error>& loss() const { return loss_; }
  /// Null unless the fabric is simulated in this process.
  sim::Network* simulated_network() { return network_.get(); }
  /// For messages: "mlx5_0 port 1", or the simulated node.
  const std::string& port_name() const { return port_name_; }

  /// Runs until stop() or, in virtual time, until nothing is left to do.
  void run() { loop_ ? loop_->run() : virtual_time_.run(); }
  void stop() { loop_ ? loop_->stop() : virtual_time_.stop(); }

  /// Runs `handler` as a task when the signal arrives. In virtual time signals keep their default
  /// effect.
  void on_signal(int signal_number, mad::Task handler) {
    if (loop_) loop_->on_signal(signal_number, std::move(handler));
  }

 private:
  Connection() = default;

  Result<void> open_local(const ConnectionOptions& options);
  Result<void> open_simulated(const ConnectionOptions& options);
  Result<void> start_capture(const std::string& path);

  std::optional<host::EventLoop> loop_;
  sim::VirtualScheduler virtual_time_;
  std::unique_ptr<sim::Network> network_;
  std::unique_ptr<mad::Port> port_;
  std::string port_name_;
  std::optional<Error> loss_;
  std::unique_ptr<CaptureFile> capture_file_;
  std::optional<mad::CapturingPort> capturing_port_;
};

}  // namespace weft::app
