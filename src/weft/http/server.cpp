#include "weft/http/server.hpp"

#include <microhttpd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>

#include "weft/base/text.hpp"
#include "weft/console/questions.hpp"

namespace weft::http {
namespace {

using console::Answer;
using console::Code;
using console::Request;
using Clock = std::chrono::steady_clock;

// Together they stay far below descriptor 1024, from which on ibsim's library takes all for its
// own.
constexpr unsigned kMostReaders = 128;
constexpr unsigned kMostOwners = 64;
constexpr unsigned kSpareConnections = 32;  // for those that are being closed
constexpr std::size_t kConnectionBytes = std::size_t{32} << 10U;
constexpr unsigned kReaderIdleSeconds = 15;
// Each keeps an old view in memory.
constexpr long kMostLongAnswers = 16;
constexpr auto kLongestAnswerTime = std::chrono::minutes(2);

constexpr std::array<std::pair<const char*, const char*>, 5> kSafetyHeaders{
    {{"Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
     {"X-Content-Type-Options", "nosniff"},
     {"Cross-Origin-Resource-Policy", "same-origin"},
     {"Referrer-Policy", "no-referrer"},
     {"Cache-Control", "no-store"}}};

/// An answer too long for one piece.
struct LongAnswer {
  console::Body body;
  std::string piece;
  std::size_t sent = 0;
  Clock::time_point deadline;
  std::shared_ptr<const bool> seat;

  static ssize_t read(void* self, std::uint64_t /*position*/, char* buffer, std::size_t size) {
    auto& answer = *static_cast<LongAnswer*>(self);
    if (Clock::now() > answer.deadline) return MHD_CONTENT_READER_END_WITH_ERROR;
    if (answer.sent == answer.piece.size()) {
      answer.piece = answer.body.read();
      answer.sent = 0;
    }
    if (answer.piece.empty()) return MHD_CONTENT_READER_END_OF_STREAM;
    const std::size_t count = answer.piece.copy(buffer, size, answer.sent);
    answer.sent += count;
    return static_cast<ssize_t>(count);
  }
};

Request read_request(MHD_Connection* connection, const char* method, const char* path) {
  Request request{method, path};
  MHD_get_connection_values(
      connection, MHD_GET_ARGUMENT_KIND,
      [](void* into, MHD_ValueKind, const char* name, const char* value) {
        static_cast<Request*>(into)->query.emplace(name, value != nullptr ? value : "");
        return MHD_YES;
      },
      &request);
  return request;
}

std::string_view header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

class Daemon final : public Server {
 public:
  /// Without `hosts` it is the owner's.
  Daemon(std::optional<HostNames> hosts, Handler handler)
      : hosts_(std::move(hosts)), handler_(std::move(handler)) {}
  ~Daemon() override {
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  bool start(Descriptor socket) {
    const unsigned flags =
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (hosts_ ? 0 : MHD_USE_THREAD_PER_CONNECTION);
    // clang-format off
    daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,
        MHD_OPTION_LISTEN_SOCKET, socket.release(),
        MHD_OPTION_CONNECTION_LIMIT, most_clients() + kSpareConnections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes,
        MHD_OPTION_CONNECTION_TIMEOUT, hosts_ ? kReaderIdleSeconds : 0U,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
        MHD_OPTION_END);
    // clang-format on
    return daemon_ != nullptr;
  }

 private:
  struct Client {
    MHD_Connection* connection = nullptr;
    int socket = -1;
    bool is_busy = false;  // the handler is at work for it
  };

  unsigned most_clients() const { return hosts_ ? kMostReaders : kMostOwners; }

  // Clients that dawdle cannot keep others out: a newcomer displaces one of them.
  static void on_connection(void* self, MHD_Connection* connection, void** /*state*/,
                            MHD_ConnectionNotificationCode code) {
    auto& daemon = *static_cast<Daemon*>(self);
    const std::scoped_lock lock(daemon.mutex_);
    std::list<Client>& clients = daemon.clients_;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
      clients.remove_if([&](const Client& client) { return client.connection == connection; });
      return;
    }
    const auto idle = std::ranges::find(clients, false, &Client::is_busy);
    if (clients.size() >= daemon.most_clients() && idle != clients.end()) {
      shutdown(idle->socket, SHUT_RDWR);
      clients.erase(idle);
    }
    clients.push_back(
        {connection,
         MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd});
  }

  void set_busy(MHD_Connection* connection, bool is_busy) {
    const std::scoped_lock lock(mutex_);
    const auto client = std::ranges::find(clients_, connection, &Client::connection);
    if (client == clients_.end()) return;
    client->is_busy = is_busy;
    clients_.splice(clients_.end(), clients_, client);
  }

  // An answer queued before the request's end closes the connection, so no body is ever read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* /*body*/,
                               std::size_t* /*body_size*/, void** state) {
    const bool has_body = !header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH).empty() ||
                          !header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING).empty();
    if (std::exchange(*state, self) == nullptr && !has_body) return MHD_YES;
    auto& daemon = *static_cast<Daemon*>(self);
    const Request request = read_request(connection, method, path);
    daemon.set_busy(connection, true);
    Answer answer = daemon.answer(connection, request);
    daemon.set_busy(connection, false);
    return daemon.respond(connection, request, std::move(answer));
  }

  Answer answer(MHD_Connection* connection, const Request& request) const {
    if (hosts_ && !hosts_->accepts(header_of(connection, MHD_HTTP_HEADER_HOST))) {
      return refusal(request, Code::wrong_host,
                     "this server does not go by that name. Use its address, or give the manager "
                     "--http-host NAME.");
    }
    if (hosts_ && request.method != "GET" && request.method != "HEAD") {
      return refusal(request, Code::wrong_method, "this server is read-only");
    }
    return handler_(request);
  }

  MHD_Response* make_response(const Request& request, Answer& answer) const {
    std::string piece = answer.body.read();
    if (hosts_ && !answer.body.at_end() && seat_.use_count() > kMostLongAnswers) {
      answer = refusal(request, Code::unavailable, "too many long answers at once; try again");
      piece = answer.body.read();
    }
    if (answer.body.at_end()) {
      return MHD_create_response_from_buffer(piece.size(), piece.data(), MHD_RESPMEM_MUST_COPY);
    }
    const auto deadline = hosts_ ? Clock::now() + kLongestAnswerTime : Clock::time_point::max();
    return MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, kConnectionBytes, LongAnswer::read,
        new LongAnswer{std::move(answer.body), std::move(piece), 0, deadline, seat_},
        [](void* self) { delete static_cast<LongAnswer*>(self); });
  }

  MHD_Result respond(MHD_Connection* connection, const Request& request, Answer answer) const {
    MHD_Response* response = make_response(request, answer);
    if (response == nullptr) return MHD_NO;
    const auto add = [&](const char* name, std::string_view value) {
      MHD_add_response_header(response, name, std::string(value).c_str());
    };
    add(MHD_HTTP_HEADER_CONTENT_TYPE, answer.content_type);
    if (answer.code == Code::wrong_method) add(MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (hosts_) {
      for (const auto& [name, value] : kSafetyHeaders) add(name, value);
    } else {
      add(kFaultHeader, answer.shows_fault ? "1" : "0");
      add(kLastEventHeader, std::to_string(answer.last_event));
    }
    const MHD_Result queued =
        MHD_queue_response(connection, static_cast<unsigned>(answer.code), response);
    MHD_destroy_response(response);
    return queued;
  }

  std::optional<HostNames> hosts_;
  Handler handler_;
  std::mutex mutex_;           // the owner's connections have a thread each
  std::list<Client> clients_;  // the one that has been idle longest first
  std::shared_ptr<const bool> seat_ = std::make_shared<const bool>();  // one copy per long answer
  MHD_Daemon* daemon_ = nullptr;
};

Result<std::unique_ptr<Server>> start_daemon(Descriptor socket, std::optional<HostNames> hosts,
                                             Server::Handler handler) {
  auto daemon = std::make_unique<Daemon>(std::move(hosts), std::move(handler));
  if (daemon->start(std::move(socket))) return daemon;
  return fail("cannot start an HTTP server: {}", std::strerror(errno));
}

}  // namespace

Result<std::unique_ptr<Server>> Server::for_readers(Descriptor socket, HostNames hosts,
                                                    Handler handler) {
  return start_daemon(std::move(socket), std::move(hosts), std::move(handler));
}

Result<std::unique_ptr<Server>> Server::for_owner(Descriptor socket, Handler handler) {
  return start_daemon(std::move(socket), std::nullopt, std::move(handler));
}

}  // namespace weft::http
