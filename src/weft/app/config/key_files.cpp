#include "weft/app/config/key_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

namespace weft::app {
namespace {

bool is_usable_key(Secret key) { return key && !is_well_known(key); }

Secret random_key() {
  std::random_device source("/dev/urandom");
  Secret key;
  while (!is_usable_key(key)) key = Secret(std::uint64_t{source()} << 32U | source());
  return key;
}

Result<Secret> read_key(const std::string& path, const struct stat& file) {
  if (file.st_uid != geteuid() || (file.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail("was open to other users");
  }
  std::string word;
  std::ifstream(path) >> word;
  const Secret key(parse_number(word).value_or(0));
  if (!is_usable_key(key)) return fail("held no key, or a well-known one");
  return key;
}

}  // namespace

Result<void> write_private_file(const std::string& path, std::string_view text) {
  // A new file, which nobody can have opened before.
  std::string draft = path + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  errno = descriptor < 0 ? errno : ENOSPC;  // which a short write does not set
  const bool written =
      descriptor >= 0 && write(descriptor, text.data(), text.size()) == std::ssize(text);
  if (descriptor >= 0 && close(descriptor) == 0 && written &&
      std::rename(draft.c_str(), path.c_str()) == 0)
    return {};
  const int error = errno;
  if (descriptor >= 0) unlink(draft.c_str());
  return fail("cannot write {}: {}", path, std::strerror(error));
}

Result<Secret> read_key_file(const std::string& path) {
  if (path.empty()) return Secret();
  std::ifstream file(path);
  if (!file) return fail("cannot read the key file {}", path);
  std::string word;
  file.width(64);
  file >> word;
  if (word.starts_with("\xEF\xBB\xBF")) word.erase(0, 3);
  const auto key = parse_number(word);
  if (!key || file >> word) return fail("{}:1: expected one number, such as 0x1234abcd", path);
  return Secret(*key);
}

Secret load_or_make_sa_key(const std::string& folder, Log& log) {
  if (folder.empty()) return random_key();
  const std::string path = folder + "/sa_key";
  if (struct stat file{}; stat(path.c_str(), &file) == 0) {
    const Result<Secret> stored = read_key(path, file);
    if (stored) return *stored;
    log.warning("{} {}, so it gets a new SA key.", path, stored.error().message);
  }
  const Secret key = random_key();
  if (const auto written = write_private_file(path, fmt::format("{:#018x}\n", key.value));
      !written) {
    log.warning("No SA request is trusted until weft restarts and can store its key: {}.",
                written.error().message);
  }
  return key;
}

}  // namespace weft::app
