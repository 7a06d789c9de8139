#pragma once

#include <functional>
#include <string>

#include "weft/base/result.hpp"

namespace weft::sim {

struct Report {
  std::string text;  // whole lines; most changes have nothing to say
  bool is_fault = false;
};

/// Something to do to a fabric, already checked against its nodes and ports.
using Action = std::function<Result<Report>()>;

/// One line for each action, for --help.
std::string describe_actions();

}  // namespace weft::sim
