// The C library's calls on descriptors, replaced for umad devices.

#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <climits>
#include <cstdarg>

#include "weft/shim/interpose.hpp"
#include "weft/shim/umad_device.hpp"

namespace weft::shim {
namespace {

int track_copy(int original, int copy) {
  if (copy >= 0) set_device_at(copy, device_at(original));
  return copy;
}

}  // namespace

WEFT_REPLACE(ssize_t, read, (int descriptor, void* buffer, size_t size)) {
  if (const auto device = device_at(descriptor)) return device->read(descriptor, buffer, size);
  return WEFT_NEXT(read)(descriptor, buffer, size);
}

WEFT_REPLACE(ssize_t, __read_chk, (int descriptor, void* buffer, size_t size, size_t room)) {
  if (size <= room && device_at(descriptor)) return shim_read(descriptor, buffer, size);
  return WEFT_NEXT(__read_chk)(descriptor, buffer, size, room);
}

WEFT_REPLACE(ssize_t, write, (int descriptor, const void* buffer, size_t size)) {
  if (const auto device = device_at(descriptor)) return device->write(descriptor, buffer, size);
  return WEFT_NEXT(write)(descriptor, buffer, size);
}

WEFT_REPLACE(int, ioctl, (int descriptor, unsigned long code, ...)) {
  va_list more;
  va_start(more, code);
  void* argument = va_arg(more, void*);
  va_end(more);
  // Some callers pass an int, whose sign then spreads.
  const auto device = _IOC_TYPE(code) == IB_IOCTL_MAGIC ? device_at(descriptor) : nullptr;
  if (device) return device->control(static_cast<unsigned>(code), argument);
  return WEFT_NEXT(ioctl)(descriptor, code, argument);
}

// Only a short cut: libibumad polls before each read.
WEFT_REPLACE(int, poll, (pollfd * wanted, nfds_t count, int timeout_ms)) {
  if (count == 1 && wanted->events == POLLIN) {
    if (const auto device = device_at(wanted->fd); device && device->has_message()) {
      wanted->revents = POLLIN;
      return 1;
    }
  }
  return WEFT_NEXT(poll)(wanted, count, timeout_ms);
}

WEFT_REPLACE(int, close, (int descriptor)) {
  set_device_at(descriptor, nullptr);
  return WEFT_NEXT(close)(descriptor);
}

WEFT_REPLACE(int, close_range, (unsigned first, unsigned last, int flags)) {
  constexpr int kOnlyOnExec = 4;
  if ((flags & kOnlyOnExec) == 0) forget_devices(first, last);
  return WEFT_NEXT(close_range)(first, last, flags);
}

WEFT_REPLACE(void, closefrom, (int first)) {
  forget_devices(static_cast<unsigned>(first), UINT_MAX);
  WEFT_NEXT(closefrom)(first);
}

WEFT_REPLACE(int, dup, (int original)) { return track_copy(original, WEFT_NEXT(dup)(original)); }

WEFT_REPLACE(int, dup2, (int original, int copy)) {
  return track_copy(original, WEFT_NEXT(dup2)(original, copy));
}

WEFT_REPLACE(int, dup3, (int original, int copy, int flags)) {
  return track_copy(original, WEFT_NEXT(dup3)(original, copy, flags));
}

WEFT_REPLACE(int, fcntl, (int descriptor, int command, ...)) {
  va_list more;
  va_start(more, command);
  void* argument = va_arg(more, void*);
  va_end(more);
  const int result = WEFT_NEXT(fcntl)(descriptor, command, argument);
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? track_copy(descriptor, result) : result;
}
WEFT_ALSO_AS(fcntl, fcntl64);

// libibverbs and librdmacm would find the machine's real devices through netlink.
WEFT_REPLACE(int, socket, (int domain, int type, int protocol)) {
  if (domain == AF_NETLINK && protocol == NETLINK_RDMA) return fail_with(EPROTONOSUPPORT);
  return WEFT_NEXT(socket)(domain, type, protocol);
}

}  // namespace weft::shim
