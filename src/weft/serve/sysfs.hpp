#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/serve/protocol.hpp"
#include "weft/sim/devices/device.hpp"

namespace weft::serve {

struct Entry {
  EntryType type = EntryType::file;
  std::string content;  // as the protocol has it
  PortNumber port = 0;  // of a umad or issm device
};

/// What Linux would now show at `path`, an absolute and normal path under /sys or /dev, on a
/// machine whose one InfiniBand device is `device`.
std::optional<Entry> look_up(const sim::Device& device, std::string_view path);

}  // namespace weft::serve
