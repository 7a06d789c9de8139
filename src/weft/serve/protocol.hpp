#pragma once

// What the simulator's server and its clients say over a Unix stream socket. Both ends are of one
// release and on one machine, so numbers are in host order.
//
// A connection carries one request and its reply. After a successful `open` it stays, and is the
// program's descriptor of the device. For a umad device, `mad` frames then flow both ways.

#include <cstdint>

namespace weft::serve {

inline constexpr const char* kSocketVariable = "WEFT_SIM_SOCKET";
inline constexpr const char* kNodeVariable = "WEFT_SIM_NODE";  // a node GUID

/// Changes with the protocol.
inline constexpr std::uint32_t kProtocol = 0x7765'6601;

/// The largest RMPP message that a program can send or receive.
inline constexpr std::uint32_t kMaxMessageBytes = 256U << 20U;
inline constexpr std::uint32_t kMaxRequestBytes = 16U << 20U;

enum class FrameKind : std::uint16_t {
  // Kind       subject    detail       payload         reply's subject, payload
  attach,   //                          a node's name   node GUID
  act,      //                          words, NULs     1 on a fault, a report
  play,     //                          name, NUL, text
  look_up,  //  node GUID               a path          an EntryType, the content
  open,     //  node GUID  1: no wait   a path          file number, the port's number as one byte
  control,  //  file       ioctl code   its argument    0, the argument
  write,    //  file                    as for `mad`
  mad,      //                          ib_user_mad_hdr and a message; there is no reply
  reply,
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
