#include "weft/app/sm/port_note.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "weft/base/text.hpp"

namespace weft::app {
namespace {

std::string take_short_word(std::istream& file) {
  std::string word;
  file.width(64);
  file >> word;
  return word;
}

std::string mark_of_this_boot() {
  std::ifstream file("/proc/sys/kernel/random/boot_id");
  return "lost-in-boot-" + take_short_word(file);
}

}  // namespace

std::string port_note_path(const std::string& state_folder) { return state_folder + "/port"; }

std::optional<PortNote> read_port_note(const std::string& state_folder) {
  if (state_folder.empty()) return std::nullopt;
  std::ifstream file(port_note_path(state_folder));
  const Guid guid(parse_number(take_short_word(file)).value_or(0));
  if (!guid) return std::nullopt;
  return PortNote{guid, take_short_word(file) == mark_of_this_boot()};
}

Result<void> write_port_note(const std::string& state_folder, const PortNote& note) {
  const std::string path = port_note_path(state_folder);
  const std::string draft = path + ".new";
  std::ofstream file(draft);
  file << fmt::format("{}{}\n", note.guid, note.is_awaited ? " " + mark_of_this_boot() : "");
  file.close();
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return {};
  return fail("cannot write {}: {}", path, std::strerror(errno));
}

}  // namespace weft::app
