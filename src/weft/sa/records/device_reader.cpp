#include "weft/sa/records/device_reader.hpp"

#include <algorithm>
#include <utility>

namespace weft::sa {
namespace {

constexpr std::size_t kReadsInFlight = 16;
/// So that a silent device cannot hold up the other questionnaires.
constexpr std::size_t kReadsInFlightPerJob = 4;

}  // namespace

void Questionnaire::fill(const Read& read, wire::ByteSpan attribute) {
  std::uint8_t* record = &records_[read.record * stride_];
  wire::write_field(record, field_.offset, field_.width, attribute);
  for (const wire::Field& member : field_.members()) {
    if (member.format != wire::Format::secret) continue;
    wire::write_bits(record, field_.offset + member.offset, member.width, 0);
  }
  present_[read.record] = true;
}

Answer Questionnaire::result() const {
  Answer answer{.stride = stride_};
  for (std::size_t i = 0; i < present_.size(); ++i) {
    const wire::ByteSpan record = chunk_of(records_, i, stride_);
    if (!present_[i] || !matcher_.matches(record)) continue;
    answer.records.insert(answer.records.end(), record.begin(), record.end());
  }
  return answer;
}

Answer DeviceReader::start(Questionnaire questionnaire) {
  if (questionnaire.is_too_large()) return Answer::refuse(wire::sa_status::kNoResources);
  std::erase_if(questionnaire.reads_, [&](const Questionnaire::Read& read) {
    return !questionnaire.view_->inventory().answers(read.port);
  });
  if (questionnaire.reads_.empty()) return questionnaire.result();
  const auto of_port = std::ranges::count_if(
      jobs_, [&](const Job& job) { return job->requester_ == questionnaire.requester_; });
  // A tenant may have any number of virtual ports, so they leave room for physical ones.
  const std::size_t most = questionnaire.requester_.guest ? kMostJobs / 2 : kMostJobs;
  if (jobs_.size() >= most || of_port == kJobsPerPort) {
    return Answer::refuse(wire::Status::busy);
  }
  jobs_.push_back(std::make_shared<Questionnaire>(std::move(questionnaire)));
  pump();
  return Answer::later();
}

void DeviceReader::pump() {
  const auto can_send = [](const Job& job) {
    return job->sent_ < job->reads_.size() && job->sent_ - job->settled_ < kReadsInFlightPerJob;
  };
  while (in_flight_ < kReadsInFlight) {
    const auto next = std::ranges::find_if(jobs_, can_send);
    if (next == jobs_.end()) return;
    jobs_.splice(jobs_.end(), jobs_, next);
    send_next(*next);
  }
}

void DeviceReader::send_next(const Job& job) {
  const Questionnaire::Read read = job->reads_[job->sent_++];
  const auto on_reply = [this, read, weak = std::weak_ptr(job)](const auto& reply) {
    --in_flight_;
    if (const Job asked = weak.lock()) {
      if (reply) asked->fill(read, *reply);
      if (!reply && reply.error().kind == mad::Failure::Kind::timeout) {
        // The rest of its reads would each time out in turn.
        const auto unsent = asked->reads_.begin() + static_cast<std::ptrdiff_t>(asked->sent_);
        const auto is_silent = [&](const auto& other) { return other.port.node == read.port.node; };
        asked->reads_.erase(std::remove_if(unsent, asked->reads_.end(), is_silent),
                            asked->reads_.end());
      }
      if (++asked->settled_ == asked->reads_.size()) {
        jobs_.remove(asked);
        dispatcher_.complete(asked->request_, asked->result());
      }
    }
    pump();
  };
  ++in_flight_;
  devices_.read(job->view_->inventory(), read.port, job->attribute_, read.modifier, on_reply);
}

}  // namespace weft::sa
