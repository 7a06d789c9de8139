#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weft/base/result.hpp"
#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::sim {
class Network;
}

namespace weft::app {

struct ConnectionOptions {
  std::string guid;
  std::string device;
  std::optional<unsigned> port;

  std::string sim;  // a fabric file or shape
  std::string node;
  double loss = 0;
  std::uint64_t seed = 1;

  std::string capture;
};

/// A simulated fabric runs in virtual time for a command that ends by itself, and in real time for
/// one that stays up.
enum class Pace { one_shot, stays_up };

/// A command's way into a fabric, real or simulated. It must outlive all that uses its parts.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual mad::Scheduler& scheduler() = 0;
  virtual mad::Port& port() = 0;
  virtual bool is_simulated() const = 0;
  /// Null unless the fabric is simulated in this process.
  virtual sim::Network* simulated_network() = 0;
  /// For messages: "mlx5_0 port 1", or the simulated node.
  virtual std::string port_name() const = 0;

  /// Runs until stop() or, in virtual time, until nothing is left to do.
  virtual void run() = 0;
  virtual void stop() = 0;

  /// Runs `handler` as a task when the signal arrives. In virtual time signals keep their default
  /// effect.
  virtual void on_signal(int signal_number, mad::Task handler) = 0;
};

Result<std::unique_ptr<Connection>> open_connection(const ConnectionOptions& options, Pace pace);

}  // namespace weft::app
