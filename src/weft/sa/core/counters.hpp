#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::sa {

struct Counters {
  std::uint64_t received = 0;
  std::uint64_t answered = 0;
  std::uint64_t refused = 0;  // of those answered, with a status other than "no records"
  std::uint64_t duplicates = 0;
  std::uint64_t shed = 0;
  std::uint64_t ignored = 0;  // dropped at the gate, an unknown sender, or no subnet yet
  std::size_t waiting = 0;    // now
};

}  // namespace weft::sa
