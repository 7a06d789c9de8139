#include "weft/shim/umad_device.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "weft/serve/exchange.hpp"
#include "weft/shim/interpose.hpp"
#include "weft/shim/tree.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"
#include "weft/wire/smp.hpp"

namespace weft::shim {
namespace {

using serve::FrameHeader;
using serve::FrameKind;

constexpr std::size_t kFetchBytes = std::size_t{32} << 10U;
constexpr std::size_t kMaxAgents = 32;

template <class Layout>
Layout layout_in(std::string_view message) {
  return wire::decode<Layout>(
      {reinterpret_cast<const std::uint8_t*>(message.data()), message.size()});
}

RequestKey request_key(std::uint32_t agent, const wire::MadHeader& header) {
  return RequestKey((std::uint64_t{agent} << 40U) | (std::uint64_t{header.bytes[1]} << 32U) |
                    static_cast<std::uint32_t>(header.transaction_id()));
}

bool is_plain_directed_route(const wire::Smp& smp, PortNumber port) {
  if (smp.hop_count() > wire::DirectedPath::kMaxHops) return false;
  return smp.returning() || (smp.hop_pointer() == 0 &&
                             (smp.hop_count() == 0 || port == 0 || smp.initial_path()[1] == port));
}

std::size_t argument_size(unsigned long code) {
  switch (code) {
    case IB_USER_MAD_REGISTER_AGENT: return sizeof(ib_user_mad_reg_req);
    case IB_USER_MAD_REGISTER_AGENT2: return sizeof(ib_user_mad_reg_req2);
    case IB_USER_MAD_UNREGISTER_AGENT: return sizeof(std::uint32_t);
    default: return 0;
  }
}

/// Without its server, a device is like one that was removed.
int device_error(int error) {
  return error == EINVAL || error == ENOMEM || error == EPROTONOSUPPORT ? error : EIO;
}

}  // namespace

UmadDevice::~UmadDevice() { munmap(&ring_, sizeof ring_); }

ssize_t UmadDevice::read(int socket, void* buffer, std::size_t size) {
  const std::size_t header_size = header_size_;
  if (size < header_size) return fail_with(EINVAL);
  if (ring_.is_removed()) return fail_with(EIO);
  const std::scoped_lock lock(read_mutex_);
  while (next_message().empty()) {
    if (!fetch(socket)) return -1;
  }
  has_message_ = true;

  const std::string_view whole = next_message();
  const std::string_view message = whole.substr(sizeof(ib_user_mad_hdr));
  ib_user_mad_hdr header;
  std::memcpy(&header, whole.data(), sizeof header);
  if (header.status == 0) header.length = static_cast<std::uint32_t>(header_size + message.size());

  // Of a message that is too long, the program gets the first MAD and the length it must allow.
  const bool fits = size >= header_size + message.size();
  if (!fits && size < header_size + wire::kMadSize) return fail_with(EINVAL);
  std::memcpy(buffer, &header, header_size);
  message.copy(static_cast<char*>(buffer) + header_size, fits ? message.size() : wire::kMadSize);
  if (!fits) return fail_with(ENOSPC);

  if (const auto mad = layout_in<wire::MadHeader>(message);
      header.status != 0 || is_response(mad)) {
    const std::scoped_lock requests_lock(requests_mutex_);
    requests_.erase(request_key(header.id, mad));
  }
  input_used_ += sizeof(FrameHeader) + whole.size();
  has_message_ = !next_message().empty();
  if (!has_message_) release_peeked(socket);
  return static_cast<ssize_t>(header_size + message.size());
}

ssize_t UmadDevice::write(int socket, const void* buffer, std::size_t size) {
  const std::size_t header_size = header_size_;
  if (size < header_size + wire::RmppHeader::kSize) return fail_with(EINVAL);
  if (size > serve::kMaxMessageBytes - sizeof(ib_user_mad_hdr)) return fail_with(ENOMEM);
  if (ring_.is_removed()) return fail_with(EIO);
  ib_user_mad_hdr header{};
  std::memcpy(&header, buffer, header_size);
  if (header.id >= kMaxAgents || ((agents_ >> header.id) & 1U) == 0) return fail_with(EINVAL);
  const std::string_view message(static_cast<const char*>(buffer) + header_size,
                                 size - header_size);

  if (is_surely_accepted(header, message) && ring_.push(header, message)) {
    const bool is_heard =
        !ring_.claim_bell() ||
        serve::send_all(socket, serve::bytes_of(FrameHeader{.kind = FrameKind::bell}));
    return is_heard ? static_cast<ssize_t>(size) : fail_with(EIO);
  }
  const std::string payload = std::string(serve::bytes_of(header)).append(message);
  const int error =
      serve::ask(server_socket(), {.kind = FrameKind::write, .subject = file_}, payload).error;
  return error == 0 ? static_cast<ssize_t>(size) : fail_with(device_error(error));
}

int UmadDevice::control(unsigned long code, void* argument) {
  if (code == IB_USER_MAD_ENABLE_PKEY) {
    if (has_had_agents_) return fail_with(EINVAL);
    header_size_ = sizeof(ib_user_mad_hdr);
    return 0;
  }
  const std::size_t size = argument_size(code);
  if (size == 0) return fail_with(ENOTTY);
  if (!argument) return fail_with(EFAULT);

  const serve::Answer answer = serve::ask(
      server_socket(),
      {.kind = FrameKind::control, .detail = static_cast<std::uint32_t>(code), .subject = file_},
      {static_cast<const char*>(argument), size});
  if (code != IB_USER_MAD_UNREGISTER_AGENT) answer.payload.copy(static_cast<char*>(argument), size);
  if (answer.error != 0) return fail_with(device_error(answer.error));

  std::uint32_t agent = 0;
  std::memcpy(&agent, argument, sizeof agent);
  agents_ ^= 1U << (agent % kMaxAgents);
  if (!has_had_agents_.exchange(true) && code == IB_USER_MAD_REGISTER_AGENT2) {
    header_size_ = sizeof(ib_user_mad_hdr);
  }
  return 0;
}

/// Its header and all, or nothing if it is not yet whole.
std::string_view UmadDevice::next_message() const {
  const std::string_view rest = std::string_view(input_).substr(input_used_);
  FrameHeader frame;
  if (rest.size() < sizeof frame) return {};
  std::memcpy(&frame, rest.data(), sizeof frame);
  if (rest.size() - sizeof frame < frame.size) return {};
  return rest.substr(sizeof frame, frame.size);
}

bool UmadDevice::fetch(int socket) {
  release_peeked(socket);
  input_.erase(0, std::exchange(input_used_, 0));
  const std::size_t held = input_.size();
  std::array<char, kFetchBytes> fresh;
  const ssize_t count = recv(socket, fresh.data(), fresh.size(), MSG_PEEK);
  if (count > 0) {
    peeked_ = static_cast<std::size_t>(count);
    input_.append(fresh.data(), peeked_);
    return true;
  }
  if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    errno = EIO;
    return false;
  }
  if (held == 0) return false;
  // A read that has begun on a message finishes it, even if it is not to block.
  pollfd wanted{.fd = socket, .events = POLLIN};
  ppoll(&wanted, 1, nullptr, nullptr);
  return true;
}

void UmadDevice::release_peeked(int socket) {
  if (peeked_ == 0) return;
  recv(socket, &input_[input_.size() - peeked_], peeked_, MSG_DONTWAIT);
  peeked_ = 0;
}

// A write does not wait for the server, unless the kernel might refuse it.
bool UmadDevice::is_surely_accepted(const ib_user_mad_hdr& header, std::string_view message) {
  const auto mad = layout_in<wire::MadHeader>(message);
  if (!is_response(mad)) {
    const std::scoped_lock lock(requests_mutex_);
    const RequestKey key = request_key(header.id, mad);
    if (header.timeout_ms == 0 ? requests_.contains(key) : !requests_.insert(key).second) {
      return false;
    }
  }
  if (message.size() > wire::kMadSize || (header.grh_present && header.gid_index != 0))
    return false;
  return mad.mgmt_class() != wire::MgmtClass::directed_smp ||
         is_plain_directed_route(layout_in<wire::Smp>(message), port_);
}

}  // namespace weft::shim
