#pragma once

// These tests run only inside the virtual machine of run.sh, on its soft RoCE device.

#include <gtest/gtest.h>

#include "support/loopback.hpp"
#include "weft/host/queue_pair.hpp"
#include "weft/host/umad_port.hpp"
#include "weft/mad/blocking.hpp"

namespace weft::host {

using namespace std::chrono_literals;
using wire::Method;
using wire::MgmtClass;

inline const PortChoice kSoftRoce{.device = "rxe0", .allow_ethernet = true};
inline constexpr Gid kOwnGid{0xFD00'0000'0000'0000, Guid(1)};
inline const mad::Address kQueuePair1{
    .global = mad::GlobalRoute{.remote_gid = kOwnGid, .local_gid = kOwnGid}};
inline constexpr MgmtClass kVendor{0x30};

template <class T>
T opened(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

inline mad::ClientOptions options_for(MgmtClass mgmt_class, mad::Segmentation segmentation) {
  return {.mgmt_class = mgmt_class,
          .class_version = mgmt_class == MgmtClass::sa ? wire::kSaClassVersion : std::uint8_t{1},
          .oui = 0x00'1405,
          .patience = {20s, 1},
          .segmentation = segmentation,
          .max_receive_time = 60s};
}

/// False if it takes too long.
inline bool await(EventLoop& loop, const std::function<bool()>& done, Duration limit = 30s) {
  mad::Timer deadline(loop);
  deadline.start(limit, [&] { loop.stop(); });
  return loop.run_until(done);
}

}  // namespace weft::host
