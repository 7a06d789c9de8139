#include "weft/app/config/key_file.hpp"

#include <fstream>

#include "weft/base/text.hpp"

namespace weft::app {

Result<Secret> read_key_file(const std::string& path) {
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

}  // namespace weft::app
