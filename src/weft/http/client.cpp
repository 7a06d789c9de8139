#include "weft/http/client.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/http/server.hpp"

namespace weft::http {
namespace {

// Both are longer than the manager's own patience with its loop.
constexpr timeval kQuestionPatience{.tv_sec = 20};
constexpr timeval kCommandPatience{.tv_sec = 330};

// HTTP/1.0, so that the body comes plain and ends with the connection.
std::string request_text(const console::Request& request) {
  std::string text = fmt::format("{} {}?", request.method, request.path);
  for (const auto& [name, value] : request.query) {
    text += name + '=';
    for (const unsigned char byte : value) text += fmt::format("%{:02x}", byte);
    text += '&';
  }
  return text + " HTTP/1.0\r\n\r\n";
}

std::uint64_t number_after(std::string_view head, std::string_view label) {
  Scanner text(head);
  return text.until(label) ? text.decimal().value_or(0) : 0;
}

}  // namespace

Result<Reply> ask_manager(const std::string& state_folder, const console::Request& request,
                          const std::function<void(std::string_view)>& on_body) {
  const auto socket = connect_in(state_folder);
  if (!socket) return fail(socket);
  const timeval patience = request.method == "GET" ? kQuestionPatience : kCommandPatience;
  setsockopt(socket->get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const std::string text = request_text(request);
  send(socket->get(), text.data(), text.size(), MSG_NOSIGNAL);

  std::optional<Reply> reply;
  std::string received;
  std::array<char, 65536> buffer{};
  ssize_t count = 0;
  while ((count = recv(socket->get(), buffer.data(), buffer.size(), 0)) != 0) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    received.append(buffer.data(), static_cast<std::size_t>(count));
    if (const std::size_t end = reply ? std::string::npos : received.find("\r\n\r\n");
        end != std::string::npos) {
      const std::string head = received.substr(0, end);
      received.erase(0, end + 4);
      reply = {number_after(head, " ") == static_cast<unsigned>(console::Code::ok),
               number_after(head, fmt::format("{}:", kFaultHeader)) != 0,
               number_after(head, fmt::format("{}:", kLastEventHeader))};
    }
    if (reply && reply->is_ok) on_body(std::exchange(received, {}));
  }
  if (!reply || count < 0) return fail("the manager of {} does not answer", state_folder);
  reply->refusal = std::move(received);
  return *reply;
}

}  // namespace weft::http
