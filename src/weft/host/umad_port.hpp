#pragma once

#include <memory>
#include <string>

#include "weft/host/event_loop.hpp"
#include "weft/host/local_ports.hpp"
#include "weft/mad/port.hpp"

namespace weft::host {

/// A port of this machine, through libibumad: hardware, or a simulator's preloaded library.
/// It must outlive its clients.
class UmadPort : public mad::Port {
 public:
  static Result<std::unique_ptr<UmadPort>> open(EventLoop& loop, const PortChoice& choice = {});

  /// The port as it was when last read.
  virtual const LocalPort& local() const = 0;
};

}  // namespace weft::host
