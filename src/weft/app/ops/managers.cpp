#include "weft/app/ops/managers.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "weft/app/connection.hpp"
#include "weft/app/ops/flags.hpp"
#include "weft/app/sm/port_note.hpp"
#include "weft/base/text.hpp"
#include "weft/http/sockets.hpp"

namespace weft::app {
namespace {

bool is_closed_to_us(const std::string& folder) {
  return access(folder.c_str(), X_OK) != 0 && errno == EACCES;
}

/// A copy such as weft-20260302 is no manager's folder.
bool is_named_for_its_port(const std::string& folder, const std::string& suffix) {
  const Result<Guid> named = parse_port_guid(suffix);
  const std::optional<PortNote> note = read_port_note(folder);
  return named && (note ? note->guid == *named : is_closed_to_us(folder));
}

std::vector<std::string> folders_beside(const std::filesystem::path& usual) {
  std::vector<std::string> folders{usual};
  const std::string prefix = usual.string() + '-';
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(usual.parent_path(), unreadable), end;
       entry != end; entry.increment(unreadable)) {
    const std::string folder = entry->path();
    if (folder.starts_with(prefix) && is_named_for_its_port(folder, folder.substr(prefix.size()))) {
      folders.push_back(folder);
    }
  }
  std::ranges::sort(folders);
  return folders;
}

}  // namespace

std::vector<KnownManager> find_managers(const std::string& usual_folder) {
  std::vector<KnownManager> managers;
  std::string to_try = usual_folder;
  for (const std::string& folder : folders_beside(usual_folder)) {
    if (is_closed_to_us(folder)) to_try = folder;
    const PortNote note = read_port_note(folder).value_or(PortNote{});
    if (note.is_awaited || http::has_socket_in(folder)) managers.push_back({folder, note.guid});
  }
  if (!managers.empty()) return managers;
  const std::string monitor = usual_folder + kMonitorSuffix;
  managers.push_back({http::has_socket_in(monitor) || is_closed_to_us(monitor) ? monitor : to_try});
  return managers;
}

Result<KnownManager> find_manager_on(Guid port, const std::string& usual_folder) {
  for (const KnownManager& manager : find_managers(usual_folder)) {
    if (manager.port == port || is_closed_to_us(manager.folder)) return manager;
  }
  return fail("no manager is running on port {}. If it has a folder of its own, give --state-dir.",
              port);
}

}  // namespace weft::app
