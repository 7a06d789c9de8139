#pragma once

#include <string>
#include <vector>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"

namespace weft::app {

struct KnownManager {
  std::string folder;
  Guid port;  // zero if the folder does not say
};

/// The managers that keep their state in `usual_folder`, or as weft@.service does in that path with
/// "-GUID" added. One that was stopped is left out, but not one that has crashed or lost
/// its port. With none it is the monitor's folder, or else `usual_folder`, so that asking there
/// tells what is wrong.
std::vector<KnownManager> find_managers(const std::string& usual_folder);

/// The one of them that is on this port.
Result<KnownManager> find_manager_on(Guid port, const std::string& usual_folder);

}  // namespace weft::app
