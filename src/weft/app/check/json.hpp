#pragma once

#include <string>

#include "weft/app/check/report.hpp"

namespace weft::app {

/// One object, with the fields that docs/check.md promises.
std::string report_as_json(const CheckReport& report);

}  // namespace weft::app
