#include "weft/sa/core/dispatcher.hpp"

#include <chrono>
#include <utility>
#include <vector>

namespace weft::sa {
namespace {

using namespace std::chrono_literals;
using wire::Method;

/// Fewer than a port reads at a time, so that a backlog forms here, where it is served fairly.
constexpr std::size_t kRequestsPerTurn = 16;
constexpr std::size_t kMostDeferred = 65536;
/// A MultiPathRecord with 255 GIDs at each end, in whole segments.
constexpr std::size_t kLargestRequest = 8200;
/// Linux repeats a join for 3 s.
constexpr Duration kRepeatWindow = 4s;
/// A stream pins the subnet that it describes. Linux gives up after 40 s.
constexpr Duration kLongestStream = 60s;
constexpr Duration kCalmAfter = 10s;

/// Every request that takes a response, so that an unknown one can be refused. Reports are left to
/// subscribers on this host.
std::vector<Method> methods_to_claim() {
  std::vector<Method> methods;
  for (std::uint8_t code = 1; code < wire::kResponseBit; ++code) {
    const auto method = static_cast<Method>(code);
    if (method != Method::send && method != Method::trap && method != Method::report &&
        method != Method::trap_repress) {
      methods.push_back(method);
    }
  }
  return methods;
}

bool is_sa_method(Method method) {
  return is_change(method) || method == Method::get || method == Method::get_table ||
         method == Method::get_multi;
}

wire::Status status_of(Method method, const Answer& answer) {
  if (answer.status != wire::Status::ok || method != Method::get) return answer.status;
  if (answer.records.empty()) return wire::sa_status::kNoRecords;
  return answer.records.size() > answer.stride ? wire::sa_status::kTooManyRecords : answer.status;
}

}  // namespace

Dispatcher::Dispatcher(mad::Scheduler& scheduler, const Devices& devices, Log& log)
    : scheduler_(scheduler),
      log_(log),
      gate_(devices, log),
      work_timer_(scheduler),
      load_timer_(scheduler) {}

Result<void> Dispatcher::open(mad::Port& port, mad::Segmentation segmentation) {
  const mad::ClientOptions options{.mgmt_class = wire::MgmtClass::sa,
                                   .class_version = wire::kSaClassVersion,
                                   .methods = methods_to_claim(),
                                   .patience = {.timeout = 500ms, .retries = 7},
                                   .segmentation = segmentation,
                                   .per_peer = {.transfers = 256, .bytes = 64U << 10U},
                                   .overall = {.transfers = 16384, .bytes = 16U << 20U}};
  auto client = mad::Client::open(port, scheduler_, options,
                                  [this](mad::Message&& message) { take_in(std::move(message)); });
  if (!client) return fail(client);
  client_ = std::move(*client);
  return {};
}

void Dispatcher::set_view(std::shared_ptr<const SubnetView> view) {
  view_ = std::move(view);
  destroy_in_background(scheduler_, std::exchange(last_changes_, {}));
  if (view_) return;
  queue_.clear();
  scans_.clear();
  deferred_.clear();
}

void Dispatcher::serve(wire::AttributeId attribute, std::initializer_list<Method> methods,
                       const Handler& handler) {
  for (const Method method : methods) handlers_[{attribute, method}] = handler;
}

Counters Dispatcher::counters() const {
  Counters counters = counters_;
  counters.duplicates += queue_.counters().duplicates;
  counters.shed += queue_.counters().shed;
  counters.waiting = queue_.size();
  return counters;
}

void Dispatcher::take_in(mad::Message&& message) {
  ++counters_.received;
  const Party sender = view_ ? identify_sender(message.address, *view_) : Party();
  const TimePoint now = scheduler_.now();
  const Admission admission =
      sender ? gate_.admit(message, sender, *view_, now) : Admission::dropped;
  if (admission == Admission::dropped) {
    ++counters_.ignored;
    return;
  }
  Held held{std::move(message), sender_for(sender, *view_), admission == Admission::trusted, now};
  if (held.message.data.size() > kLargestRequest) {
    return reply(held, Answer::refuse(wire::sa_status::kInvalidRequest));
  }
  queue_.push(std::move(held));
  wake();
}

void Dispatcher::wake() {
  if (!work_timer_.running()) work_timer_.start({}, [this] { work(); });
}

void Dispatcher::work() {
  const TimePoint now = scheduler_.now();
  for (std::size_t i = 0; i < kRequestsPerTurn; ++i) {
    std::optional<Held> held = queue_.pop(now);
    if (!held) break;
    dispatch(std::move(*held));
  }
  if (!scans_.empty()) advance_a_scan();
  if (!queue_.empty() || !scans_.empty()) wake();
  if (!load_timer_.running() && counters().shed != shed_when_logged_) {
    log_.warning(
        "The SA gets more requests than it can answer. Each host has an equal share; the rest are "
        "dropped, and hosts ask again.");
    watch_load();
  }
}

void Dispatcher::watch_load() {
  load_timer_.start(kCalmAfter, [this, before = counters().shed] {
    const std::uint64_t shed = counters().shed;
    if (shed != before) return watch_load();
    log_.info("The SA keeps up again. It dropped {}.",
              count_of(shed - std::exchange(shed_when_logged_, shed), "request"));
  });
}

void Dispatcher::dispatch(Held&& held) {
  const Party requester =
      held.port.guest ? view_->own_party(held.port.guest) : view_->find(held.port.lid);
  if (!requester) {
    ++counters_.ignored;
    return queue_.release(held);
  }
  if (const Answer* earlier = earlier_answer(held)) {
    queue_.release(held);
    return reply(held, Answer(*earlier));
  }
  const RequestId id(++last_id_.value);
  Answer answer = ask_handler({held.message, view_, requester, held.trusted, id, multicast_});
  if (!answer.is_deferred) return conclude(std::move(held), std::move(answer));
  if (deferred_.size() == kMostDeferred) {
    queue_.release(deferred_.extract(deferred_.begin()).mapped());
    ++counters_.shed;
  }
  deferred_.emplace(id, std::move(held));
}

Answer Dispatcher::ask_handler(const Request& request) const {
  if (!is_sa_method(request.method())) return Answer::refuse(wire::Status::unsupported_method);
  const auto found = handlers_.find({request.message.header.attribute_id(), request.method()});
  if (found == handlers_.end()) return Answer::refuse(wire::Status::unsupported_attribute);
  return found->second(request);
}

const Answer* Dispatcher::earlier_answer(const Held& held) const {
  if (!is_change(held.message.header.method())) return nullptr;
  const auto found = last_changes_.find(held.port);
  if (found == last_changes_.end()) return nullptr;
  const Held& last = found->second->request;
  const bool is_repeat =
      held.arrived - last.arrived < kRepeatWindow && held.message.header == last.message.header &&
      held.message.address == last.message.address && held.trusted == last.trusted &&
      held.message.class_header == last.message.class_header &&
      held.message.data == last.message.data;
  return is_repeat ? &found->second->answer : nullptr;
}

void Dispatcher::complete(RequestId id, Answer answer) {
  auto entry = deferred_.extract(id);
  if (entry) conclude(std::move(entry.mapped()), std::move(answer));
}

void Dispatcher::conclude(Held&& held, Answer&& answer) {
  if (answer.step) return begin_scan(std::move(held), std::move(answer));
  queue_.release(held);
  if (is_change(held.message.header.method()) && answer.status == wire::Status::ok) {
    last_changes_[held.port] = std::make_unique<LastChange>(LastChange{held, answer});
  }
  reply(held, std::move(answer));
}

void Dispatcher::begin_scan(Held&& held, Answer&& table) {
  if (table.step_count > TableScan::kMostSteps) {
    return conclude(std::move(held), Answer::refuse(wire::sa_status::kNoResources));
  }
  const bool wants_one = held.message.header.method() == Method::get;
  const std::size_t most_bytes = wants_one ? table.stride : TableScan::kMostBytes;
  const bool is_brief = table.step_count <= 1;
  Scan scan{std::move(held), TableScan(std::move(table), most_bytes)};
  if (is_brief) {
    scan.table.advance();
    return end_scan(std::move(scan));
  }
  std::list<Scan>& of_port = scans_[scan.request.port];
  if (of_port.size() == kScansPerPort) {
    ++counters_.shed;
    return queue_.release(scan.request);
  }
  of_port.push_back(std::move(scan));
  wake();
}

// Ports take turns, and each has one scan under way.
void Dispatcher::advance_a_scan() {
  auto turn = scans_.upper_bound(last_scanned_);
  if (turn == scans_.end()) turn = scans_.begin();
  last_scanned_ = turn->first;
  std::list<Scan>& of_port = turn->second;
  of_port.front().table.advance();
  if (!of_port.front().table.is_done()) return;
  Scan done = std::move(of_port.front());
  of_port.pop_front();
  if (of_port.empty()) scans_.erase(turn);
  end_scan(std::move(done));
}

void Dispatcher::end_scan(Scan&& scan) {
  queue_.release(scan.request);
  Answer answer{.stride = scan.table.stride()};
  mad::Stream more;
  if (scan.table.is_too_large()) {
    const bool wants_one = scan.request.message.header.method() == Method::get;
    answer.status = wants_one ? wire::sa_status::kTooManyRecords : wire::sa_status::kNoResources;
  } else if (scan.table.is_kept()) {
    answer.records = std::move(scan.table).take_records();
  } else {
    more = std::move(scan.table).take_stream();
  }
  reply(scan.request, std::move(answer), std::move(more));
}

// An answer that cannot be sent is as good as lost on the way: the host asks again.
void Dispatcher::reply(const Held& held, Answer&& answer, mad::Stream more) {
  const mad::Message& request = held.message;
  const wire::Status status = status_of(request.header.method(), answer);
  const bool has_records = status == wire::Status::ok && (!answer.records.empty() || more.produce);
  auto response = mad::make_response(request, status, has_records ? answer.stride : 0);
  if (!response) return;
  ++counters_.answered;
  if (status == wire::Status::ok) {
    response->data = std::move(answer.records);
  } else {
    // The record goes back too: mlx4 finds the virtual function that asked to join by its MGID.
    constexpr std::size_t kRoom = wire::kMadSize - wire::layout_of(wire::MgmtClass::sa).data_offset;
    response->data.assign(request.data.data(),
                          request.data.data() + std::min(request.data.size(), kRoom));
    response->rmpp = false;
    if (status != wire::sa_status::kNoRecords) ++counters_.refused;
  }
  if (request.header.attribute_id() == wire::MultiPathRecord::kId) {
    response->header.set_attribute_id(wire::PathRecord::kId);
  }
  if (more.produce) return stream(std::move(*response), std::move(more));
  static_cast<void>(client_->send(std::move(*response)));
}

void Dispatcher::stream(mad::Message&& response, mad::Stream more) {
  // The transfer owns its deadline, through its callback.
  const auto deadline = std::make_shared<mad::Timer>(scheduler_);
  const auto ticket = client_->send(
      std::move(response), [deadline](const mad::Reply<void>&) { deadline->stop(); },
      std::move(more));
  if (ticket) deadline->start(kLongestStream, [this, id = *ticket] { client_->cancel(id); });
}

}  // namespace weft::sa
