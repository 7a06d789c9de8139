#include "weft/http/client.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/http/server.hpp"

namespace weft::http {
namespace {

// Both are longer than the manager's own patience with its loop.
constexpr timeval kQuestionPatience{.tv_sec = 20};
constexpr timeval kCommandPatience{.tv_sec = 330};

// HTTP/1.1, in which a body that is cut short can be told from one that has ended.
std::string request_text(const console::Request& request) {
  std::string text = fmt::format("{} {}?", request.method, request.path);
  for (const auto& [name, value] : request.query) {
    text += name + '=';
    for (const unsigned char byte : value)
      text += std::isalnum(byte) != 0 ? std::string(1, static_cast<char>(byte))
                                      : fmt::format("%{:02x}", byte);
    text += '&';
  }
  return fmt::format("{} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}", text,
                     request.body.size(), request.body);
}

std::uint64_t number_after(std::string_view head, std::string_view label) {
  Scanner text(head);
  return text.until(label) ? text.decimal().value_or(0) : 0;
}

/// With its line end. Empty at the end of the stream.
std::string read_line(std::FILE* stream) {
  std::array<char, 1024> line{};
  return std::fgets(line.data(), line.size(), stream) != nullptr ? line.data() : "";
}

/// Returns whether there were that many bytes.
bool read_bytes(std::FILE* stream, std::size_t count,
                const std::function<void(std::string_view)>& take) {
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 16U;
  for (std::string bytes; count != 0; count -= bytes.size()) {
    bytes.resize(std::min(count, kMostAtOnce));
    bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream));
    if (bytes.empty()) return false;
    take(bytes);
  }
  return true;
}

bool read_chunks(std::FILE* stream, const std::function<void(std::string_view)>& take) {
  for (std::string size; (size = read_line(stream)).ends_with('\n'); read_line(stream)) {
    const std::size_t count = std::strtoul(size.c_str(), nullptr, 16);
    if (count == 0 || !read_bytes(stream, count, take)) return count == 0;
  }
  return false;
}

/// `whom` is the subject of an error.
Result<Reply> ask_through(Result<Descriptor> socket, const std::string& whom,
                          const console::Request& request,
                          const std::function<void(std::string_view)>& on_body) {
  if (!socket) return fail(socket);
  const timeval patience = request.method == "GET" ? kQuestionPatience : kCommandPatience;
  setsockopt(socket->get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const std::string text = request_text(request);
  send(socket->get(), text.data(), text.size(), MSG_NOSIGNAL);

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(fdopen(socket->release(), "r"),
                                                               std::fclose);
  std::string head;
  for (std::string line; line != "\r\n"; head += line) {
    line = stream ? read_line(stream.get()) : "";
    if (line.empty()) return fail("{} does not answer", whom);
  }
  Reply reply{number_after(head, " ") == static_cast<unsigned>(console::Code::ok),
              number_after(head, fmt::format("{}:", kFaultHeader)) != 0,
              number_after(head, fmt::format("{}:", kLastEventHeader))};
  const auto take = [&](std::string_view piece) {
    reply.is_ok ? on_body(piece) : void(reply.refusal += piece);
  };
  const bool is_whole = head.find("Transfer-Encoding: chunked") != std::string::npos
                            ? read_chunks(stream.get(), take)
                            : read_bytes(stream.get(), number_after(head, "Content-Length:"), take);
  if (!is_whole) return fail("{} broke off its answer. Ask again.", whom);
  return reply;
}

}  // namespace

Result<Reply> ask_manager(const std::string& state_folder, const console::Request& request,
                          const std::function<void(std::string_view)>& on_body) {
  return ask_through(connect_in(state_folder), "the manager of " + state_folder, request, on_body);
}

Result<Reply> ask_at(const std::string& address, const console::Request& request,
                     const std::function<void(std::string_view)>& on_body) {
  return ask_through(connect_to(address), "weft at " + printable(address), request, on_body);
}

}  // namespace weft::http
