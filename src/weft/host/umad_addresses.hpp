#pragma once

#include <infiniband/umad.h>

#include <vector>

#include "weft/host/local_ports.hpp"
#include "weft/mad/scheduler.hpp"

namespace weft::host {

/// Translates addresses for the kernel, which names P_Keys and local GIDs by their place in the
/// port's tables. The manager can change those, so they are read again when a second old.
class UmadAddresses {
 public:
  UmadAddresses(const mad::Scheduler& clock, LocalPort port);

  Result<ib_mad_addr_t> to_kernel(const mad::Address& address);
  mad::Address from_kernel(const ib_mad_addr_t& address);

  /// Returns false if the port has gone.
  bool refresh();
  const LocalPort& port() const { return port_; }

 private:
  void refresh_if_older(Duration age);
  const std::vector<Gid>& gids();

  const mad::Scheduler& clock_;
  LocalPort port_;
  TimePoint read_at_;
  std::vector<Gid> gids_;  // read when first needed
};

}  // namespace weft::host
