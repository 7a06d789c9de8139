#pragma once

#include <cstdlib>

#include "weft/base/text.hpp"

namespace weft::test {

inline std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? parse_number(text).value() : otherwise;
}

}  // namespace weft::test
