#pragma once

#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/result.hpp"

namespace weft::app {

/// For --key-file. A key on the command line would show in the list of processes.
Result<Secret> read_key_file(const std::string& path);

}  // namespace weft::app
