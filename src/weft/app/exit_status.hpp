#pragma once

#include "weft/base/result.hpp"

namespace weft::app {

/// Nagios reads them as OK, WARNING, CRITICAL and UNKNOWN.
enum class ExitStatus { fine = 0, fabric_fault = 1, bad_input = 2, unknown = 3 };

/// What a command returns. An error is printed on standard error, with exit status 2.
using Outcome = Result<ExitStatus>;

}  // namespace weft::app
