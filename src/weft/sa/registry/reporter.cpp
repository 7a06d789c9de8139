#include "weft/sa/registry/reporter.hpp"

#include <algorithm>
#include <utility>

#include "weft/sa/groups/names.hpp"
#include "weft/sa/registry/subscriptions.hpp"

namespace weft::sa {
namespace {

using wire::InformInfo;
using wire::TrapNumber;

constexpr std::size_t kReportsInFlight = 1024;
constexpr std::size_t kReadsPerTurn = 64;
constexpr mad::Patience kReportPatience{.timeout = std::chrono::milliseconds(500), .retries = 3};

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

std::vector<PKey> keys_of(const SubnetView& view, PortRef port) {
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
    first_ = enlisted_ = in_flight_ = 0;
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

void Reporter::announce_guid(TrapNumber trap, const SubnetView& view, PortRef port, Guid guid) {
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
  for (std::size_t i = 0; i < kReadsPerTurn && !ready_.empty(); ++i) {
    if (in_flight_ >= kReportsInFlight) return;
    const Guid subscriber = ready_.front();
    ready_.pop_front();
    read_next(subscriber);
  }
  if (!ready_.empty() || enlisted_ != end()) return wake();
  if (!readers_.empty()) return;
  first_ = end();
  journal_.clear();
}

void Reporter::read_next(Guid subscriber) {
  Reader& reader = readers_.at(subscriber);
  reader.next = std::max(reader.next, first_);
  const PortRef port = view_->find_own(subscriber);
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
    report(subscriber, address, notice);
  }
  if (reader.awaited == 0) ready_.push_back(subscriber);
}

void Reporter::report(Guid subscriber, const mad::Address& to, const wire::Notice& notice) {
  const auto on_end = [this, subscriber,
                       alive = term_->watch()](mad::Reply<mad::Message>&& response) {
    if (alive.expired()) return;
    --in_flight_;
    Reader& reader = readers_.at(subscriber);
    if (response) reader.has_answered = true;
    if (--reader.awaited == 0) {
      // Nobody listens there, and each further event would take as long to say so.
      if (!std::exchange(reader.has_answered, false))
        reader.next = std::max(reader.next, enlisted_);
      ready_.push_back(subscriber);
    }
    wake();
  };
  mad::Message message = mad::make_request(to, wire::Method::report, wire::Notice::kId);
  message.set_data(notice);
  if (!client_.request(std::move(message), on_end, {.patience = kReportPatience})) return;
  ++readers_.at(subscriber).awaited;
  ++in_flight_;
}

}  // namespace weft::sa
