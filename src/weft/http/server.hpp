#pragma once

#include <functional>
#include <memory>

#include "weft/console/exchange.hpp"
#include "weft/http/credentials.hpp"
#include "weft/http/host_names.hpp"
#include "weft/http/sockets.hpp"
#include "weft/http/tls.hpp"

namespace weft::http {

inline constexpr const char* kFaultHeader = "Weft-Fault";
inline constexpr const char* kLastEventHeader = "Weft-Last-Event";
inline constexpr std::size_t kLargestBody = std::size_t{4} << 20U;

/// Serves HTTP on threads of its own, within fixed limits of connections, size and time.
class Server {
 public:
  using Handler = std::function<console::Answer(const console::Request&)>;

  /// For anyone who can reach the socket: one thread, GET and HEAD only, and a Host of `hosts`.
  static Result<std::unique_ptr<Server>> for_readers(Descriptor socket, HostNames hosts,
                                                     Handler handler);

  /// For a socket that only the owner can reach: any method, and a handler that may block.
  static Result<std::unique_ptr<Server>> for_owner(Descriptor socket, Handler handler);

  /// For the clients of the tenant API: the same, but each request must be admitted, by its
  /// certificate or by `doorkeeper`, before its body is read. The parameter "by" then says who
  /// asks.
  static Result<std::unique_ptr<Server>> for_api(Descriptor socket, Tls tls,
                                                 std::unique_ptr<Doorkeeper> doorkeeper,
                                                 Handler handler);

  /// Waits for the handlers that are running.
  virtual ~Server() = default;
};

}  // namespace weft::http
