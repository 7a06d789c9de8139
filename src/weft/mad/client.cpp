#include "weft/mad/client.hpp"

#include "weft/base/text.hpp"
#include "weft/mad/engine.hpp"
#include "weft/wire/smp.hpp"

namespace weft::mad {

std::string_view name_of(Drop reason) {
  static constexpr std::array<std::string_view, kDropReasons> kNames{
      "truncated",        "bad_base_version", "wrong_class", "unmatched_response",
      "unserved_request", "bad_rmpp",         "stray_rmpp",  "out_of_order",
      "out_of_turn",      "duplicate",        "over_limit"};
  return kNames[static_cast<std::size_t>(reason)];
}

Result<std::unique_ptr<Client>> Client::open(Port& port, Scheduler& scheduler,
                                             const ClientOptions& options, Handler handler) {
  if (wire::has_oui(options.mgmt_class) && (options.oui == 0 || options.oui > 0xFF'FFFF)) {
    return fail("class {:#04x} needs an OUI of 24 bits", static_cast<unsigned>(options.mgmt_class));
  }
  if (options.receive_window == 0 || options.receive_window > RmppSender::kMaxUnacknowledged) {
    return fail("the receive window must be 1 to {} segments", RmppSender::kMaxUnacknowledged);
  }
  if (std::ranges::any_of(options.methods, wire::has_response_bit)) {
    return fail("a client can serve requests only, not methods with the response bit");
  }
  auto engine = std::make_shared<Engine>(port, scheduler, options, std::move(handler));
  if (const auto opened = engine->open(); !opened) return fail(opened);
  return std::unique_ptr<Client>(new Client(std::move(engine)));
}

Client::Client(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory, or from a callback
Client::~Client() { close(); }

Result<Ticket> Client::request(Message message, OnResponse on_response,
                               const RequestOptions& options) {
  return engine_->request(std::move(message), std::move(on_response), options);
}

Result<Ticket> Client::send(Message message, OnSent on_sent, Stream more) {
  OnResponse on_end;
  if (on_sent) {
    on_end = [on_sent = std::move(on_sent)](Reply<Message>&& end) {
      on_sent(end ? Reply<void>() : Reply<void>(tl::unexpect, end.error()));
    };
  }
  return engine_->send(std::move(message), std::move(on_end), std::move(more));
}

Result<Ticket> Client::respond(const Message& request, wire::Status status, wire::ByteSpan data,
                               std::optional<std::size_t> record_size) {
  auto response =
      make_response(request, status, data.empty() ? 0 : record_size.value_or(data.size()));
  if (!response) {
    return fail("method {:#04x} takes no response", static_cast<unsigned>(request.header.method()));
  }
  if (response->data.empty()) {
    response->data.assign(data.begin(), data.end());
  } else if (data.size() <= std::min(wire::kSmpDataSize, response->data.size())) {
    std::ranges::copy(data, response->data.begin());  // a directed SMP keeps its paths
  } else {
    return fail("{} bytes do not fit an SMP", data.size());
  }
  return engine_->send(std::move(*response), {}, {});
}

bool Client::cancel(Ticket ticket) { return engine_->cancel(ticket); }

void Client::close() { engine_->close(); }

const ClientCounters& Client::counters() const { return engine_->counters(); }

}  // namespace weft::mad
