#include "weft/sa/registry/reporter.hpp"

#include <algorithm>
#include <utility>

#include "weft/sa/groups/names.hpp"
#include "weft/sa/registry/subscriptions.hpp"

namespace weft::sa {
namespace {

using wire::InformInfo;
using wire::TrapNumber;

// Newer kernels let an agent of the SA class await 16 responses, and hold further requests back.
constexpr std::size_t kReportsInFlight = 16;
constexpr std::size_t kDoubtfulReportsInFlight = 8;
constexpr std::size_t kReadsPerTurn = 64;
constexpr mad::Patience kFirstTry{.timeout = std::chrono::milliseconds(100), .retries = 0};
constexpr mad::Patience kLaterTries{.timeout = std::chrono::milliseconds(500), .retries = 2};

bool is_in_service(const SubnetView& view, PortRef port) {
  return port && (port.number == 0 || view.inventory().port(port).is_active());
}

bool is_own_trap(TrapNumber number) {
  return number >= TrapNumber::gid_in_service && number <= TrapNumber::group_deleted;
}

bool covers_port(const InformInfo& info, const Gid& gid, Lid lid) {
  if (info.gid()) return names_group(gid) ? info.gid() == gid : info.gid().guid == gid.guid;
  const Lid first = info.lid_range_begin();
  const Lid last = info.lid_range_end() ? info.lid_range_end() : first;
  return first == InformInfo::kAnyLid || (lid && lid >= first && lid <= last);
}

bool covers_kind(const InformInfo& info, bool trusted, const wire::Notice& notice) {
  const bool is_secret = notice.type() == wire::NoticeType::security ||
                         (notice.is_generic() && is_security_trap(notice.trap_number()));
  return info.is_generic() == notice.is_generic() && (trusted || !is_secret) &&
         (info.type() == InformInfo::kAnyType ||
          info.type() == static_cast<std::uint16_t>(notice.type())) &&
         (info.trap_number() == InformInfo::kAnyTrap ||
          info.trap_number() == notice.trap_number()) &&
         (info.producer() == InformInfo::kAnyProducer || info.producer() == notice.producer());
}

std::vector<PKey> keys_of(const SubnetView& view, const Party& port) {
  const std::span<const PKey> keys = view.policy().p_keys(port);
  return {keys.begin(), keys.end()};
}

}  // namespace

Reporter::Reporter(mad::Client& client, const Registry& registry, mad::Scheduler& scheduler)
    : client_(client), registry_(registry), scheduler_(scheduler), timer_(scheduler) {}

void Reporter::set_view(std::shared_ptr<const SubnetView> view) {
  const auto before = std::exchange(view_, std::move(view));
  if (!view_) {
    term_.emplace();
    first_ = enlisted_ = 0;
    prompt_ = doubtful_ = {};
    unresponsive_.clear();
    journal_.clear();
    readers_.clear();
    ready_.clear();
    timer_.stop();
  } else if (before && !view_->follows() && !registry_.subscribers().empty()) {
    announce_missing(*before, *view_, TrapNumber::gid_out_of_service);
    announce_missing(*view_, *before, TrapNumber::gid_in_service);
  }
}

/// Raises `trap` for each port that is in service in `view` and not in `other`.
void Reporter::announce_missing(const SubnetView& view, const SubnetView& other, TrapNumber trap) {
  for (const PortRef port : view.endports()) {
    const Guid guid = view.guid_of(port);
    if (!is_in_service(view, port) || is_in_service(other, other.find_own(guid))) continue;
    announce_guid(trap, view, port, guid);
    for (const auto& [index, alias] : registry_.of(guid).aliases) {
      announce_guid(trap, view, port, alias);
    }
  }
}

void Reporter::announce_guid(TrapNumber trap, const SubnetView& view, const Party& port,
                             Guid guid) {
  const Gid gid{view.prefix(), guid};
  record({own_notice(trap, gid), gid, view.lid_of(port), keys_of(view, port)});
}

void Reporter::announce_group(TrapNumber trap, const Gid& mgid, PKey partition) {
  if (view_) record({own_notice(trap, mgid), mgid, {}, {audience_of(mgid, partition)}});
}

wire::Notice Reporter::own_notice(TrapNumber trap, const Gid& gid) const {
  wire::GidDetails details;
  details.set_gid(gid);
  wire::Notice notice;
  notice.set_is_generic(true);
  notice.set_type(wire::NoticeType::subnet_management);
  notice.set_producer(wire::Producer::class_manager);
  notice.set_trap_number(trap);
  notice.set_issuer_lid(view_->lid_of(view_->local()));
  notice.set_issuer_gid(view_->gid_of(view_->local()));
  notice.set_details(details.bytes);
  return notice;
}

void Reporter::forward(Lid sender, wire::Notice notice) {
  const PortRef port = view_ ? view_->find(sender) : PortRef{};
  if (!port || (notice.is_generic() && is_own_trap(notice.trap_number()))) return;
  const TimePoint now = scheduler_.now();
  if (now - second_began_ >= std::chrono::seconds(1)) {
    second_began_ = now;
    forwarded_this_second_ = 0;
  }
  if (++forwarded_this_second_ > kForwardedPerSecond) return;
  // A device speaks for itself only.
  notice.set_issuer_lid(view_->lid_of(port));
  notice.set_issuer_gid(view_->gid_of(port));
  record({notice, notice.issuer_gid(), notice.issuer_lid(), keys_of(*view_, port)});
}

void Reporter::record(Event event) {
  if (registry_.subscribers().empty()) return;
  if (journal_.size() == kMostEvents) {
    journal_.pop_front();
    ++first_;
  }
  journal_.push_back(std::move(event));
  wake();
}

void Reporter::wake() {
  if (!timer_.running()) timer_.start({}, [this] { pump(); });
}

void Reporter::enlist_readers() {
  for (const Guid subscriber : registry_.subscribers()) {
    if (readers_.try_emplace(subscriber, Reader{enlisted_}).second) ready_.push_back(subscriber);
  }
  enlisted_ = end();
}

void Reporter::pump() {
  // Enlisting visits every subscriber, so it waits for the last round to end.
  if (ready_.empty() && enlisted_ != end()) enlist_readers();
  send_waiting();
  for (std::size_t i = 0; i < kReadsPerTurn && !ready_.empty(); ++i) {
    if (!prompt_.waiting.empty()) return;
    const Guid subscriber = ready_.front();
    ready_.pop_front();
    read_next(subscriber);
    send_waiting();
  }
  if (!ready_.empty() || enlisted_ != end()) return wake();
  if (!readers_.empty()) return;
  first_ = end();
  journal_.clear();
}

void Reporter::read_next(Guid subscriber) {
  Reader& reader = readers_.at(subscriber);
  reader.next = std::max(reader.next, first_);
  const Party port = view_->own_party(subscriber);
  if (!port || reader.next >= enlisted_) {
    readers_.erase(subscriber);
    return;
  }
  const Event& event = journal_[reader.next++ - first_];
  const wire::Notice& notice = event.notice;
  const bool is_in_audience = std::ranges::any_of(
      event.audience, [&](PKey key) { return can_talk(key, view_->policy().p_key_in(port, key)); });
  const bool may_hear = is_in_audience || event.subject == view_->gid_of(port);

  std::vector<std::uint32_t> told;  // queue pairs
  for (const Subscription& subscription : registry_.of(subscriber).subscriptions) {
    const InformInfo& info = subscription.info;
    const bool trusted = subscription.sa_key && subscription.sa_key == key_;
    const bool is_wanted = covers_kind(info, trusted, notice) &&
                           (covers_port(info, event.subject, event.subject_lid) ||
                            covers_port(info, notice.issuer_gid(), notice.issuer_lid()));
    if (!is_wanted || !(may_hear || trusted)) continue;
    if (std::ranges::count(told, info.qp()) != 0) continue;
    told.push_back(info.qp());
    mad::Address address = subscription.address;
    address.remote_lid = view_->lid_of(port);
    address.local_lid = {};
    (unresponsive_.contains(subscriber) ? doubtful_ : prompt_)
        .waiting.push_back({subscriber, address, notice});
    ++reader.awaited;
  }
  if (reader.awaited == 0) ready_.push_back(subscriber);
}

void Reporter::send_waiting() {
  while (prompt_.in_flight + doubtful_.in_flight < kReportsInFlight) {
    if (!prompt_.waiting.empty()) {
      send_first_of(prompt_, kFirstTry);
    } else if (!doubtful_.waiting.empty() && doubtful_.in_flight < kDoubtfulReportsInFlight) {
      send_first_of(doubtful_, kLaterTries);
    } else {
      return;
    }
  }
}

void Reporter::send_first_of(Outbox& outbox, const mad::Patience& patience) {
  const Report report = outbox.waiting.front();
  outbox.waiting.pop_front();
  const auto on_end = [this, &outbox, report,
                       alive = term_->watch()](mad::Reply<mad::Message>&& response) {
    if (alive.expired()) return;
    --outbox.in_flight;
    wake();
    if (!response && &outbox == &prompt_) return doubtful_.waiting.push_back(report);
    end_report(report.subscriber, response.has_value());
  };
  mad::Message message = mad::make_request(report.to, wire::Method::report, wire::Notice::kId);
  message.set_data(report.notice);
  if (client_.request(std::move(message), on_end, {.patience = patience})) {
    ++outbox.in_flight;
  } else {
    end_report(report.subscriber, false);
  }
}

void Reporter::end_report(Guid subscriber, bool was_answered) {
  Reader& reader = readers_.at(subscriber);
  reader.has_answered = reader.has_answered || was_answered;
  if (--reader.awaited != 0) return;
  if (std::exchange(reader.has_answered, false)) {
    unresponsive_.erase(subscriber);
  } else {
    // Nobody listens there, and each further event would take as long to say so.
    unresponsive_.insert(subscriber);
    reader.next = std::max(reader.next, enlisted_);
  }
  ready_.push_back(subscriber);
}

}  // namespace weft::sa
