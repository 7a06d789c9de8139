#include "weft/mad/smp_dispatcher.hpp"

#include "weft/base/text.hpp"
#include "weft/wire/node_info.hpp"

namespace weft::mad {
namespace {

constexpr std::size_t kSmpDataOffset = wire::Smp::Fields::data.offset / 8;
constexpr unsigned kAnswersToRecover = 8;
constexpr unsigned kProbeRetries = 2;

constexpr unsigned kTurnsAfterProbe = 16;
constexpr unsigned kUsualQuickTries = 3;
constexpr unsigned kMostQuickTries = 48;
// Switches announce up to 2.1 s as their RespTimeValue.
constexpr Duration kSlowestSet = std::chrono::milliseconds(2500);
constexpr std::size_t kMostSlowSets = 65536;
constexpr Duration kFirstBusyPause = std::chrono::milliseconds(2);
// Under a limit on the rate, what was not used in this time is lost.
constexpr Duration kBurst = std::chrono::milliseconds(4);

// Newer kernels let an agent await 128 responses, and hold further requests back with no timer
// running. Those that were cancelled here still count there, until they time out.
constexpr std::size_t kMostAwaited = 112;

std::uint64_t device_key(const SmpTarget& target) {
  if (target.device != 0) return target.device;
  if (const Lid* lid = std::get_if<Lid>(&target.route)) return mix_bits(~std::uint64_t{lid->value});
  std::uint64_t key = 0;
  for (const PortNumber port : std::get<wire::DirectedPath>(target.route).ports()) {
    key = mix_bits(key + port + 1);
  }
  return key;
}

Message message_for(const SmpDispatcher::Request& request) {
  wire::Smp smp;
  smp.set_mgmt_class(wire::MgmtClass::smp);
  smp.set_method(request.method);
  smp.set_attribute_id(request.attribute);
  smp.set_attribute_modifier(request.modifier);
  smp.set_m_key(request.target.m_key);
  smp.set_data(request.data);
  const Lid* lid = std::get_if<Lid>(&request.target.route);
  if (lid == nullptr) smp.direct_along(std::get<wire::DirectedPath>(request.target.route));
  return decode_message({.remote_lid = lid != nullptr ? *lid : kPermissiveLid}, smp.bytes);
}

Reply<wire::ByteSpan> read_reply(const SmpDispatcher::Request& request, const Message& response) {
  const auto smp = wire::decode<wire::Smp>(response.header.bytes);
  const auto malformed = [](std::string why) {
    return failed(Failure::Kind::malformed, std::move(why));
  };
  if (smp.is_directed() && !smp.returning()) return malformed("the direction bit is clear");
  if (smp.attribute_id() != request.attribute) {
    return malformed(
        fmt::format("attribute {:#06x} for {:#06x}", smp.attribute_id(), request.attribute));
  }
  const wire::Status status = smp.is_directed() ? smp.smp_status() : smp.status();
  if (status != wire::Status::ok) return refused(status, smp.mgmt_class());
  // PortInfo's top bit tells what the manager knows; it does not pick the port.
  const std::uint32_t ignored =
      request.attribute == wire::PortInfo::kId ? wire::PortInfo::kExtendedSpeedsModifier : 0;
  if (((smp.attribute_modifier() ^ request.modifier) & ~ignored) != 0) {
    return malformed(
        fmt::format("modifier {:#x} for {:#x}", smp.attribute_modifier(), request.modifier));
  }
  if (response.data.size() < wire::kSmpDataSize) return malformed("cut short");
  return wire::ByteSpan(response.data).first(wire::kSmpDataSize);
}

/// The port that a NodeInfo names, or else the one that was meant.
Guid sender_of(const SmpDispatcher::Request& request, const Message& response) {
  const Reply<wire::ByteSpan> reply = read_reply(request, response);
  return reply ? wire::decode<wire::NodeInfo>(*reply).port_guid() : request.target.port;
}

std::pair<Guid, wire::AttributeId> kind_of_set(const SmpDispatcher::Request& request) {
  return {request.method == wire::Method::set ? request.target.port : Guid(), request.attribute};
}

bool says_busy(const Message& response) {
  return (static_cast<unsigned>(response.header.status()) &
          static_cast<unsigned>(wire::Status::busy)) != 0;
}

}  // namespace

SmpDispatcher::SmpDispatcher(Scheduler& scheduler, const SmpOptions& options, Handler handler)
    : scheduler_(scheduler),
      options_(options),
      handler_(std::move(handler)),
      window_(std::min(options.window, kMostAwaited), options.timeout),
      overdue_timer_(scheduler),
      failure_timer_(scheduler),
      pace_timer_(scheduler) {}

Result<void> SmpDispatcher::open(Port& port) {
  Client::Handler serve;
  if (handler_) serve = [this](Message&& message) { on_request(message); };
  for (const auto mgmt_class : {wire::MgmtClass::smp, wire::MgmtClass::directed_smp}) {
    auto client = Client::open(port, scheduler_,
                               {.mgmt_class = mgmt_class,
                                .class_version = wire::kSmpClassVersion,
                                .role = Role::manager,
                                .patience = {options_.timeout, options_.retries}},
                               serve);
    if (!client) return fail(client);
    (mgmt_class == wire::MgmtClass::smp ? by_lid_ : directed_) = std::move(*client);
  }
  return {};
}

void SmpDispatcher::on_request(const Message& message) {
  const auto share = shared_from_this();
  SmpRequest request{.from = message.address};
  encode_headers(message, request.smp.bytes);
  std::ranges::copy(message.data, &request.smp.bytes[kSmpDataOffset]);
  handler_(request);
}

void SmpDispatcher::discard() {
  discarded_ = true;
  overdue_timer_.stop();
  failure_timer_.stop();
  pace_timer_.stop();
  for (auto& [key, device] : devices_) device.pause.reset();
  by_lid_.reset();
  directed_.reset();
}

void SmpDispatcher::cancel_if(const std::function<bool(const Request&)>& is_unwanted) {
  const auto share = shared_from_this();
  fail_if(is_unwanted, Failure::Kind::cancelled);
  failure_timer_.stop();
  report_failures();
}

std::vector<wire::DirectedPath> SmpDispatcher::paths_silent_since(TimePoint time) const {
  // Where queues are long or lose SMPs, most requests would be listed, for no fault of their path.
  time = std::min(time, late_if_sent_by());
  std::vector<wire::DirectedPath> paths;
  for (const Requests* requests : {&overdue_, &in_window_}) {
    for (const Request& request : *requests) {
      const bool may_be_lost = request.is_quick_try && request.quick_tries < kUsualQuickTries;
      if (request.is_directed() && !may_be_lost && request.sent <= time)
        paths.push_back(std::get<wire::DirectedPath>(request.target.route));
    }
  }
  return paths;
}

void SmpDispatcher::fail_if(const std::function<bool(const Request&)>& is_unwanted,
                            Failure::Kind kind) {
  const auto cancel_among = [&](Requests& requests, bool are_sent) {
    for (auto next = requests.begin(); next != requests.end();) {
      const auto request = next++;
      if (!is_unwanted(*request)) continue;
      if (are_sent) {
        client_for(request->is_directed()).cancel(request->ticket);
        --request->device->in_flight;
      }
      fail_soon(requests, request, {.kind = kind});
    }
  };
  cancel_among(overdue_, true);
  cancel_among(in_window_, true);
  for (auto next = devices_.begin(); next != devices_.end();) {
    Device& device = (next++)->second;
    cancel_among(device.queue, false);
    offer_turn(device);
  }
  fill_window();
}

SmpCounters SmpDispatcher::counters() const {
  SmpCounters counters = counters_;
  counters.retries += by_lid_->counters().retries + directed_->counters().retries;
  return counters;
}

void SmpDispatcher::submit(Request&& request) {
  const std::uint64_t key = device_key(request.target);
  const auto [entry, is_new] = devices_.try_emplace(key);
  Device& device = entry->second;
  device.key = key;
  if (is_new) device.heard = idle_devices_.find(key);
  request.submitted = scheduler_.now();
  device.queue.push_back(std::move(request));
  ++pending_;
  offer_turn(device);
  fill_window();
}

/// Queues the device for a turn if it can use one, and forgets it if it has no work at all.
void SmpDispatcher::offer_turn(Device& device) {
  if (device.has_turn) return;
  if (device.queue.empty()) {
    if (device.in_flight != 0) return;
    idle_devices_.note(device.key, device.is_in_doubt ? Sighting() : device.heard);
    devices_.erase(std::uint64_t{device.key});
    return;
  }
  if (device.pause && device.pause->running()) return;
  const bool wary = device.probing || device.cautious_answers > 0;
  if (device.in_flight >= (wary ? 1 : options_.device_window)) return;
  device.has_turn = true;
  device.turns_in_a_row != 0 ? turns_.push_front(&device) : turns_.push_back(&device);
}

bool SmpDispatcher::is_window_full() const {
  return in_window_.size() >= window_.size() || in_window_.size() + overdue_.size() >= kMostAwaited;
}

bool SmpDispatcher::take_allowance() {
  if (options_.most_per_second == 0) return true;
  const TimePoint now = scheduler_.now();
  if (next_allowance_ > now) {
    if (!pace_timer_.running())
      pace_timer_.start(std::max(next_allowance_ - now, kBurst / 4), [this] { fill_window(); });
    return false;
  }
  next_allowance_ = std::max(next_allowance_, now - kBurst) +
                    Duration(std::chrono::seconds(1)) / options_.most_per_second;
  return true;
}

void SmpDispatcher::fill_window() {
  while (!is_window_full() && !turns_.empty() && take_allowance()) {
    Device& device = *turns_.front();
    turns_.pop_front();
    device.has_turn = false;
    if (!device.queue.empty() && !(device.pause && device.pause->running())) send_next(device);
    offer_turn(device);
  }
  if (in_window_.empty()) return overdue_timer_.stop();
  const TimePoint due =
      in_window_.front().sent + std::min(round_trips_.late_after(), options_.timeout);
  if (overdue_timer_.running() && overdue_timer_due_ <= due) return;
  overdue_timer_due_ = due;
  overdue_timer_.start(due - scheduler_.now(), [this] { release_overdue(); });
}

TimePoint SmpDispatcher::late_if_sent_by() const {
  return scheduler_.now() - std::min(round_trips_.late_after(), options_.timeout);
}

// Requests that are late leave the window, so that a silent device holds no other up.
void SmpDispatcher::release_overdue() {
  const TimePoint limit = late_if_sent_by();
  while (!in_window_.empty() && in_window_.front().sent <= limit) {
    in_window_.front().overdue = true;
    overdue_.splice(overdue_.end(), in_window_, in_window_.begin());
  }
  fill_window();
}

// NodeInfo tells whether a device is alive, and takes none of them long.
Duration SmpDispatcher::timeout_for(const Request& request) const {
  if (request.attribute == wire::NodeInfo::kId) return options_.timeout;
  const auto slow = slow_sets_.find(kind_of_set(request));
  return std::max({options_.timeout, request.target.timeout,
                   slow != slow_sets_.end() ? slow->second : Duration()});
}

unsigned SmpDispatcher::tries_for(const Request& request) const {
  const unsigned all = options_.retries + 1;
  if (request.target.is_hasty) return 2;
  if (!request.target.port) return request.callback ? all : kProbeRetries + 1;
  // A silent node costs no more time than `all` tries: first the request's, then the probe's.
  const auto in_one_go = static_cast<unsigned>(
      std::clamp<Duration::rep>(kQuickestReplug / timeout_for(request) - 1, 1, all));
  if (request.attribute != wire::NodeInfo::kId) return in_one_go;
  return request.tries_spent == 0 ? all : std::max(all - in_one_go, 1U);
}

/// Where SMPs are being lost, a request first gets a few tries that wait only as long as its
/// attribute usually takes. They are extra, and together no longer than one timeout. Where answers
/// have needed more tries than those, silence proves less, and it gets three times as many as they,
/// unless it is hasty.
std::optional<Duration> SmpDispatcher::quick_timeout_for(const Request& request) const {
  const TimePoint now = scheduler_.now();
  if (!window_.expects_losses(now) || request.tries_spent != 0 ||
      timeout_for(request) != options_.timeout || options_.retries == 0)
    return std::nullopt;
  const Duration usual = round_trips_.late_after(request.attribute, request.method);
  if (request.quick_tries < kUsualQuickTries) {
    const int factor = 1 << request.quick_tries;
    if (usual <= options_.timeout / (2 * factor)) return usual * factor;
  }
  const unsigned needed = window_.most_tries(now);
  if (request.target.is_hasty || needed <= kUsualQuickTries ||
      request.quick_tries >= std::min(3 * needed, kMostQuickTries))
    return std::nullopt;
  return std::min(usual, options_.timeout);
}

bool SmpDispatcher::try_again_later(Request& request) {
  if (request.is_quick_try) {
    ++request.quick_tries;
    return true;
  }
  if (!request.target.port || request.attribute == wire::NodeInfo::kId) return false;
  request.device->is_in_doubt = true;
  const bool is_slow = slow_sets_.contains(kind_of_set(request));
  request.tries_spent += is_slow ? options_.retries / 2 + 1 : tries_for(request);
  if (request.tries_spent <= options_.retries) return true;
  note_slow_set(request);
  return false;
}

// A device that is working on a Set is only swamped by repeats of it. So the next of its kind gets
// two tries, which wait longer.
void SmpDispatcher::note_slow_set(const Request& request) {
  if (request.method != wire::Method::set || slow_sets_.size() == kMostSlowSets) return;
  const Duration longer = std::min(2 * timeout_for(request), kSlowestSet);
  slow_sets_[kind_of_set(request)] = std::max(options_.long_timeout, longer);
}

/// Each pause is as long as all before it. Returns false once patience has run out.
bool SmpDispatcher::wait_until_not_busy(Device& device) {
  const TimePoint now = scheduler_.now();
  const Duration so_far = now - (device.busy_since = device.busy_since.value_or(now)).value();
  if (so_far >= options_.timeout * (options_.retries + 1)) return false;
  if (!device.pause) device.pause = std::make_unique<Timer>(scheduler_);
  device.pause->start(std::min(std::max(so_far, kFirstBusyPause), options_.timeout),
                      [this, &device] {
                        offer_turn(device);
                        fill_window();
                      });
  return true;
}

void SmpDispatcher::send_next(Device& device) {
  const Request& next = device.queue.front();
  const TimePoint lately = scheduler_.now() - kQuickestReplug / 2;
  const bool was_just_heard = device.heard.port == next.target.port && device.heard.time >= lately;
  const bool is_in_doubt =
      device.is_in_doubt ||
      ((next.target.is_in_doubt || next.submitted < lately) && !was_just_heard);
  if (is_in_doubt && next.target.port && next.attribute != wire::NodeInfo::kId) {
    device.probing = true;
    device.queue.push_front(
        {next.target, wire::Method::get, wire::NodeInfo::kId, 0, nullptr, {}, next.tries_spent});
  }
  const auto request = device.queue.begin();
  const std::optional<Duration> quick = quick_timeout_for(*request);
  const RequestOptions options{
      .patience =
          quick ? Patience{*quick, 0} : Patience{timeout_for(*request), tries_for(*request) - 1}};
  const auto ticket =
      client_for(request->is_directed())
          .request(
              message_for(*request),
              [this, request](Reply<Message>&& response) { on_response(request, response); },
              options);
  if (!ticket) {
    device.probing = false;
    fail_soon(device.queue, request,
              {.kind = Failure::Kind::send_failed, .detail = ticket.error().message});
    return;
  }
  if (request->device != nullptr) {
    ++counters_.retries;
  } else {
    ++(request->method == wire::Method::set ? counters_.sets : counters_.gets);
    request->generation = window_.generation();
    request->had_company = device.in_flight != 0 || (window_.size() == 1 && !overdue_.empty());
  }
  ++device.in_flight;
  if (device.turns_in_a_row != 0) --device.turns_in_a_row;
  request->sent = scheduler_.now();
  request->device = &device;
  request->ticket = *ticket;
  request->overdue = false;
  request->is_quick_try = quick.has_value();
  request->answers_before = answers_;
  in_window_.splice(in_window_.end(), device.queue, request);
}

void SmpDispatcher::on_response(Requests::iterator sent, const Reply<Message>& response) {
  // Whoever cancels a request also disposes of it.
  if (!response && response.error().kind == Failure::Kind::cancelled) return;
  const auto share = shared_from_this();
  Requests finished;
  finished.splice(finished.end(), sent->overdue ? overdue_ : in_window_, sent);
  Device& device = *sent->device;
  --device.in_flight;

  const bool is_busy = response && says_busy(*response);
  if (is_busy ? wait_until_not_busy(device) : !response && try_again_later(*sent)) {
    device.queue.splice(device.queue.begin(), finished);
    // Only its answer shows that it was lost, and the window must hear of that soon.
    if (sent->is_quick_try && !is_busy) {
      if (std::exchange(device.has_turn, false)) std::erase(turns_, &device);
      device.turns_in_a_row = std::max(device.turns_in_a_row, 1U);
    }
    offer_turn(device);
    return fill_window();
  }
  response && !is_busy ? on_answer(device, *sent, *response) : on_silence(device, *sent);
  offer_turn(device);
  fill_window();
  if (is_busy) return complete(sent->callback, failed(Failure::Kind::timeout, "it stays Busy"));
  complete(sent->callback,
           response ? read_reply(*sent, *response) : tl::unexpected(response.error()));
}

void SmpDispatcher::on_answer(Device& device, const Request& request, const Message& response) {
  const bool names_sender = request.attribute == wire::NodeInfo::kId;
  const Guid sender = names_sender ? sender_of(request, response) : device.heard.port;
  if (!request.callback && request.target.port) {
    device.is_in_doubt = sender != request.target.port;
    // At the back of a long line, it would be in doubt again before its turn came.
    device.turns_in_a_row = kTurnsAfterProbe;
    while (device.is_in_doubt && !device.queue.empty()) {
      fail_soon(device.queue, device.queue.begin(),
                {.detail = "another node answers in its place"});
    }
  }
  const TimePoint now = scheduler_.now();
  device.last_answer = ++answers_;
  // Any other answer is from the same port only if there has been no time to replace it.
  if (names_sender || now - device.heard.time < kQuickestReplug) device.heard = {sender, now};
  device.probing = false;
  // A device may answer the probes, and yet be Busy for ever for what was asked of it.
  if (request.callback) device.busy_since.reset();
  if (device.cautious_answers > 0) --device.cautious_answers;

  window_.note_answer(!turns_.empty(), request.had_company, now);
  const Duration taken = now - request.sent;
  // A quick try that was only too quick is no loss.
  const bool was_lost =
      response.retries != 0 || (request.quick_tries != 0 &&
                                taken < round_trips_.late_after(request.attribute, request.method));
  if (response.retries == 0 && taken < options_.timeout) {
    round_trips_.note(request.attribute, request.method, taken);
    slow_sets_.erase(kind_of_set(request));
  }
  if (!was_lost) return;
  window_.note_tries(1 + request.quick_tries + response.retries, now);
  window_.note_loss(request.generation, device.key, request.had_company, now);
  // One loss may be chance, unless the device had two requests to hold.
  if (request.had_company || response.retries + request.quick_tries > 1)
    device.cautious_answers = kAnswersToRecover;
}

/// A device may ignore one attribute and still be alive, so NodeInfo decides whether it is dead.
void SmpDispatcher::on_silence(Device& device, const Request& request) {
  if (!request.callback) device.probing = false;
  device.is_in_doubt = true;
  if (device.last_answer > request.answers_before) return;
  if (request.attribute == wire::NodeInfo::kId) {
    device.probing = false;
    if (!device.queue.empty() && device.queue.front().tries_spent != 0)
      note_slow_set(device.queue.front());
    while (!device.queue.empty()) fail_soon(device.queue, device.queue.begin(), {});
  } else if (!device.probing && !device.queue.empty()) {
    device.probing = true;
    device.queue.push_front(
        {device.queue.front().target, wire::Method::get, wire::NodeInfo::kId, 0, nullptr});
  }
}

void SmpDispatcher::complete(const RawCallback& callback, const Reply<wire::ByteSpan>& reply) {
  if (!callback) return;
  --pending_;
  if (!reply && reply.error().kind == Failure::Kind::timeout) ++counters_.timeouts;
  callback(reply);
}

void SmpDispatcher::fail_soon(Requests& from, Requests::iterator request, Failure failure) {
  if (request->callback) failures_.emplace_back(std::move(request->callback), std::move(failure));
  from.erase(request);
  if (!failure_timer_.running()) failure_timer_.start({}, [this] { report_failures(); });
}

void SmpDispatcher::report_failures() {
  const auto share = shared_from_this();
  // Failures that the callbacks cause wait for the next round, so that other tasks get to run.
  for (std::size_t left = failures_.size(); left > 0 && !failures_.empty() && !discarded_; --left) {
    const auto [callback, failure] = std::move(failures_.front());
    failures_.pop_front();
    complete(callback, tl::unexpected(failure));
  }
}

}  // namespace weft::mad
