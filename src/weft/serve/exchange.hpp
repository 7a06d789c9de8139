#pragma once

// The blocking side of the protocol. The preloaded library is built from this too, so it speaks
// errno and uses nothing else of weft.

#include <string>
#include <string_view>

#include "weft/serve/protocol.hpp"

namespace weft::serve {

struct Answer {
  int error = 0;
  std::uint64_t subject = 0;
  std::string payload;
  int descriptor = -1;  // the receiver closes it
};

/// A descriptor that closes on exec, or -1 with errno set.
int connect_to(const char* socket_path);

/// Writes all of `bytes`, waiting if need be. Returns false if the peer is gone.
bool send_all(int socket, std::string_view bytes);

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The error is ECONNRESET if the server hangs up, and EPROTO if it is not one of this release.
Answer exchange(int socket, FrameHeader request, std::string_view payload);

/// The same on a connection of its own.
Answer ask(const char* socket_path, const FrameHeader& request, std::string_view payload);

}  // namespace weft::serve
