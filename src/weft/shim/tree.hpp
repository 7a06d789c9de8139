#pragma once

// The InfiniBand parts of /sys and /dev, as the simulator shows them.

#include <optional>
#include <string>
#include <vector>

#include "weft/serve/exchange.hpp"

namespace weft::shim {

using serve::EntryType;

struct TreeEntry {
  EntryType type = EntryType::file;
  std::string name;
  std::string content;
};

/// The normal form of `path`, if it leads where Linux keeps InfiniBand devices. The simulator
/// answers for all such paths, even those that it does not have.
std::optional<std::string> tree_path(int directory, const char* path);

/// Whether `path` reaches a real InfiniBand device by some other name.
bool is_real_device(int directory, const char* path);

/// These set errno on failure.
std::optional<TreeEntry> look_up(const std::string& path);
std::optional<std::vector<TreeEntry>> list(const std::string& path);

/// The working directory, while it is in the tree. Empty means that it is not.
void set_tree_directory(const std::string& path);

const char* server_socket();
std::uint64_t attached_node();

}  // namespace weft::shim
