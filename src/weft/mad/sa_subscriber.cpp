#include "weft/mad/sa_subscriber.hpp"

#include "weft/mad/sa_session.hpp"

namespace weft::mad {
namespace {

/// libibumad has no events, so the port is polled.
constexpr Duration kCheckInterval = std::chrono::seconds(2);
/// A manager that restarts at the same LID forgets subscriptions without any sign.
constexpr unsigned kChecksPerRenewal = 30;
constexpr std::size_t kRememberedReports = 256;

SaRequest inform_request(wire::Producer producer, bool subscribe) {
  wire::InformInfo info;
  info.set_lid_range_begin(wire::InformInfo::kAnyLid);
  info.set_is_generic(true);
  info.set_subscribe(subscribe);
  info.set_type(wire::InformInfo::kAnyType);
  info.set_trap_number(wire::InformInfo::kAnyTrap);
  info.set_qp(kGeneralQp);
  info.set_response_time_value(18);  // about a second
  info.set_producer(producer);
  return {.method = wire::Method::set,
          .attribute = wire::InformInfo::kId,
          .data = {info.bytes.begin(), info.bytes.end()}};
}

}  // namespace

SaSubscriber::SaSubscriber(SaSession& session, Scheduler& scheduler, const SaOptions& options)
    : session_(session), options_(options), timer_(scheduler) {
  timer_.start({}, [this] { check(); });
}

void SaSubscriber::check() {
  const auto share = session_.shared_from_this();
  timer_.start(kCheckInterval, [this] { check(); });
  const Lid manager = session_.find_manager();
  const bool moved = std::exchange(manager_, manager) != manager;
  const bool renew = ++checks_ % kChecksPerRenewal == 0;
  if (moved) recent_reports_.clear();
  for (Subscription& subscription : subscriptions_) {
    if (moved) subscription.stands = false;
    if (manager && !subscription.asked && (renew || !subscription.stands)) subscribe(subscription);
  }
  if (moved) announce();
}

void SaSubscriber::subscribe(Subscription& subscription) {
  subscription.asked = true;
  session_.submit(inform_request(subscription.producer, true),
                  [this, &subscription](Reply<SaRecords>&& answer) {
                    subscription.asked = false;
                    subscription.stands = answer.has_value();
                    if (std::ranges::none_of(subscriptions_, &Subscription::asked)) announce();
                  });
}

void SaSubscriber::announce() {
  std::vector<wire::Producer> standing;
  for (const Subscription& subscription : subscriptions_) {
    if (subscription.stands) standing.push_back(subscription.producer);
  }
  if (stopped_ || standing == announced_) return;
  announced_ = standing;
  if (options_.on_subscribed) options_.on_subscribed(standing);
}

void SaSubscriber::on_report(Client& client, const Message& report) {
  if (!session_.is_sa(report.address) || report.header.attribute_id() != wire::Notice::kId) return;
  const auto notice = report.data_as<wire::Notice>();
  static_cast<void>(client.respond(report, wire::Status::ok, notice.bytes));

  // The SA repeats a Report whose acknowledgement was lost.
  const std::uint64_t id = report.header.transaction_id();
  if (std::ranges::find(recent_reports_, id) != recent_reports_.end()) return;
  if (recent_reports_.size() == kRememberedReports) recent_reports_.pop_front();
  recent_reports_.push_back(id);
  options_.on_notice(notice);
}

void SaSubscriber::stop() {
  stopped_ = true;
  timer_.stop();
  for (const Subscription& subscription : subscriptions_) {
    if (subscription.stands || subscription.asked) {
      session_.send_unheeded(inform_request(subscription.producer, false));
    }
  }
}

}  // namespace weft::mad
