#include "weft/serve/client.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "weft/base/text.hpp"
#include "weft/serve/exchange.hpp"

namespace weft::serve {
namespace {

constexpr timeval kServerPatience{.tv_sec = 30};

Result<Answer> ask_server(const std::string& path, FrameKind kind, std::string_view payload) {
  if (payload.size() > kMaxRequestBytes) {
    return fail("the simulator takes at most {} MiB at a time", kMaxRequestBytes >> 20U);
  }
  const int socket = connect_to(path.c_str());
  if (socket < 0 && (errno == ENOENT || errno == ECONNREFUSED)) {
    return fail("no simulator is listening on {0}. Start one: weft sim serve FABRIC --socket {0}",
                path);
  }
  if (socket < 0) return fail("cannot reach the simulator on {}: {}", path, std::strerror(errno));
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &kServerPatience, sizeof kServerPatience);
  Answer answer = exchange(socket, {.kind = kind}, payload);
  close(socket);

  if (answer.error == 0) return answer;
  if (!answer.payload.empty()) return fail("{}", answer.payload);
  return fail("{} does not answer as a simulator of this release of weft would", path);
}

}  // namespace

Result<Guid> find_served_node(const std::string& socket_path, const std::string& name) {
  const Result<Answer> answer = ask_server(socket_path, FrameKind::attach, name);
  if (!answer) return fail(answer);
  return Guid(answer->subject);
}

Result<sim::Report> request_action(const std::string& socket_path,
                                   std::span<const std::string> words) {
  std::string payload;
  for (const std::string& word : words) payload.append(word).push_back('\0');
  const Result<Answer> answer = ask_server(socket_path, FrameKind::act, payload);
  if (!answer) return fail(answer);
  return sim::Report{.text = answer->payload, .is_fault = answer->subject != 0};
}

Result<void> request_scenario(const std::string& socket_path, LineReader scenario) {
  std::string payload = scenario.name() + '\0';
  while (const auto line = scenario.next()) payload.append(*line).push_back('\n');
  if (const Result<void> whole = scenario.status(); !whole) return whole;
  const Result<Answer> answer = ask_server(socket_path, FrameKind::play, payload);
  if (!answer) return fail(answer);
  return {};
}

}  // namespace weft::serve
