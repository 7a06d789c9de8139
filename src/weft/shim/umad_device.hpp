#pragma once

#include <rdma/ib_user_mad.h>
#include <sys/types.h>
#include <tsl/robin_set.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "weft/base/ids.hpp"
#include "weft/serve/send_ring.hpp"

namespace weft::shim {

using RequestKey = Id<struct RequestTag, std::uint64_t>;

/// A program's end of an open umad device, whose descriptor is a socket to the server.
/// The calls are those of the system, errno included.
///
/// Many messages are fetched at once, with MSG_PEEK. They leave the socket only when the last has
/// been read, so the descriptor is readable exactly as long as a message waits.
class UmadDevice {
 public:
  /// Takes over the mapping of the ring.
  UmadDevice(std::uint64_t file, PortNumber port, serve::SendRing& ring)
      : file_(file), port_(port), ring_(ring) {}
  UmadDevice(const UmadDevice&) = delete;
  UmadDevice& operator=(const UmadDevice&) = delete;
  ~UmadDevice();

  ssize_t read(int socket, void* buffer, std::size_t size);
  ssize_t write(int socket, const void* buffer, std::size_t size);
  int control(unsigned long code, void* argument);

  /// If so, poll() need not ask the system.
  bool has_message() const { return has_message_; }

 private:
  std::string_view next_message() const;
  bool fetch(int socket);
  void release_peeked(int socket);
  bool is_surely_accepted(const ib_user_mad_hdr& header, std::string_view message);

  std::uint64_t file_;
  PortNumber port_;
  serve::SendRing& ring_;
  std::atomic<std::size_t> header_size_ = sizeof(ib_user_mad_hdr_old);
  std::atomic<std::uint32_t> agents_ = 0;  // one bit each
  std::atomic<bool> has_had_agents_ = false;
  std::atomic<bool> has_message_ = false;

  std::mutex read_mutex_;
  std::string input_;
  std::size_t input_used_ = 0;
  std::size_t peeked_ = 0;  // bytes at the end of the input that the socket still holds

  std::mutex requests_mutex_;
  tsl::robin_set<RequestKey> requests_;  // whose outcome has not been read
};

/// Which descriptors are umad devices. Asking about any other takes no lock.
std::shared_ptr<UmadDevice> device_at(int descriptor);
/// A null device forgets the descriptor. Returns false if the number is too high to track.
bool set_device_at(int descriptor, std::shared_ptr<UmadDevice> device);
void forget_devices(unsigned first, unsigned last);

}  // namespace weft::shim
