#include "weft/shim/tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>

namespace weft::shim {
namespace {

constexpr unsigned kInfinibandMajor = 231;

/// libibumad lists a port's P_Keys and reads all 128, several times over before it opens a port.
/// So a listing brings its files' content, good for one pass in order that follows at once.
struct ReadAhead {
  static constexpr std::chrono::milliseconds kLifetime{20};

  std::string directory;
  std::vector<TreeEntry> entries;
  std::size_t next = 0;
  std::chrono::steady_clock::time_point expiry;
};

/// Never destroyed, since a program may use files while it exits.
struct TreeState {
  std::string socket;
  std::uint64_t node = 0;
  std::mutex mutex;
  std::string working_directory;
  ReadAhead read_ahead;
};

constinit std::atomic<bool> working_in_tree = false;

TreeState& tree_state() {
  static TreeState* const state = [] {
    const char* socket = std::getenv(serve::kSocketVariable);
    const char* node = std::getenv(serve::kNodeVariable);
    return new TreeState{socket ? socket : "", node ? std::strtoull(node, nullptr, 0) : 0};
  }();
  return *state;
}

bool is_in_tree(std::string_view path) {
  return path == "/dev/infiniband" || path.starts_with("/dev/infiniband/") ||
         (path.starts_with("/sys/") && path.find("/infiniband") != std::string_view::npos);
}

std::string directory_name(int directory) {
  if (directory == AT_FDCWD && working_in_tree) {
    const std::scoped_lock lock(tree_state().mutex);
    return tree_state().working_directory;
  }
  const std::string link =
      directory == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/" + std::to_string(directory);
  std::error_code unreadable;
  return std::filesystem::read_symlink(link, unreadable);
}

std::optional<TreeEntry> take_read_ahead(const std::string& path) {
  const std::scoped_lock lock(tree_state().mutex);
  ReadAhead& ahead = tree_state().read_ahead;
  if (ahead.next < ahead.entries.size() && std::chrono::steady_clock::now() < ahead.expiry) {
    const TreeEntry& entry = ahead.entries[ahead.next++];
    if (entry.type == EntryType::file && path == ahead.directory + '/' + entry.name) return entry;
  }
  ahead.entries.clear();
  return std::nullopt;
}

// A shell that has changed into the tree tells its children so in PWD.
[[gnu::constructor]] void read_environment() {
  tree_state();
  const char* inherited = std::getenv("PWD");
  if (inherited && is_in_tree(inherited) && directory_name(AT_FDCWD) == "/sys") {
    set_tree_directory(inherited);
  }
}

}  // namespace

std::optional<std::string> tree_path(int directory, const char* path) {
  if (!path || path[0] == '\0') return std::nullopt;
  const bool is_relative = path[0] != '/';
  const bool starts_in_tree = is_relative && directory == AT_FDCWD && working_in_tree;
  if (!starts_in_tree && !std::strstr(path, "infiniband")) return std::nullopt;

  const std::filesystem::path start = is_relative ? directory_name(directory) : "/";
  std::string normal = (start / path).lexically_normal();
  if (normal.ends_with('/')) normal.pop_back();
  if (!is_in_tree(normal)) return std::nullopt;
  return normal;
}

bool is_real_device(int directory, const char* path) {
  const int error = errno;
  struct stat status{};
  const bool exists = syscall(SYS_newfstatat, directory, path, &status, 0) == 0;
  errno = error;
  return exists && S_ISCHR(status.st_mode) && major(status.st_rdev) == kInfinibandMajor;
}

std::optional<TreeEntry> look_up(const std::string& path) {
  if (std::optional<TreeEntry> known = take_read_ahead(path)) return known;
  serve::Answer answer = serve::ask(
      server_socket(), {.kind = serve::FrameKind::look_up, .subject = attached_node()}, path);
  if (answer.error != 0) {
    errno = answer.error == EMFILE ? EMFILE : ENOENT;
    return std::nullopt;
  }
  return TreeEntry{.type = static_cast<EntryType>(answer.subject),
                   .content = std::move(answer.payload)};
}

std::optional<std::vector<TreeEntry>> list(const std::string& path) {
  const std::optional<TreeEntry> directory = look_up(path);
  if (!directory) return std::nullopt;
  if (directory->type != EntryType::directory) {
    errno = ENOTDIR;
    return std::nullopt;
  }
  std::vector<TreeEntry> entries;
  const std::string& listing = directory->content;
  for (std::size_t at = 0; at + 2 < listing.size();) {
    TreeEntry& entry = entries.emplace_back(TreeEntry{EntryType{listing[at]}, &listing[at + 1]});
    at += entry.name.size() + 2;
    if (at < listing.size()) entry.content = &listing[at];
    at += entry.content.size() + 1;
  }
  if (path.ends_with("/pkeys")) {
    const std::scoped_lock lock(tree_state().mutex);
    tree_state().read_ahead = {path, entries, 0,
                               std::chrono::steady_clock::now() + ReadAhead::kLifetime};
  }
  entries.insert(entries.begin(), {{EntryType::directory, "."}, {EntryType::directory, ".."}});
  return entries;
}

void set_tree_directory(const std::string& path) {
  const std::scoped_lock lock(tree_state().mutex);
  tree_state().working_directory = path;
  working_in_tree = !path.empty();
}

const char* server_socket() { return tree_state().socket.c_str(); }
std::uint64_t attached_node() { return tree_state().node; }

}  // namespace weft::shim
