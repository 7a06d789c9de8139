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
constexpr unsigned kMostWriters = 256;      // of the owner's socket, and of the API
constexpr unsigned kSpareConnections = 32;  // for those that are being closed
constexpr std::size_t kConnectionBytes = std::size_t{32} << 10U;
constexpr unsigned kIdleSeconds = 15;
constexpr const char* kTlsVersions = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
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

/// Whom a server is for. With neither member it is for the owner.
struct Audience {
  std::optional<HostNames> hosts;          // readers
  std::unique_ptr<Doorkeeper> doorkeeper;  // clients of the API
  Tls tls;
};

class Daemon final : public Server {
 public:
  Daemon(Audience audience, Handler handler)
      : hosts_(std::move(audience.hosts)),
        doorkeeper_(std::move(audience.doorkeeper)),
        tls_(std::move(audience.tls)),
        handler_(std::move(handler)) {}
  ~Daemon() override {
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  bool start(Descriptor socket) {
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                           (hosts_ ? 0 : MHD_USE_THREAD_PER_CONNECTION) |
                           (tls_.certificate.empty() ? 0 : MHD_USE_TLS);
    std::vector<MHD_OptionItem> pems;
    for (const auto& [option, pem] : {std::pair(MHD_OPTION_HTTPS_MEM_CERT, &tls_.certificate),
                                      {MHD_OPTION_HTTPS_MEM_KEY, &tls_.key},
                                      {MHD_OPTION_HTTPS_MEM_TRUST, &tls_.client_authority}}) {
      if (!pem->empty()) pems.push_back({option, 0, pem->data()});
    }
    if (!pems.empty())
      pems.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)});
    pems.push_back({MHD_OPTION_END});
    // clang-format off
    daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, this,
        MHD_OPTION_LISTEN_SOCKET, socket.release(),
        MHD_OPTION_CONNECTION_LIMIT, most_clients() + kSpareConnections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes,
        MHD_OPTION_CONNECTION_TIMEOUT, is_for_owner() ? 0U : kIdleSeconds,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, nullptr,
        MHD_OPTION_ARRAY, pems.data(),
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

  unsigned most_clients() const { return hosts_ ? kMostReaders : kMostWriters; }
  bool is_for_owner() const { return !hosts_ && !doorkeeper_; }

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

  static void on_completed(void* /*self*/, MHD_Connection* /*connection*/, void** state,
                           MHD_RequestTerminationCode /*how*/) {
    delete static_cast<Request*>(std::exchange(*state, nullptr));
  }

  // It is called for the head, for each piece of the body, and once more. An answer to the head
  // closes the connection, and the body is never read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* piece,
                               std::size_t* piece_size, void** state) {
    auto& daemon = *static_cast<Daemon*>(self);
    if (*state == nullptr) {
      auto* request = new Request(read_request(connection, method, path));
      *state = request;
      std::optional<Answer> refused = daemon.check_head(connection, *request);
      return refused ? daemon.respond(connection, *request, std::move(*refused)) : MHD_YES;
    }
    Request& request = *static_cast<Request*>(*state);
    if (*piece_size != 0) {
      // No answer can be given before the end.
      if (request.body.size() <= kLargestBody) request.body.append(piece, *piece_size);
      *piece_size = 0;
      return MHD_YES;
    }
    daemon.set_busy(connection, true);
    Answer answer =
        request.body.size() > kLargestBody ? too_large(request) : daemon.handler_(request);
    daemon.set_busy(connection, false);
    return daemon.respond(connection, request, std::move(answer));
  }

  static Answer too_large(const Request& request) {
    return refusal(request, Code::too_large,
                   fmt::format("a body has at most {} bytes", kLargestBody));
  }

  /// The answer, if the body is not to be read.
  std::optional<Answer> check_head(MHD_Connection* connection, Request& request) const {
    const std::string_view length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (hosts_) {
      const bool has_body =
          !length.empty() || !header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING).empty();
      if (!hosts_->accepts(header_of(connection, MHD_HTTP_HEADER_HOST))) {
        return refusal(request, Code::wrong_host,
                       "this server does not go by that name. Use its address, or give the manager "
                       "--http-host NAME.");
      }
      if (request.method != "GET" && request.method != "HEAD")
        return refusal(request, Code::wrong_method, "this server is read-only");
      return has_body ? std::optional(handler_(request)) : std::nullopt;
    }
    if (auto refused = doorkeeper_ ? admit(connection, request) : std::nullopt) return refused;
    if (parse_number(length) > kLargestBody) return too_large(request);
    return std::nullopt;
  }

  std::optional<Answer> admit(MHD_Connection* connection, Request& request) const {
    request.query.erase("format");
    const std::string address = host_in(
        *MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
    Doorkeeper::Verdict verdict{tls_.client_authority.empty() ? "" : certified_name(connection)};
    if (verdict.user.empty())
      verdict = doorkeeper_->admit(header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION), address);
    if (verdict.is_out_of_order)
      return refusal(request, Code::unavailable,
                     "the file of users is at fault; see the manager's log");
    if (verdict.must_wait)
      return refusal(request, Code::too_many_requests,
                     "too many wrong credentials from this address");
    if (verdict.user.empty())
      return refusal(request, Code::unauthorized, "this takes a user and a password, or a token");
    // A browser that remembers a password would send it on behalf of any page.
    if (!header_of(connection, "Origin").empty())
      return refusal(request, Code::forbidden, "this API is not for browsers");
    request.query["by"] = fmt::format("{} at {}", verdict.user, address);
    return std::nullopt;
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
    const auto deadline =
        is_for_owner() ? Clock::time_point::max() : Clock::now() + kLongestAnswerTime;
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
    if (answer.code == Code::wrong_method) add(MHD_HTTP_HEADER_ALLOW, answer.allowed_methods);
    if (answer.code == Code::unauthorized)
      add(MHD_HTTP_HEADER_WWW_AUTHENTICATE, R"(Basic realm="weft")");
    if (!is_for_owner()) {
      for (const auto& [name, value] : kSafetyHeaders) add(name, value);
    }
    if (!doorkeeper_) {
      add(kFaultHeader, answer.shows_fault ? "1" : "0");
      add(kLastEventHeader, std::to_string(answer.last_event));
    }
    const MHD_Result queued =
        MHD_queue_response(connection, static_cast<unsigned>(answer.code), response);
    MHD_destroy_response(response);
    return queued;
  }

  std::optional<HostNames> hosts_;
  std::unique_ptr<Doorkeeper> doorkeeper_;
  Tls tls_;
  Handler handler_;
  std::mutex mutex_;           // all connections but the readers' have a thread each
  std::list<Client> clients_;  // the one that has been idle longest first
  std::shared_ptr<const bool> seat_ = std::make_shared<const bool>();  // one copy per long answer
  MHD_Daemon* daemon_ = nullptr;
};

Result<std::unique_ptr<Server>> start_daemon(Descriptor socket, Audience audience,
                                             Server::Handler handler) {
  auto daemon = std::make_unique<Daemon>(std::move(audience), std::move(handler));
  if (daemon->start(std::move(socket))) return daemon;
  return fail("cannot start an HTTP server: {}", std::strerror(errno));
}

}  // namespace

Result<std::unique_ptr<Server>> Server::for_readers(Descriptor socket, HostNames hosts,
                                                    Handler handler) {
  return start_daemon(std::move(socket), {.hosts = std::move(hosts)}, std::move(handler));
}

Result<std::unique_ptr<Server>> Server::for_owner(Descriptor socket, Handler handler) {
  return start_daemon(std::move(socket), {}, std::move(handler));
}

Result<std::unique_ptr<Server>> Server::for_api(Descriptor socket, Tls tls,
                                                std::unique_ptr<Doorkeeper> doorkeeper,
                                                Handler handler) {
  return start_daemon(std::move(socket),
                      {.doorkeeper = std::move(doorkeeper), .tls = std::move(tls)},
                      std::move(handler));
}

}  // namespace weft::http
