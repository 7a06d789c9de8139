#include "weft/report/stopwatch.hpp"

#include <algorithm>

namespace weft::report {
namespace {

constexpr unsigned kRounds = 3;
constexpr unsigned kMostSilences = 3;

}  // namespace

void Stopwatch::time(Subject subject, DeviceEvidence& device, mad::Task done) {
  questions_.clear();
  for (unsigned round = 0; round < kRounds; ++round) {
    if (subject.node.is_switch()) {
      questions_.insert(questions_.end(), {{wire::MulticastForwardingTable::kId},
                                           {wire::LinearForwardingTable::kId},
                                           {wire::SwitchInfo::kId}});
    }
    if (subject.by_lid) questions_.push_back({wire::NodeInfo::kId, 0, true});
    questions_.insert(questions_.end(),
                      {{wire::SlToVlTable::kId, subject.node.is_switch() ? 1U : 0U},
                       {wire::PKeyTable::kId},
                       {wire::GuidInfo::kId},
                       {wire::PortInfo::kId, subject.port},
                       {wire::NodeDescription::kId},
                       {wire::NodeInfo::kId}});
  }
  subject_ = std::move(subject);
  device_ = &device;
  by_lid_ = {};
  done_ = std::move(done);
  ask_next();
}

unsigned& Stopwatch::silences_to(const Question& question) {
  if (question.is_by_lid) return silences_by_lid_;
  return silences_[{subject_->node.vendor_id, subject_->node.device_id, question.attribute}];
}

void Stopwatch::ask_next() {
  while (!questions_.empty() && silences_to(questions_.back()) >= kMostSilences)
    questions_.pop_back();
  if (questions_.empty()) return conclude();
  const Question question = questions_.back();
  questions_.pop_back();

  const auto on_reply = [this, question, sent = client_.scheduler().now(), busy = busy_.count(),
                         retries = client_.counters().retries](const auto& reply) {
    const auto busy_answers = static_cast<unsigned>(busy_.count() - busy);
    device_->busy_answers += busy_answers;
    device_->answers += busy_answers;
    if (!reply && reply.error().kind != mad::Failure::Kind::bad_status) return on_silence(question);
    ++device_->answers;
    silences_to(question) = 0;
    if (reply && busy_answers == 0 && client_.counters().retries == retries) {
      const Duration taken = client_.scheduler().now() - sent;
      AnswerTime& time = question.is_by_lid ? by_lid_ : device_->round_trips[question.attribute];
      time = {std::min(time.least, taken), std::max(time.most, taken)};
    }
    ask_next();
  };
  client_.submit(question.is_by_lid ? *subject_->by_lid : subject_->directed, wire::Method::get,
                 question.attribute, question.modifier, {}, on_reply);
}

void Stopwatch::on_silence(const Question& question) {
  // Every device knows NodeInfo, so this one has gone, and its model is not to blame.
  if (question.attribute == wire::NodeInfo::kId && !question.is_by_lid) return conclude();
  ++silences_to(question);
  std::erase_if(questions_, [&](const Question& later) {
    return later.attribute == question.attribute && later.is_by_lid == question.is_by_lid;
  });
  ask_next();
}

void Stopwatch::conclude() {
  DeviceEvidence& device = *device_;
  if (device.answers > 0) device.verdicts[Assumption::is_never_busy] = device.busy_answers == 0;
  for (const auto& [attribute, time] : device.round_trips) {
    bool& held = device.verdicts.try_emplace(Assumption::answers_as_announced, true).first->second;
    held = held && time.least <= device.announced_time;
  }

  const auto directed = device.round_trips.find(wire::NodeInfo::kId);
  const auto hops = static_cast<int>(std::get<wire::DirectedPath>(subject_->directed.route).hops());
  if (directed != device.round_trips.end() && hops > 1) {
    const Duration whole = directed->second.least;
    const bool is_measured = by_lid_.least != Duration::max();
    // Failing that, each switch is taken to work as long as the device, once in each direction.
    const Duration own = is_measured ? std::min(by_lid_.least, whole) : whole / (2 * hops - 1);
    device.transit_time = whole - own;
    if (is_measured)
      device.verdicts[Assumption::passes_smps_at_once] = device.transit_time < own / 2;
  }
  std::exchange(done_, nullptr)();
}

}  // namespace weft::report
