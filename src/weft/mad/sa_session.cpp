#include "weft/mad/sa_session.hpp"

#include "weft/base/text.hpp"

namespace weft::mad {
namespace {

constexpr unsigned kMostDeferrals = 10;
constexpr Duration kWaitWhenBusy = std::chrono::seconds(1);
constexpr Duration kRecentlyHeard = std::chrono::seconds(60);
constexpr std::uint8_t kLongestExponent = 20;

/// The bit of the SA's capability mask without which it cannot answer, or 0. The other optional
/// records are not checked, because OpenSM answers them without saying so.
std::uint16_t capability_needed(const SaRequest& request) {
  if (request.method == wire::Method::get_trace_table) return wire::sa_capability::kOptionalRecords;
  if (request.attribute == wire::McMemberRecord::kId) return wire::sa_capability::kMulticast;
  if (request.attribute == wire::MultiPathRecord::kId) return wire::sa_capability::kMultiPath;
  return 0;
}

Address redirected_address(const wire::ClassPortInfo& info) {
  Address address{.remote_lid = info.redirect_lid(),
                  .remote_qp = info.redirect_qp() == kSmpQp ? kGeneralQp : info.redirect_qp(),
                  .q_key = info.redirect_q_key(),
                  .p_key = info.redirect_p_key(),
                  .sl = info.redirect_sl()};
  if (info.redirect_gid()) {
    address.global = GlobalRoute{.remote_gid = info.redirect_gid(),
                                 .flow_label = info.redirect_flow_label(),
                                 .traffic_class = info.redirect_traffic_class()};
  }
  return address;
}

Reply<SaRecords> split_records(const SaRequest& request, Message&& response) {
  const wire::Status status = response.header.status();
  const bool is_table = wire::asks_for_table(request.method);
  if (is_table && status == wire::sa_status::kNoRecords) return SaRecords{};
  if (status != wire::Status::ok) return refused(status, wire::MgmtClass::sa);
  // GetMulti and GetTraceTable are answered with records of another kind.
  const bool same_kind = !is_table || request.method == wire::Method::get_table;
  if (same_kind && response.header.attribute_id() != request.attribute) {
    return failed(Failure::Kind::malformed, "records of another kind");
  }

  const std::size_t stride = response.class_header_as<wire::SaHeader>().attribute_offset() * 8U;
  std::vector<std::uint8_t>& data = response.data;
  if (!is_table) {
    const std::size_t size = data.size();
    if (size == 0 || size < request.record_size)
      return failed(Failure::Kind::malformed, "cut short");
    return SaRecords{std::move(data), size};
  }
  // Only RMPP tells how long the data are.
  if (!response.rmpp) data.resize(std::min(data.size(), stride));
  if (data.empty()) return SaRecords{};
  if (stride == 0 || stride < request.record_size) {
    return failed(Failure::Kind::malformed, fmt::format("records {} bytes apart", stride));
  }
  if (const std::size_t rest = data.size() % stride; rest != 0) {
    if (request.record_size == 0 || rest < request.record_size) {
      return failed(Failure::Kind::malformed, "the table ends within a record");
    }
    data.resize(data.size() - rest + stride);
  }
  return SaRecords{std::move(data), stride};
}

}  // namespace

SaSession::SaSession(Port& port, Scheduler& scheduler, SaOptions options)
    : port_(port), scheduler_(scheduler), options_(std::move(options)) {}

Result<void> SaSession::open() {
  Client::Handler on_report;
  if (options_.on_notice) {
    on_report = [this](Message&& report) {
      const auto share = shared_from_this();
      subscriber_->on_report(*client_, report);
    };
  }
  auto client = Client::open(port_, scheduler_,
                             {.mgmt_class = wire::MgmtClass::sa,
                              .class_version = wire::kSaClassVersion,
                              .methods = {wire::Method::report},
                              .segmentation = options_.segmentation,
                              .max_message_size = options_.max_response_size},
                             std::move(on_report));
  if (!client) return fail(client);
  client_ = std::move(*client);
  if (options_.on_notice) subscriber_.emplace(*this, scheduler_, options_);
  return {};
}

Ticket SaSession::add(SaRequest request, Callback callback) {
  const Ticket ticket(++last_ticket_);
  Operation& operation = operations_.try_emplace(ticket, scheduler_).first->second;
  operation.request = std::move(request);
  operation.callback = std::move(callback);
  operation.started = scheduler_.now();
  return ticket;
}

Ticket SaSession::submit(SaRequest request, Callback callback) {
  const Ticket ticket = add(std::move(request), std::move(callback));
  attempt(ticket);
  return ticket;
}

Ticket SaSession::reject(std::string why, Callback callback) {
  const Ticket ticket = add({}, std::move(callback));
  finish_soon(ticket, {.kind = Failure::Kind::send_failed, .detail = std::move(why)});
  return ticket;
}

bool SaSession::cancel(Ticket ticket) {
  const auto found = operations_.find(ticket);
  if (found == operations_.end()) return false;
  if (found->second.in_flight) client_->cancel(found->second.in_flight);
  finish(ticket, failed(Failure::Kind::cancelled));
  return true;
}

void SaSession::close() {
  const auto share = shared_from_this();
  if (std::exchange(open_, false) && subscriber_) subscriber_->stop();
  client_->close();
  const Ticket last(last_ticket_);
  while (!operations_.empty() && operations_.begin()->first <= last) {
    cancel(operations_.begin()->first);
  }
}

Lid SaSession::find_manager() {
  const PortStatus status = port_.status();
  const Lid lid = status.state == wire::PortState::active ? status.sm_lid : Lid();
  manager_.sl = status.sm_sl;
  if (lid != manager_.remote_lid) {
    manager_.remote_lid = lid;
    redirection_.reset();
    capabilities_.reset();
    if (knowledge_ == Knowledge::settled) knowledge_ = Knowledge::none;
    ++epoch_;
  }
  return lid;
}

bool SaSession::is_sa(const Address& address) const {
  return address.remote_lid == manager_.remote_lid ||
         (redirection_ && address.remote_lid == redirection_->remote_lid);
}

Message SaSession::message_for(const SaRequest& request) const {
  Message message = make_request(redirection_.value_or(manager_), request.method, request.attribute,
                                 request.modifier);
  wire::SaHeader header;
  header.set_sm_key(options_.sm_key);
  header.set_attribute_offset((request.data.size() + 7) / 8);
  header.set_component_mask(request.mask);
  message.set_class_header(header);
  message.data = request.data;
  message.rmpp = request.method == wire::Method::get_multi;
  return message;
}

void SaSession::send_unheeded(const SaRequest& request) {
  if (manager_.remote_lid) static_cast<void>(client_->send(message_for(request)));
}

bool SaSession::port_does_rmpp() const {
  return options_.segmentation == Segmentation::automatic && port_.has_rmpp();
}

bool SaSession::is_recently_heard() const {
  return last_heard_ && scheduler_.now() - *last_heard_ <= kRecentlyHeard;
}

/// A port that reassembles shows nothing of a table until all of it is there.
bool SaSession::has_growing_timeout(const Operation& operation) const {
  return !options_.timeout && wire::asks_for_table(operation.request.method) && port_does_rmpp();
}

Duration SaSession::timeout(const Operation& operation) const {
  if (options_.timeout) return *options_.timeout;
  const std::uint8_t response =
      capabilities_ ? capabilities_->response_time_value() : kLongestExponent;
  Duration timeout = time_of_exponent(response) +
                     2 * time_of_exponent(std::min(options_.subnet_timeout, kLongestExponent));
  if (has_growing_timeout(operation) && is_recently_heard()) {
    for (unsigned i = 0; i < operation.timeouts; ++i) timeout = doubled_for_port(timeout);
  }
  return std::min(timeout, options_.give_up_after);
}

/// Each attempt is a transaction of its own, with a fresh ID.
void SaSession::attempt(Ticket ticket) {
  Operation& operation = operations_.at(ticket);
  const auto cannot_send = [&](std::string why) {
    finish_soon(ticket, {.kind = Failure::Kind::send_failed, .detail = std::move(why)});
  };
  if (!open_) return cannot_send("the client is closed");
  if (!manager_.remote_lid && !find_manager()) {
    return cannot_send("the port is not active; start a subnet manager");
  }
  if (knowledge_ == Knowledge::none) ask_for_capabilities();
  const std::uint16_t needed = capability_needed(operation.request);
  operation.awaits_capabilities = needed != 0 && knowledge_ == Knowledge::asked;
  if (operation.awaits_capabilities) return;
  if (capabilities_ && (capabilities_->capability_mask() & needed) != needed) {
    return finish_soon(ticket,
                       refused(wire::Status::unsupported_attribute, wire::MgmtClass::sa).value());
  }

  Message message = message_for(operation.request);
  const Patience patience{timeout(operation),
                          message.rmpp && !port_does_rmpp() ? options_.retries : 0};
  const auto sent = client_->request(
      std::move(message),
      [this, ticket](Reply<Message>&& response) { on_response(ticket, std::move(response)); },
      {.patience = patience});
  if (!sent) return cannot_send(sent.error().message);
  operation.in_flight = *sent;
  operation.epoch = epoch_;
}

void SaSession::ask_for_capabilities() {
  knowledge_ = Knowledge::asked;
  const auto on_answer = [this](Reply<SaRecords>&& answer) {
    knowledge_ = Knowledge::settled;
    if (answer) capabilities_ = wire::decode<wire::ClassPortInfo>(answer->data);
    for (auto& [ticket, operation] : operations_) {
      if (operation.awaits_capabilities) attempt(ticket);
    }
  };
  submit({.method = wire::Method::get,
          .attribute = wire::ClassPortInfo::kId,
          .record_size = wire::ClassPortInfo::kSize},
         on_answer);
}

void SaSession::on_response(Ticket ticket, Reply<Message>&& response) {
  Operation& operation = operations_.at(ticket);
  operation.in_flight = {};
  if (!response) {
    if (response.error().kind == Failure::Kind::cancelled) return;  // the canceller finishes it
    if (response.error().kind == Failure::Kind::timeout) return on_timeout(ticket);
    return finish(ticket, tl::unexpected(std::move(response.error())));
  }
  last_heard_ = scheduler_.now();
  const wire::Status status = response->header.status();
  if ((status == wire::Status::busy || status == wire::Status::redirect) &&
      operation.deferrals++ < kMostDeferrals) {
    return on_deferral(ticket, *response);
  }
  finish(ticket, split_records(operation.request, std::move(*response)));
}

void SaSession::on_deferral(Ticket ticket, const Message& response) {
  if (response.header.status() == wire::Status::busy) {
    operations_.at(ticket).timer.start(kWaitWhenBusy, [this, ticket] { attempt(ticket); });
    return;
  }
  const Address address = redirected_address(response.data_as<wire::ClassPortInfo>());
  if (!is_unicast(address.remote_lid)) {
    return finish(ticket, failed(Failure::Kind::malformed, "redirected to no LID"));
  }
  redirection_ = address;
  ++epoch_;
  attempt(ticket);
}

void SaSession::on_timeout(Ticket ticket) {
  Operation& operation = operations_.at(ticket);
  if (operation.epoch == epoch_ && redirection_) {
    redirection_.reset();
    ++epoch_;
  } else if (operation.epoch == epoch_) {
    find_manager();
  }
  const TimePoint now = scheduler_.now();
  if (now - operation.started >= options_.give_up_after) {
    return finish(ticket, failed(Failure::Kind::timeout));
  }
  // A short question tells a slow table from a dead SA.
  if (has_growing_timeout(operation) && !is_recently_heard() && knowledge_ == Knowledge::settled &&
      operation.timeouts == 0) {
    ask_for_capabilities();
  }
  if (operation.epoch != epoch_ || operation.timeouts++ < options_.retries) return attempt(ticket);
  if (!is_recently_heard()) return finish(ticket, failed(Failure::Kind::timeout));
  // Some ports report a loss at once, and this must not become a flood.
  operation.timer.start(kWaitWhenBusy, [this, ticket] { attempt(ticket); });
}

void SaSession::finish_soon(Ticket ticket, Failure failure) {
  Operation& operation = operations_.at(ticket);
  operation.awaits_capabilities = false;
  operation.timer.start({}, [this, ticket, failure = std::move(failure)] {
    finish(ticket, tl::unexpected(failure));
  });
}

void SaSession::finish(Ticket ticket, Reply<SaRecords>&& outcome) {
  const auto share = shared_from_this();
  const Callback callback = std::move(operations_.at(ticket).callback);
  operations_.erase(ticket);
  callback(std::move(outcome));
}

}  // namespace weft::mad
