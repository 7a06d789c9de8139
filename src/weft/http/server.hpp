#pragma once

#include <functional>
#include <memory>

#include "weft/console/exchange.hpp"
#include "weft/http/host_names.hpp"
#include "weft/http/sockets.hpp"

namespace weft::http {

inline constexpr const char* kFaultHeader = "Weft-Fault";
inline constexpr const char* kLastEventHeader = "Weft-Last-Event";

/// Serves HTTP on threads of its own, within fixed limits of connections, size and time.
class Server {
 public:
  using Handler = std::function<console::Answer(const console::Request&)>;

  /// For anyone who can reach the socket: one thread, GET and HEAD only, and a Host of `hosts`.
  static Result<std::unique_ptr<Server>> for_readers(Descriptor socket, HostNames hosts,
                                                     Handler handler);

  /// For a socket that only the owner can reach: any method, and a handler that may block.
  static Result<std::unique_ptr<Server>> for_owner(Descriptor socket, Handler handler);

  /// Waits for the handlers that are running.
  virtual ~Server() = default;
};

}  // namespace weft::http
