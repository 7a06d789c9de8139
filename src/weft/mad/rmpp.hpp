#pragma once

// The two ends of an RMPP transfer. They neither send nor keep time: their owner feeds them
// packets that passed check_rmpp(), sends what they make, and counts timeouts.

#include <tl/expected.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/mad/message.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::mad {

/// What every segment has room for, its copy of the class header included.
inline constexpr std::size_t kSegmentPayload = 220;

/// The ABORT code that an active packet earns whatever the state, or `normal`.
wire::RmppStatus check_rmpp(const wire::RmppPacket& packet);

/// The STOP or ABORT that answers `provoking`, of which only the headers are read.
wire::RmppPacket make_refusal(wire::ByteSpan provoking, wire::RmppStatus status);

/// The size of the data that a first segment announces, or nothing if it leaves that open.
std::optional<std::size_t> declared_size(const wire::RmppHeader& first);

class RmppSender {
 public:
  enum class Step : std::uint8_t { nothing_new, progress, finished };

  /// Whatever window the peer grants, no more than this is ever unacknowledged.
  static constexpr std::uint32_t kMaxUnacknowledged = 4096;

  /// `headers` are the bytes of a MAD up to its data; its RMPP header is ignored.
  /// What `more` produces follows `data`.
  RmppSender(wire::ByteSpan headers, std::vector<std::uint8_t> data, Stream more = {});

  /// The next segment that is due, or null. It is valid until the next call.
  const wire::RmppPacket* next_segment();

  /// An error is the code with which to abort. After `progress`, refill the retries.
  tl::expected<Step, wire::RmppStatus> on_ack(std::uint32_t segment, std::uint32_t window_last);

  /// After a timeout: makes all that is unacknowledged due again.
  void rewind() { next_ = acknowledged_ + 1; }

  wire::RmppPacket make_abort(wire::RmppStatus status) const;
  /// ACK(0,1), which turns a double-sided transfer round.
  wire::RmppPacket make_switch_ack() const;

 private:
  void produce_beyond(std::size_t offset);

  wire::RmppPacket packet_;
  wire::ClassLayout layout_;
  std::vector<std::uint8_t> data_;
  std::size_t discarded_ = 0;  // acknowledged bytes that once came before data_
  Stream more_;
  std::uint32_t acknowledged_ = 0;
  std::uint32_t window_last_ = 1;
  std::uint32_t next_ = 1;
  std::uint32_t highest_sent_ = 0;
  std::uint32_t last_ = 0;  // 0 until it has been sent
};

class RmppReceiver {
 public:
  enum class Step : std::uint8_t {
    stored,
    window_full,   // stored; send make_ack()
    complete,      // send make_ack(), and take the data
    out_of_order,  // discarded; send make_ack() if started()
  };

  /// `window` is how many segments each ACK permits.
  RmppReceiver(std::size_t max_size, std::uint32_t window) : max_size_(max_size), window_(window) {}

  /// Takes a DATA packet. An error is the code with which to refuse it, and ends the transfer.
  /// Once complete, every segment is `out_of_order`, which repeats the final ACK.
  tl::expected<Step, wire::RmppStatus> on_data(const wire::RmppPacket& packet);

  wire::RmppPacket make_ack() const;

  bool started() const { return received_ > 0; }
  /// The bytes of the first segment up to its data, once started().
  wire::ByteSpan headers() const { return {headers_.data(), layout_.data_offset}; }
  /// The number of segments announced, or 0.
  std::uint32_t expected_segments() const;
  std::size_t size() const { return data_.size(); }
  std::vector<std::uint8_t> take_data() { return std::move(data_); }

 private:
  tl::expected<std::size_t, wire::RmppStatus> data_size_of(const wire::RmppPacket& packet) const;

  std::array<std::uint8_t, 64> headers_{};
  wire::ClassLayout layout_{};
  std::vector<std::uint8_t> data_;
  std::size_t max_size_;
  std::uint32_t window_;
  std::uint32_t declared_payload_ = 0;
  std::uint32_t received_ = 0;
  std::uint32_t window_last_ = 1;
  bool complete_ = false;
};

}  // namespace weft::mad
