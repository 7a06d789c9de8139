#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/console/view.hpp"

namespace weft::console {

/// A port of the manager's machine whose subnet may have no manager.
struct UnmanagedPort {
  Guid guid;
  std::string name;
  bool had_manager = false;  // otherwise it is in Init

  friend bool operator==(const UnmanagedPort&, const UnmanagedPort&) = default;
};

/// Those that are not in this manager's subnet, once it knows.
std::vector<diag::Finding> judge_unmanaged_ports(std::span<const UnmanagedPort> ports,
                                                 const View& view);

}  // namespace weft::console
