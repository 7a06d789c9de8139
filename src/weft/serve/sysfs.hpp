#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/serve/machines.hpp"
#include "weft/serve/protocol.hpp"

namespace weft::serve {

struct Entry {
  EntryType type = EntryType::file;
  std::string content;  // as the protocol has it
  // Of a umad or issm device.
  const ShownDevice* device = nullptr;
  PortNumber port = 0;
};

/// What Linux would now show at `path`, an absolute and normal path under /sys or /dev.
std::optional<Entry> look_up(const Machine& machine, std::string_view path);

}  // namespace weft::serve
