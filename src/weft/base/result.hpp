#pragma once

#include <tl/expected.hpp>

#include <string>

namespace weft {

/// One line that an operator can act on: what is wrong, where, and the remedy if there is one.
struct Error {
  std::string message;
};

template <class T>
using Result = tl::expected<T, Error>;

}  // namespace weft
