#pragma once

#include <string>

#include "weft/base/ids.hpp"
#include "weft/base/log.hpp"

namespace weft::app {

/// For --key-file: a key on the command line would show in the list of processes. Without a path
/// the key is 0.
Result<Secret> read_key_file(const std::string& path);

/// Replaces a file, in one step, by one that only its owner can read.
Result<void> write_private_file(const std::string& path, std::string_view text);

/// The key in FOLDER/sa_key, which only its owner can read. If there is no such file, it is made
/// with a random key. Without a folder, or on a failure, the key is random and known to nobody.
Secret load_or_make_sa_key(const std::string& folder, Log& log);

}  // namespace weft::app
