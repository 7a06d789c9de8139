#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weft/host/event_loop.hpp"
#include "weft/serve/protocol.hpp"

namespace weft::serve {

/// The server's end of one socket: whole frames in, and a queue out. It never blocks.
class Connection {
 public:
  struct Handlers {
    /// Returns false if the frame has no place here, which ends the connection.
    std::function<bool(const FrameHeader&, std::string_view payload)> on_frame;
    /// Runs as a task of its own, and may destroy the connection. `why` is empty for a hang-up.
    std::function<void(std::string_view why)> on_end;
  };

  /// Takes over the descriptor, even on failure.
  static Result<std::unique_ptr<Connection>> adopt(host::EventLoop& loop, int socket,
                                                   Handlers handlers);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Frames sent in one turn of the loop share a system call.
  void send(FrameHeader header, std::string_view payload = {}, std::string_view more_payload = {});

  /// Sends what is waiting now, ahead of the tasks that are already due.
  void flush();

  /// Passes a copy of `descriptor` as well. This must be the first frame sent.
  void send_with(int descriptor, FrameHeader header, std::string_view payload);

  /// Bytes that the client has yet to take.
  std::size_t backlog() const { return backlog_; }

  void end(std::string_view why);

 private:
  Connection(host::EventLoop& loop, int socket, Handlers handlers);

  void read_some();
  std::size_t handle_frames(std::string_view bytes);
  void watch_for_stall();

  int socket_;
  Handlers handlers_;
  std::unique_ptr<host::EventLoop::Watch> watch_;
  std::string partial_frame_;
  std::deque<std::string> output_;  // in pieces, so that a long backlog is never moved
  std::size_t output_sent_ = 0;     // of the first piece
  std::size_t backlog_ = 0;
  bool awaiting_room_ = false;
  mad::Timer flush_timer_;
  mad::Timer end_timer_;
};

}  // namespace weft::serve
