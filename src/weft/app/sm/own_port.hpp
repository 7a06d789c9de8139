#pragma once

// How a manager stays with its port through restarts and driver reloads.

#include <memory>
#include <optional>
#include <string>

#include "weft/app/connection.hpp"

namespace weft::app {

/// `options`, narrowed to the port of the state folder unless they name another. A port that this
/// machine lacks is forgotten, as after a new adapter, unless its driver is being reloaded.
Result<ConnectionOptions> with_port_of_folder(ConnectionOptions options,
                                              const std::string& state_folder);

/// While it lives, SIGHUP and SIGUSR1 cannot kill the process between one event loop and the next.
/// They need no handling then, as the files are about to be read again and the log to be reopened.
std::unique_ptr<host::EventLoop> disarm_reload_signals();

enum class PortWait { is_back, gave_up, told_to_stop };

/// Runs until a manager could open the port, or for at most `patience`.
PortWait await_port(Guid guid, std::optional<Duration> patience);

}  // namespace weft::app
