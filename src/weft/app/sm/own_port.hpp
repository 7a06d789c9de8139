#pragma once

// How a manager stays with its port through restarts and driver reloads.

#include <optional>
#include <string>

#include "weft/app/connection.hpp"

namespace weft::app {

/// `options`, narrowed to the port of the state folder unless they name another. A port that this
/// machine lacks is forgotten, as after a new adapter, unless its driver is being reloaded.
Result<ConnectionOptions> with_port_of_folder(ConnectionOptions options,
                                              const std::string& state_folder);

/// Catches the signals that come between one event loop and the next, or as one ends. SIGHUP and
/// SIGUSR1 need no handling then, as the files are about to be read again and the log to be
/// reopened.
class SignalNet {
 public:
  SignalNet();
  /// Whether SIGINT or SIGTERM has come at any time. Ask once a new loop handles them.
  bool has_caught_stop();

 private:
  host::EventLoop loop_;
  bool has_caught_stop_ = false;
};

enum class PortWait { is_back, gave_up, told_to_stop };

/// Runs until a manager could open the port, or for at most `patience`.
PortWait await_port(Guid guid, std::optional<Duration> patience, SignalNet& signals);

}  // namespace weft::app
