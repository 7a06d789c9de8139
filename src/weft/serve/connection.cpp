#include "weft/serve/connection.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "weft/base/text.hpp"
#include "weft/serve/exchange.hpp"

namespace weft::serve {
namespace {

constexpr Duration kStallLimit = std::chrono::seconds(30);
constexpr std::size_t kReadBytes = std::size_t{64} << 10U;
constexpr std::size_t kOutputPieceBytes = std::size_t{63} << 10U;
constexpr std::size_t kIdleBufferBytes = std::size_t{256} << 10U;
constexpr std::size_t kMaxBacklog = std::size_t{2} * kMaxMessageBytes;

bool is_plausible(const FrameHeader& header) {
  return header.protocol == kProtocol && header.kind < FrameKind::reply &&
         header.size <= (header.kind == FrameKind::write ? kMaxMessageBytes : kMaxRequestBytes);
}

void clear_buffer(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > kIdleBufferBytes) buffer.shrink_to_fit();
}

}  // namespace

Result<std::unique_ptr<Connection>> Connection::adopt(host::EventLoop& loop, int socket,
                                                      Handlers handlers) {
  std::unique_ptr<Connection> connection(new Connection(loop, socket, std::move(handlers)));
  auto watch = loop.watch(socket, [self = connection.get()](host::EventLoop::Readiness ready) {
    if (ready.readable) self->read_some();
    if (ready.writable) self->flush();
  });
  if (!watch) return fail(watch);
  connection->watch_ = std::move(*watch);
  connection->watch_for_stall();
  return connection;
}

Connection::Connection(host::EventLoop& loop, int socket, Handlers handlers)
    : socket_(socket), handlers_(std::move(handlers)), flush_timer_(loop), end_timer_(loop) {}

Connection::~Connection() {
  watch_.reset();
  close(socket_);
}

void Connection::send(FrameHeader header, std::string_view payload, std::string_view more_payload) {
  if (backlog() > kMaxBacklog) end("it stopped reading");
  if (!watch_) return;
  header.size = static_cast<std::uint32_t>(payload.size() + more_payload.size());
  if (output_.empty() || output_.back().size() >= kOutputPieceBytes) output_.emplace_back();
  output_.back().append(bytes_of(header)).append(payload).append(more_payload);
  backlog_ += sizeof header + header.size;
  if (!awaiting_room_ && !flush_timer_.running()) flush_timer_.start({}, [this] { flush(); });
}

void Connection::send_with(int descriptor, FrameHeader header, std::string_view payload) {
  header.size = static_cast<std::uint32_t>(payload.size());
  std::string frame = std::string(bytes_of(header)).append(payload);
  iovec whole{frame.data(), frame.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
  msghdr message{.msg_iov = &whole,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* passed = CMSG_FIRSTHDR(&message);
  passed->cmsg_len = CMSG_LEN(sizeof descriptor);
  passed->cmsg_level = SOL_SOCKET;
  passed->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(passed), &descriptor, sizeof descriptor);
  if (sendmsg(socket_, &message, MSG_NOSIGNAL) != std::ssize(frame)) end({});
}

void Connection::end(std::string_view why) {
  if (!watch_) return;
  watch_.reset();
  flush_timer_.stop();
  end_timer_.start({}, [on_end = handlers_.on_end, why = std::string(why)] { on_end(why); });
}

void Connection::read_some() {
  if (!watch_) return;
  std::array<char, kReadBytes> buffer;
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
  if (count <= 0) {
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) end({});
    return;
  }
  const std::string_view fresh(buffer.data(), static_cast<std::size_t>(count));
  if (partial_frame_.empty()) {
    partial_frame_ = fresh.substr(handle_frames(fresh));
  } else {
    partial_frame_.append(fresh);
    partial_frame_.erase(0, handle_frames(partial_frame_));
  }
  if (!watch_) return;
  if (partial_frame_.empty()) {
    clear_buffer(partial_frame_);
    end_timer_.stop();
  } else {
    watch_for_stall();
  }
}

std::size_t Connection::handle_frames(std::string_view bytes) {
  std::size_t used = 0;
  while (watch_ && bytes.size() - used >= sizeof(FrameHeader)) {
    FrameHeader header;
    std::memcpy(&header, &bytes[used], sizeof header);
    if (!is_plausible(header)) {
      end("it does not speak this release's protocol");
      break;
    }
    if (bytes.size() - used - sizeof header < header.size) break;
    if (!handlers_.on_frame(header, bytes.substr(used + sizeof header, header.size))) {
      end("it sent a malformed request");
    }
    used += sizeof header + header.size;
  }
  return used;
}

void Connection::watch_for_stall() {
  end_timer_.start(kStallLimit, [this] { end("it stalled in the middle of a request"); });
}

void Connection::flush() {
  if (!watch_) return;
  while (!output_.empty()) {
    const std::string_view rest = std::string_view(output_.front()).substr(output_sent_);
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    // If the client is gone, what it wrote before that still counts.
    const std::size_t sent = count < 0 ? rest.size() : static_cast<std::size_t>(count);
    backlog_ -= sent;
    output_sent_ += sent;
    if (sent < rest.size()) break;
    output_.pop_front();
    output_sent_ = 0;
  }
  if (awaiting_room_ == output_.empty()) {
    awaiting_room_ = !output_.empty();
    watch_->want({.readable = true, .writable = awaiting_room_});
  }
}

}  // namespace weft::serve
