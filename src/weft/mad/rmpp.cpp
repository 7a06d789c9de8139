#include "weft/mad/rmpp.hpp"

#include <limits>

namespace weft::mad {
namespace {

using wire::RmppPacket;
using wire::RmppStatus;
using wire::RmppType;

constexpr std::size_t divide_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit;
}

/// The MAD header and class header of `model`, with a fresh RMPP header.
RmppPacket packet_like(wire::ByteSpan model, RmppType type) {
  const wire::ClassLayout layout =
      wire::layout_of(wire::decode<wire::MadHeader>(model).mgmt_class());
  auto packet = wire::decode<RmppPacket>(model.first(std::min(model.size(), layout.data_offset)));
  std::fill(&packet.bytes[wire::MadHeader::kSize], &packet.bytes[wire::RmppHeader::kSize], 0);
  packet.set_rmpp_version(wire::kRmppVersion);
  packet.set_rmpp_type(type);
  packet.set_response_time(wire::kUnspecifiedResponseTime);
  packet.set_active(true);
  return packet;
}

RmppPacket ending_like(wire::ByteSpan model, RmppStatus status) {
  RmppPacket packet =
      packet_like(model, status == RmppStatus::no_resources ? RmppType::stop : RmppType::abort);
  packet.set_rmpp_status(status);
  return packet;
}

/// The first segment's PayloadLength: 0 if the size is unknown or too large to be told.
std::uint32_t total_payload(std::optional<std::size_t> size, const wire::ClassLayout& layout) {
  if (!size) return 0;
  const std::size_t total = *size + divide_up(*size, layout.data_size) * layout.header_size();
  return total <= std::numeric_limits<std::uint32_t>::max() ? total : 0;
}

}  // namespace

RmppStatus check_rmpp(const RmppPacket& packet) {
  if (packet.rmpp_version() != wire::kRmppVersion) return RmppStatus::bad_version;
  const RmppStatus status = packet.rmpp_status();
  const auto legal_if = [](bool legal) {
    return legal ? RmppStatus::normal : RmppStatus::illegal_status;
  };
  switch (packet.rmpp_type()) {
    case RmppType::data:
      if (status != RmppStatus::normal) return RmppStatus::illegal_status;
      return packet.first() == (packet.segment() == 1) ? RmppStatus::normal
                                                       : RmppStatus::inconsistent_first;
    case RmppType::ack: return legal_if(status == RmppStatus::normal);
    case RmppType::stop: return legal_if(status == RmppStatus::no_resources);
    case RmppType::abort:
      return legal_if(status >= RmppStatus::took_too_long && status <= RmppStatus::unspecified);
    default: return RmppStatus::bad_type;
  }
}

RmppPacket make_refusal(wire::ByteSpan provoking, RmppStatus status) {
  RmppPacket packet = ending_like(provoking, status);
  packet.set_method(wire::flip_response_bit(packet.method()));
  return packet;
}

std::optional<std::size_t> declared_size(const wire::RmppHeader& first) {
  const std::size_t payload = first.payload_length();
  if (payload == 0) return std::nullopt;
  const std::size_t headers =
      divide_up(payload, kSegmentPayload) * wire::layout_of(first.mgmt_class()).header_size();
  return payload - std::min(payload, headers);
}

RmppSender::RmppSender(wire::ByteSpan headers, std::vector<std::uint8_t> data, Stream more)
    : packet_(packet_like(headers, RmppType::data)),
      layout_(wire::layout_of(packet_.mgmt_class())),
      data_(std::move(data)),
      more_(std::move(more)) {
  assert(layout_.has_rmpp);
}

void RmppSender::produce_beyond(std::size_t offset) {
  if (!more_.produce || discarded_ + data_.size() > offset) return;
  const std::size_t settled = acknowledged_ * layout_.data_size - discarded_;
  if (settled > data_.size() / 2) {
    data_.erase(data_.begin(), data_.begin() + static_cast<std::ptrdiff_t>(settled));
    discarded_ += settled;
  }
  while (more_.produce && discarded_ + data_.size() <= offset) {
    if (!more_.produce(data_)) more_.produce = nullptr;
  }
}

const RmppPacket* RmppSender::next_segment() {
  if (next_ > window_last_ || (last_ != 0 && next_ > last_)) return nullptr;
  if (next_ - acknowledged_ > kMaxUnacknowledged) return nullptr;

  // One byte beyond the segment tells whether it is the last.
  const std::size_t start = (next_ - 1) * layout_.data_size;
  produce_beyond(start + layout_.data_size);
  const std::size_t known = discarded_ + data_.size();
  const std::size_t size = std::min(known - start, layout_.data_size);
  const bool last = start + size == known;

  std::uint32_t payload = 0;
  if (next_ == 1) payload = total_payload(more_.produce ? more_.size : known, layout_);
  if (last) {
    payload = size + layout_.header_size();
    last_ = next_;
  }
  packet_.set_segment(next_);
  packet_.set_first(next_ == 1);
  packet_.set_last(last);
  packet_.set_payload_length(payload);
  std::uint8_t* end =
      std::copy_n(data_.data() + (start - discarded_), size, &packet_.bytes[layout_.data_offset]);
  std::fill_n(end, layout_.data_size - size, 0);
  highest_sent_ = std::max(highest_sent_, next_++);
  return &packet_;
}

tl::expected<RmppSender::Step, RmppStatus> RmppSender::on_ack(std::uint32_t segment,
                                                              std::uint32_t window_last) {
  if (segment > highest_sent_) return tl::unexpected(RmppStatus::segment_too_big);
  if (window_last < segment) return tl::unexpected(RmppStatus::window_too_small);
  if (segment <= acknowledged_) {
    window_last_ = std::max(window_last_, window_last);
    return Step::nothing_new;
  }
  if (window_last < highest_sent_) return tl::unexpected(RmppStatus::window_too_small);
  acknowledged_ = segment;
  window_last_ = window_last;
  next_ = std::max(next_, segment + 1);
  return segment == last_ ? Step::finished : Step::progress;
}

RmppPacket RmppSender::make_abort(RmppStatus status) const {
  return ending_like(packet_.bytes, status);
}

RmppPacket RmppSender::make_switch_ack() const {
  RmppPacket packet = packet_like(packet_.bytes, RmppType::ack);
  packet.set_window_last(1);
  return packet;
}

std::uint32_t RmppReceiver::expected_segments() const {
  return divide_up(declared_payload_, kSegmentPayload);
}

tl::expected<std::size_t, RmppStatus> RmppReceiver::data_size_of(const RmppPacket& packet) const {
  const auto inconsistent = tl::unexpected(RmppStatus::inconsistent_length);
  if (declared_payload_ != 0 && packet.last() != (packet.segment() == expected_segments())) {
    return inconsistent;
  }
  if (!packet.last()) return layout_.data_size;
  const std::size_t payload = packet.payload_length();
  if (payload < layout_.header_size() || payload > kSegmentPayload) return inconsistent;
  if (declared_payload_ != 0 && received_ * kSegmentPayload + payload != declared_payload_) {
    return inconsistent;
  }
  return payload - layout_.header_size();
}

tl::expected<RmppReceiver::Step, RmppStatus> RmppReceiver::on_data(const RmppPacket& packet) {
  if (complete_ || packet.segment() != received_ + 1) return Step::out_of_order;
  if (!started()) {
    layout_ = wire::layout_of(packet.mgmt_class());
    std::copy_n(packet.bytes.begin(), layout_.data_offset, headers_.begin());
    declared_payload_ = packet.payload_length();
  }
  const auto size = data_size_of(packet);
  if (!size) return tl::unexpected(size.error());

  // The announced size can refuse a transfer early, but only data that arrive take memory.
  const std::size_t announced =
      started() ? 0 : declared_size(wire::decode<wire::RmppHeader>(packet.bytes)).value_or(0);
  if (std::max(announced, data_.size() + *size) > max_size_) {
    return tl::unexpected(RmppStatus::no_resources);
  }
  if (data_.size() + *size > data_.capacity()) {
    data_.reserve(std::min(max_size_, 2 * data_.size() + *size));
  }
  const std::uint8_t* data = &packet.bytes[layout_.data_offset];
  data_.insert(data_.end(), data, data + *size);
  ++received_;

  complete_ = packet.last();
  if (complete_) return Step::complete;
  if (received_ < window_last_) return Step::stored;
  window_last_ += window_;
  return Step::window_full;
}

RmppPacket RmppReceiver::make_ack() const {
  RmppPacket packet = packet_like(headers(), RmppType::ack);
  packet.set_method(wire::flip_response_bit(packet.method()));
  packet.set_segment(received_);
  packet.set_window_last(window_last_);
  return packet;
}

}  // namespace weft::mad
