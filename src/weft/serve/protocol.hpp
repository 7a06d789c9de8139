#pragma once

// What the simulator's server and its clients say over a Unix stream socket. Both ends are of one
// release and on one machine, so numbers are in host order.
//
// A connection carries one request and its reply. After a successful `open` it stays, and is the
// program's descriptor of the device. A umad device then carries `bell` and `message` frames.

#include <cstdint>

namespace weft::serve {

inline constexpr const char* kSocketVariable = "WEFT_SIM_SOCKET";
inline constexpr const char* kNodeVariable = "WEFT_SIM_NODE";  // a node's or a virtual port's GUID

/// Changes with the protocol.
inline constexpr std::uint32_t kProtocol = 0x7765'6602;

/// The largest RMPP message that a program can send or receive.
inline constexpr std::uint32_t kMaxMessageBytes = 256U << 20U;
inline constexpr std::uint32_t kMaxRequestBytes = 16U << 20U;

/// A "message" is an ib_user_mad_hdr and then a MAD, or a whole RMPP transfer.
enum class FrameKind : std::uint16_t {
  /// A node's name. The reply's subject is its GUID.
  attach,
  /// Words, each ended by NUL. The reply is a report, with subject 1 if it tells of a fault.
  act,
  /// A scenario's name, NUL, its text.
  play,
  /// A path on the node whose GUID is the subject. The reply's subject is an EntryType.
  look_up,
  /// The same for a device; detail 1 means not to wait. For a umad device the reply has the file's
  /// number as its subject, the port's number as its one byte, and the descriptor of a SendRing.
  open,
  /// The argument of the ioctl in `detail`, on the file in `subject`. The reply returns it.
  control,
  /// A message to send on the file in `subject`, after those in its ring.
  write,
  /// There is something in the ring. It has no reply.
  bell,
  // From the server only:
  reply,
  message,
};

struct FrameHeader {
  std::uint32_t protocol = kProtocol;
  FrameKind kind = FrameKind::reply;
  std::uint16_t error = 0;  // an errno value; the payload may then be a message
  std::uint32_t size = 0;   // of the payload that follows
  std::uint32_t detail = 0;
  std::uint64_t subject = 0;
};

/// A directory's content is, for each entry: its type, its name, NUL, a file's content, NUL.
enum class EntryType : char { directory = 'd', file = 'f', umad = 'u', issm = 's' };

}  // namespace weft::serve
